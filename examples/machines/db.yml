- name: Prepare
  hosts: db
  become: true
  tasks:
    - script: {cmd: scripts/prepare, creates: /srv/service}

- import_playbook: service.yml
