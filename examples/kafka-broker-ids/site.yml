# The template numbers each broker by its place in play_hosts, so a run on one host gives that host another's id.
# goplay warns:   goplay site.yml -i hosts.ini --limit kafka-c --check --diff
# The remedy:     add -e properties=stable.properties.j2
- hosts: kafka
  gather_facts: false
  vars:
    properties: server.properties.j2
  tasks:
    - name: Configure the broker
      template:
        src: "{{ properties }}"
        dest: "{{ inventory_hostname }}.properties"
        mode: "0644"
