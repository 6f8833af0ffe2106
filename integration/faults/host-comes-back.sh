# Under ignore_unreachable a host that is away stays in the play, and wait_for_connection holds the play until it is back.
on 1 'systemctl stop ssh'
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - {command: touch /var/tmp/early, ignore_unreachable: true}
    - wait_for_connection: {timeout: 120}
    - command: touch /var/tmp/late
YAML
start
within 60 grep -aq wait_for_connection out
on 1 'systemctl start ssh'
finish 0
recap 1 ok=3 ignored=1 unreachable=0
shows 1 'find /var/tmp -name early -o -name late' /var/tmp/late
