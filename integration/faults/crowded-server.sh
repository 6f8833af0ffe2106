# Many hosts behind one address all get in, though the server turns away all but two logins at a time.
sshd_config 1 'MaxStartups 2'
for k in {3..8}; do echo "h$k ansible_host=$h1"; done >>inventory
playbook <<'YAML'
- hosts: all
  gather_facts: false
  tasks:
    - command: "true"
YAML
run 0 --forks 8
