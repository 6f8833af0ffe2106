# A result past the limit of 512 MiB fails its own task, and the host goes on.
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    # In JSON, each of these bytes takes six.
    - {command: head -c 90M /dev/zero, ignore_errors: true}
    - command: touch /var/tmp/finished
YAML
run 0
recap 1 ok=2 ignored=1
grep -a 'too large' last
