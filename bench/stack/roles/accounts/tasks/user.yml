- name: Make the user {{ user.name }}
  user: {name: "{{ user.name }}", groups: "{{ user.groups }}", shell: /bin/bash}
- name: Authorize the key of {{ user.name }}
  ansible.posix.authorized_key: {user: "{{ user.name }}", key: "ssh-ed25519 {{ user.key }} {{ user.name }}"}
- name: Make the private folder of {{ user.name }}
  file: {path: "/home/{{ user.name }}/private", state: directory, owner: "{{ user.name }}", group: "{{ user.name }}", mode: "0700"}
