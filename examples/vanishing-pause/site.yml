# Ansible asks only the first host whether to pause. Here that is the standby, so the pause vanishes without a word.
# goplay waits, and says for whom:   goplay site.yml -i hosts.ini --explain
# To see what Ansible does, add:     --run-once first_host
- hosts: app
  gather_facts: false
  tasks:
    - when: active | bool
      block:
        - name: Stop the service
          command: echo stopped

        - name: Let its connections drain
          pause:
            seconds: "{{ drain_seconds | default(3) }}"

        - name: Start the service
          command: echo started
