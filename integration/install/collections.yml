- import_playbook: native.yml

- name: A module and a filter of the collections that came with Ansible
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - community.general.git_config:
        scope: file
        file: /srv/site/config
        name: site.release
        value: "{{ (ansible_version.minor | community.general.dict_kv('minor')).minor | string }}"
