- name: Install the base packages
  dnf: {name: "{{ base_packages }}"}
