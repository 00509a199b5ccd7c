- name: Load the system's variables
  include_vars: "{{ ansible_facts.os_family }}.yml"
- name: Choose the user
  set_fact: {web_user: "{{ __web_user }}"}
  when: web_user is not defined
- name: Install nginx
  package: {name: "{{ web_package }}", policy_rc_d: 101}
- include_tasks: sites.yml
- name: Configure nginx
  template: {src: nginx.conf.j2, dest: /etc/nginx/nginx.conf, owner: root, group: root, mode: "0644"}
  notify: Reload nginx
- name: Check the configuration
  command: nginx -t
  changed_when: false
- name: Start nginx
  service: {name: nginx, state: started, enabled: true}
- name: Keep its logs longer
  replace: {path: /etc/logrotate.d/nginx, regexp: 'rotate \d+', replace: rotate 30}
