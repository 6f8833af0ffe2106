- name: Prepare
  hosts: web
  become: true
  tasks:
    - script: {cmd: scripts/prepare, creates: /srv/service}

- name: Wait for the database, and register with it
  hosts: web
  become: true
  vars:
    database: "{{ hostvars[groups.db[0]].ansible_host }}"
  tasks:
    - wait_for: {host: "{{ database }}", port: 5432, timeout: 600}
    - script: {cmd: "scripts/register {{ database }}", creates: /etc/backend}

- import_playbook: service.yml
