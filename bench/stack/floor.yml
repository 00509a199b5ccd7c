# The work in site.yml that no runner can leave out or share between tasks, without its files, accounts and templates.
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - {ping: , tags: login}

    - {setup: , tags: facts}
    - {apt: {name: cron}, tags: queries}
    - {command: dpkg --print-architecture, tags: commands}
    - {service: {name: cron, state: started, enabled: true}, tags: queries}

    - {setup: , tags: facts}
    - {apt: {name: sudo}, tags: queries}
    - {command: pwck -rq, failed_when: false, tags: commands}

    - {setup: , tags: facts}
    - {service: {name: ssh, state: started}, tags: queries}
    - {shell: find /usr/local/bin /usr/local/sbin -maxdepth 0 -perm -o+w | sort, tags: commands}

    - {setup: , tags: facts}
    - {apt: {name: memcached}, tags: queries}
    - {command: memcached --version, tags: commands}
    - {service: {name: memcached, state: started, enabled: true}, tags: queries}

    - {setup: , tags: facts}
    - {apt: {name: nginx-light}, tags: queries}
    - {command: nginx -t, tags: commands}
    - {service: {name: nginx, state: started, enabled: true}, tags: queries}

    - {setup: , tags: facts}
    - {service: {name: shop, state: started, enabled: true}, tags: queries}
    - {command: /opt/shop/bin/shop --version, tags: commands}
