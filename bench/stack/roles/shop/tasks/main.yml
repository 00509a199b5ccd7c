- name: Make the group
  group: {name: shop, system: true}
- name: Make the user
  user: {name: shop, group: shop, system: true, home: "{{ shop_home }}", shell: /usr/sbin/nologin}
- name: Install the application
  block:
    - name: Make the folders
      file: {path: "{{ shop_home }}/{{ item }}", state: directory, owner: shop, group: shop, mode: "0750"}
      loop: [bin, data, log]
    - name: Copy the program
      copy: {src: shop, dest: "{{ shop_home }}/bin/shop", mode: "0755"}
      notify: Restart the shop
    - name: Configure it
      template: {src: shop.ini.j2, dest: "{{ shop_home }}/shop.ini", owner: shop, group: shop, mode: "0640"}
      notify: Restart the shop
    - name: Make its database
      command: {cmd: "touch {{ shop_home }}/data/shop.db", creates: "{{ shop_home }}/data/shop.db"}
- name: Install the unit
  template: {src: shop.service.j2, dest: /etc/systemd/system/shop.service, mode: "0644"}
  notify: Restart the shop
- meta: flush_handlers
- name: Start the shop
  systemd: {name: shop, state: started, enabled: true}
- name: Start the rotation of logs
  systemd: {name: logrotate.timer, state: started, enabled: true}
- name: Ask for its version
  command: "{{ shop_home }}/bin/shop --version"
  register: shop_version
  changed_when: false
- name: Check its version
  assert: {that: shop_version.stdout == '1.0', quiet: true}
- name: Rotate its logs
  template: {src: logrotate.j2, dest: /etc/logrotate.d/shop, mode: "0644"}
- name: Clean up every night
  cron: {name: clean the shop, user: shop, hour: "3", minute: "15", job: "find {{ shop_home }}/log -mtime +30 -delete"}
