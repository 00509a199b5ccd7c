# Deploys one application to several namespaces of a k3s cluster, from its server node.
# The kubeconfig is the server's own, and its 127.0.0.1:6443 is reached through the SSH connection.
- name: Deploy the shop
  hosts: k3s_server
  gather_facts: false
  # k3s lets only root read its kubeconfig.
  become: true
  vars:
    kubeconfig: /etc/rancher/k3s/k3s.yaml
    namespaces: [shop-staging, shop-live]
    greeting: Welcome
  module_defaults:
    group/kubernetes.core.k8s:
      kubeconfig: "{{ kubeconfig }}"

  tasks:
    - name: Apply the manifest, and delete what has left it
      kubernetes.core.k8s:
        template: shop.yml.j2
        namespace: "{{ item }}"
        apply: true
        prune: shop
      loop: "{{ namespaces }}"

    - name: Store the settings
      kubernetes.core.k8s:
        kind: ConfigMap
        name: settings
        namespace: "{{ item }}"
        definition:
          data:
            GREETING: "{{ greeting }}"
      loop: "{{ namespaces }}"
      register: settings
      notify: Restart the pods

  handlers:
    - name: Restart the pods
      k8s_rollout_restart:
        name: shop
        namespace: "{{ item }}"
      loop: "{{ settings.results | select('changed') | map(attribute='item') }}"
