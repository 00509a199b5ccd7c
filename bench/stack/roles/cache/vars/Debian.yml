cache_config: /etc/memcached.conf
cache_user: memcache
