- name: Check the variables
  assert: {that: [accounts_users is iterable, accounts_groups | length > 0], quiet: true}
- name: Make the groups
  group: {name: "{{ item }}"}
  loop: "{{ accounts_groups }}"
- include_tasks: user.yml
  loop: "{{ accounts_users }}"
  loop_control: {loop_var: user, label: "{{ user.name }}"}
- name: Remove former users
  user: {name: "{{ item }}", state: absent}
  loop: "{{ accounts_former }}"
- name: Install sudo
  package: {name: sudo}
- name: Let operators read the journal
  template: {src: sudoers.j2, dest: /etc/sudoers.d/operators, mode: "0440", validate: visudo -cf %s}
- name: Check the accounts' files
  command: pwck -rq
  changed_when: false
  failed_when: false
- name: Say who may use cron
  template: {src: cron.allow.j2, dest: /etc/cron.allow, mode: "0644"}
