# Hosts that refuse, or accept and then say nothing, hold up no other host and are reported.
printf 'h3 ansible_host=%s ansible_port=23\n' "$h1" >>inventory
on 1 'kill -STOP $(cat /run/sshd.pid)'
playbook <<'YAML'
- hosts: all
  gather_facts: false
  tasks:
    - command: hold
YAML
release 2
start -e ansible_ssh_timeout=20
held 2
not grep -a 'fatal: \[h1\]' out
finish 4 60
recap 1 unreachable=1
recap 2 ok=1
recap 3 unreachable=1
