# The work in site.yml that no runner can leave out or share between tasks. It looks at one file in place of all of them.
- hosts: all
  gather_facts: false
  vars:
    app_root: "{{ bench_root }}/{{ inventory_hostname }}"
  tasks:
    - {ping: , tags: login}
    - {setup: , tags: facts}
    - {stat: {path: "{{ app_root }}/start.sh"}, tags: queries}
    - {command: "{{ app_root }}/start.sh --version", tags: commands}
    - {shell: "ls {{ app_root }}/etc/sites | wc -l", tags: commands}
