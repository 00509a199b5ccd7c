cache_megabytes: 16
cache_socket: /run/memcached/socket
