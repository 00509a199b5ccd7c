# Creates, configures and removes a service that is never started. On a real host it needs an administrator.
- hosts: all
  gather_facts: false
  vars:
    lifecycle: [true, true, false, false]
  tasks:
    - block:
        - win_service:
            name: goplay-test
            path: '"C:\Program Files\goplay\none.exe" --flag'
            display_name: goplay l’essai
            description: Safe to remove.
            start_mode: delayed
            dependencies: [EventLog]
          register: created
          check_mode: "{{ item }}"
          loop: "{{ lifecycle }}"
        - {win_service: {name: goplay l’essai, start_mode: disabled, dependencies: [], state: stopped}, register: disabled}
        - {win_service: {name: goplay-test, state: started}, register: r, failed_when: "'disabled' not in r.msg"}
        - {win_service: {name: eventlog}, register: log}
      always:
        - {win_service: {name: goplay-test, state: absent}, register: removed, check_mode: "{{ item }}", loop: "{{ lifecycle }}"}
    - {win_service: {name: 'Event*'}, register: pattern}
    - {win_service: {name: goplay-test, state: stopped}, register: r, failed_when: "'is not installed' not in r.msg"}
    - assert:
        that:
          - created.results | map(attribute='changed') | list == [true, true, true, false]
          - removed.results | map(attribute='changed') | list == [true, true, true, false]
          - created.results[2].start_mode == 'delayed' and created.results[2].dependencies == ['EventLog']
          - disabled is changed and disabled.name == 'goplay-test' and disabled.start_mode == 'disabled' and disabled.dependencies == []
          - log is not changed and log.exists and log.state == 'running' and not pattern.exists
