# What needs the services and programs that the test sets up. The test compares the orders that the services got.
- hosts: all
  gather_facts: false
  tasks:
    - win_service: {name: Web, state: "{{ item.0 }}"}
      check_mode: "{{ item.1 }}"
      loop: "{{ ['stopped', 'started', 'paused', 'started'] | product([true, false, false]) }}"
      register: states
    - {win_service: {name: Db, state: stopped}, register: r, failed_when: "'force_dependent_services' not in r.msg"}
    - {win_service: {name: Db, state: restarted, force_dependent_services: true}, register: restarted}
    - {win_service: {name: Slow, state: started}, register: slow}
    - {win_service: {name: Broken, state: stopped}, register: r, failed_when: "'a refusé' not in r.msg"}
    - assert:
        that:
          - states.results | map(attribute='changed') | list == [true, true, false] * 4
          - states.results[1::3] | map(attribute='state') | list == ['stopped', 'running', 'paused', 'running']
          - restarted.state == 'running' and restarted.depended_by == ['Web', 'Api']
          - slow is not changed and slow.state == 'running'

    - {win_command: {argv: [cmd.exe, 'a b', '', 'C:\dir one\', 'q\"x']}, register: quoted}
    - win_command: "{{ root }}/C/Program Files/show.exe C:\\new \"a b\""
      register: spaced
    - {win_shell: dir C:\new, args: {executable: cmd}, register: cmd}
    - {win_command: 'printf \202', args: {output_encoding_override: ibm850}, register: encoded}
    - {win_command: cmd.exe later, async: 60, poll: 0, register: job}
    - {async_status: {jid: "{{ job.ansible_job_id }}"}, register: later, until: later.finished, retries: 600, delay: 0.1}
    - {win_stat: {path: C:\Temp}, register: share}
    - {win_stat: {path: C:\link, follow: "{{ item }}"}, register: link, loop: [false, true]}
    - {win_file: {path: C:\link, state: absent}}
    - {win_stat: {path: C:\Program Files\show.exe}, register: target}
    - assert:
        that:
          - "[quoted.stdout, spaced.stdout, cmd.stdout, encoded.stdout, later.stdout] == outputs"
          - share.stat.isshared and share.stat.sharename == 'Temp$'
          - link.results[0].stat.islnk and link.results[0].stat.lnk_target == 'Program Files'
          - not link.results[1].stat.islnk and link.results[1].stat.filename == 'Program Files' and target.stat.exists
      vars:
        outputs: ['<a b><><C:\dir one\><q\"x>', '<C:\new><a b>', '</c><dir><C:\new>', é, <later>]
