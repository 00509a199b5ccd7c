- name: Restart memcached
  service: {name: memcached, state: restarted}
