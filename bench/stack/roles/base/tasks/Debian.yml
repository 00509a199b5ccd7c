- name: Leave out recommended packages
  copy: {content: "APT::Install-Recommends \"false\";\n", dest: /etc/apt/apt.conf.d/90lean, mode: "0644"}
- name: Update the package lists
  apt: {update_cache: true, cache_valid_time: 86400}
  changed_when: false
- name: Install the base packages
  apt: {name: "{{ base_packages }}"}
- name: Remove the unwanted packages
  apt: {name: "{{ base_unwanted }}", state: absent}
