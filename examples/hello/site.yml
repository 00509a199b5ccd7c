- name: Greet from this machine
  hosts: all
  tasks:
    - name: Make the output folder
      file:
        path: "{{ playbook_dir }}/out"
        state: directory
      run_once: true

    - name: Write a greeting for each host
      template:
        src: greeting.txt.j2
        dest: "{{ playbook_dir }}/out/{{ inventory_hostname }}.txt"
      notify: Say what was written

  handlers:
    - name: Say what was written
      debug:
        msg: "wrote out/{{ inventory_hostname }}.txt"
