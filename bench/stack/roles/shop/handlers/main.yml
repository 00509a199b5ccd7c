- name: Restart the shop
  systemd: {name: shop, state: restarted, daemon_reload: true}
