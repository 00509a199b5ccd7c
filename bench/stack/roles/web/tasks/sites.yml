- name: Remove the default site
  file: {path: /etc/nginx/sites-enabled/default, state: absent}
  notify: Reload nginx
- name: Make the sites' folders
  file: {path: "/srv/www/{{ item.name }}", state: directory, owner: "{{ web_user }}", mode: "0755"}
  loop: "{{ web_sites }}"
  when: item.state | default('present') == 'present'
- name: Configure the sites
  template: {src: site.conf.j2, dest: "/etc/nginx/sites-available/{{ item.name }}", mode: "0644"}
  loop: "{{ web_sites }}"
  when: item.state | default('present') == 'present'
  notify: Reload nginx
- name: Enable the sites
  file: {src: "/etc/nginx/sites-available/{{ item.name }}", dest: "/etc/nginx/sites-enabled/{{ item.name }}", state: link}
  loop: "{{ web_sites }}"
  when: item.state | default('present') == 'present'
  notify: Reload nginx
- name: Disable the former sites
  file: {path: "/etc/nginx/sites-enabled/{{ item.name }}", state: absent}
  loop: "{{ web_sites }}"
  when: item.state | default('present') == 'absent'
  notify: Reload nginx
