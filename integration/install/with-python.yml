- import_playbook: native.yml

- name: A module that only ansible-core has, which the extra has brought
  hosts: all
  gather_facts: false
  tasks:
    - mount_facts:
    - assert: {that: "ansible_playbook_python is search('/venv/bin/')"}
