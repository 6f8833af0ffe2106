# A connection that has died between two tasks is opened again, unnoticed.
playbook <<'YAML'
- hosts: all
  gather_facts: false
  tasks:
    - shell: echo before >>/var/tmp/steps
    - {command: hold, when: inventory_hostname == 'h2'}
    - shell: echo after >>/var/tmp/steps
YAML
start
held 2
cut_ssh 1
release 2
finish 0
shows 1 'xargs </var/tmp/steps' 'before after'
