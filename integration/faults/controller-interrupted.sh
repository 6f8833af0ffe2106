# SIGINT, from a terminal or sent to the one process, ends the run within 10 s and leaves nothing of it on the controller.
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - {command: hold, ignore_errors: true, ignore_unreachable: true}
    - command: touch /var/tmp/finished
YAML
for group in - ''; do
  on 1 'rm -f /var/tmp/held'
  start
  held 1
  kill -INT -- "$group$pid"
  finish '[1-9][0-9]*' 10
  within 10 controller_is_empty
done
release 1
sleep 2
shows 1 'find /var/tmp -name finished' ''
