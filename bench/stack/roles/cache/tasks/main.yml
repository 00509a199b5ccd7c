- name: Load the system's variables
  include_vars: "{{ item }}"
  with_first_found:
    - "{{ ansible_facts.distribution }}-{{ ansible_facts.distribution_major_version }}.yml"
    - "{{ ansible_facts.os_family }}.yml"
- name: Install memcached
  apt: {name: memcached, policy_rc_d: 101}
  register: cache_install
  until: cache_install is succeeded
- name: Read its version
  command: memcached --version
  register: cache_version
  changed_when: false
- name: Note its version
  set_fact: {cache_is_recent: "{{ cache_version.stdout.split()[1] is version('1.5', '>=') }}"}
- name: Configure memcached
  template: {src: memcached.conf.j2, dest: "{{ cache_config }}", owner: root, group: root, mode: "0644"}
  notify: Restart memcached
- name: Make the folder of its unit's settings
  file: {path: /etc/systemd/system/memcached.service.d, state: directory, mode: "0755"}
- name: Raise its limit of files
  copy: {content: "[Service]\nLimitNOFILE=4096\n", dest: /etc/systemd/system/memcached.service.d/files.conf, mode: "0644"}
  register: cache_unit
- name: Reload systemd
  systemd: {daemon_reload: true}
  when: cache_unit is changed
- name: Start memcached
  service: {name: memcached, state: started, enabled: true}
