# Six plays in the manner of public roles. They install real packages, so run them only on a throwaway machine.
# Every server listens on a Unix socket, because that machine shares its network.
- {name: Base system, hosts: all, become: true, roles: [base]}
- {name: Accounts, hosts: all, become: true, roles: [accounts]}
- {name: Hardening, hosts: all, become: true, roles: [hardening]}
- {name: Cache, hosts: all, become: true, roles: [cache]}
- name: Web server
  hosts: all
  become: true
  pre_tasks:
    - name: Update the package lists
      apt: {update_cache: true, cache_valid_time: 86400}
  roles: [web]
- name: Application
  hosts: all
  become: true
  tasks:
    - include_role: {name: shop}
