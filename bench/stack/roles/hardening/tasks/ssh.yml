- name: Start sshd
  service: {name: ssh, state: started}
- name: Configure sshd
  lineinfile: {path: /etc/ssh/sshd_config, regexp: "^{{ item.key }}", line: "{{ item.key }} {{ item.value }}", validate: sshd -T -f %s}
  with_dict: "{{ hardening_ssh }}"
  notify: Reload sshd
- name: Limit logins to some groups
  lineinfile: {path: /etc/ssh/sshd_config, regexp: ^AllowGroups, line: "AllowGroups {{ hardening_allowed_groups | join(' ') }}"}
  when: hardening_allowed_groups | length > 0
  notify: Reload sshd
- name: Configure the client
  blockinfile: {path: /etc/ssh/ssh_config, block: "Host *.internal\n    ForwardAgent no"}
