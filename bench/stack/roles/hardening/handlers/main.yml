- name: Reload sshd
  service: {name: ssh, state: reloaded}
