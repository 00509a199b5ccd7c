- name: Load the system's variables
  include_vars: "{{ ansible_facts.os_family }}.yml"
- name: Choose the packages
  set_fact: {base_packages: "{{ __base_packages }}"}
  when: base_packages is not defined
- include_tasks: RedHat.yml
  when: ansible_facts.os_family == 'RedHat'
- include_tasks: Debian.yml
  when: ansible_facts.os_family == 'Debian'
- name: Set the time zone
  community.general.timezone: {name: "{{ base_timezone }}"}
- name: Write the message of the day
  template: {src: motd.j2, dest: /etc/motd, owner: root, group: root, mode: "0644"}
- name: Set the shell's variables
  lineinfile: {path: /etc/profile.d/site.sh, regexp: "^export {{ item.key }}=", line: "export {{ item.key }}={{ item.value }}", create: true, mode: "0644"}
  loop: "{{ base_environment | dict2items }}"
- name: Read the machine's architecture
  command: dpkg --print-architecture
  register: base_architecture
  changed_when: false
- name: Make the site's folder
  file: {path: /etc/site, state: directory, mode: "0755"}
- name: Record the architecture
  copy: {content: "{{ base_architecture.stdout }}\n", dest: /etc/site/architecture, mode: "0644"}
- name: Make the journal's folder of settings
  file: {path: /etc/systemd/journald.conf.d, state: directory, mode: "0755"}
- name: Limit the journal
  community.general.ini_file: {path: /etc/systemd/journald.conf.d/size.conf, section: Journal, option: SystemMaxUse, value: 200M, mode: "0644"}
- name: Start cron
  service: {name: "{{ base_cron_service }}", state: started, enabled: true}
