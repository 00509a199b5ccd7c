# Restarts a service on whichever node of a failover cluster is active, and lets its queue drain in between.
#
# Ansible asks only the first host whether to pause, so it skips the wait whenever another node is the active one.
# goplay waits if any host's condition holds.
- name: Restart the order queue on the active node
  hosts: cluster
  gather_facts: false
  vars:
    active_marker: C:\ClusterData\active.flag
    queue_service: OrderQueue
    drain_seconds: 30
  tasks:
    - name: Find the active node
      ansible.windows.win_stat:
        path: "{{ active_marker }}"
      register: marker

    - name: Restart the service there
      when: marker.stat.exists
      block:
        - name: Stop the service
          ansible.windows.win_service:
            name: "{{ queue_service }}"
            state: stopped

        - name: Let the queue drain
          ansible.builtin.pause:
            seconds: "{{ drain_seconds }}"

        - name: Start the service
          ansible.windows.win_service:
            name: "{{ queue_service }}"
            state: started
