# Two hosts, both this machine, each with a folder of its own under `root`.
- name: Configure the web hosts
  hosts: web
  roles: [web]
