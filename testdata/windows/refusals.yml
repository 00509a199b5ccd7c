# Each is refused before anything connects.
- hosts: all
  gather_facts: false
  ignore_errors: true
  vars: {ansible_connection: ssh, ansible_shell_type: powershell, goplay_modules: native, ansible_ssh_common_args: -o ProxyCommand=false}
  tasks:
    - {copy: {dest: x, content: x}, register: posix}
    - {action: "{{ 'stat' }} path=x", register: templated}
    - {win_user: {name: x}, register: unknown}
    - {lineinfile: {path: x, line: x}, register: lacking}
    - {win_ping: {}, vars: {ansible_shell_type: fish}, register: windows}
    - {win_ping: {}, vars: {ansible_connection: winrm}, register: winrm}
    - {setup: {}, vars: {ansible_connection: psrp}, register: psrp}
    - {win_ping: {}, become: true, become_method: runas, register: runas}
    - {win_ping: {}, become: true, register: sudo}
    - {win_service: {name: x, username: y}, register: option}
    - {command: "true", delegate_to: localhost, vars: {ansible_connection: local}, register: delegated}
    - assert:
        that:
          - posix.msg is search('copy cannot run on a Windows host; use win_copy')
          - templated.msg is search('use win_stat') and unknown.msg is search('win_user')
          - lacking.msg is search('lacks win_lineinfile')
          - windows.msg is search('win_ping needs a Windows host; on this one use ping')
          - winrm.msg is search('connection winrm') and psrp.msg is search('connection psrp')
          - runas.msg is search('become method runas') and sudo.msg is search('sudo does not work on a Windows host')
          - option.msg is search('option username')
          - delegated is success
      ignore_errors: false
