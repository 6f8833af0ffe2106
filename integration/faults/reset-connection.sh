# After reset_connection, the login user has the group that an earlier task gave it.
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - {shell: groupadd crew; usermod -aG crew deploy, become: true}
    - meta: reset_connection
    - shell: id -Gn >/var/tmp/groups
YAML
run 0
shows 1 'cat /var/tmp/groups' 'deploy crew'
