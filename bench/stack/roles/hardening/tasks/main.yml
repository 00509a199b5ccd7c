- import_tasks: ssh.yml
- name: Look for a legacy trust file
  stat: {path: /etc/hosts.equiv}
  register: hardening_equiv
- name: Remove it
  file: {path: /etc/hosts.equiv, state: absent}
  when: hardening_equiv.stat.exists
- name: Limit the age of passwords
  lineinfile: {path: /etc/login.defs, regexp: ^PASS_MAX_DAYS, line: "PASS_MAX_DAYS\t365"}
- name: Forbid core dumps
  community.general.pam_limits: {domain: "*", limit_type: hard, limit_item: core, value: "0"}
- name: Make the folder of module settings
  file: {path: /etc/modprobe.d, state: directory, mode: "0755"}
- name: Disable unused file systems
  template: {src: modprobe.j2, dest: /etc/modprobe.d/unused.conf, mode: "0644"}
- name: Find folders that anyone may write to
  shell: find /usr/local/bin /usr/local/sbin -maxdepth 0 -perm -o+w | sort
  register: hardening_writable
  changed_when: false
- name: Close them
  file: {path: "{{ item }}", mode: o-w}
  loop: "{{ hardening_writable.stdout_lines }}"
- name: Protect the shadow file
  file: {path: /etc/shadow, owner: root, group: shadow, mode: "0640"}
- name: Protect cron's folders
  file: {path: "/etc/cron.{{ item }}", state: directory, owner: root, group: root, mode: "0700"}
  loop: [daily, weekly]
