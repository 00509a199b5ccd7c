# Run again after an edit, or after adding a node, this prints "ok" and "skipping", as if earlier runs were remembered.
# They are not:   goplay site.yml -i hosts.ini --explain
- hosts: k3s_cluster
  gather_facts: false
  tasks:
    - name: Copy the gateway manifest
      template:
        src: gateway.yml
        dest: out/
      when: ansible_hostname == hostvars[groups['master'][0]]['ansible_hostname']

    - name: Apply it
      command: bin/kubectl apply -f out/gateway.yml
      when: ansible_hostname == hostvars[groups['master'][0]]['ansible_hostname']
