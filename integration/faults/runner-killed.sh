# A killed runner costs its own task alone, which is not run again.
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - {command: hold, ignore_unreachable: true}
    - command: touch /var/tmp/finished
YAML
start
held 1
on 1 'kill -KILL "$(pgrep -of "[.]ansible/tine/")"'
finish 0 60
recap 1 ignored=1
shows 1 'cat /var/tmp/held; ls /var/tmp/finished' $'ran\n/var/tmp/finished'
