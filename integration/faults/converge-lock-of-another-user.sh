# While a host is out of reach, the controller refuses the runs of its other users too.
playbook <<'YAML'
- {hosts: h1, gather_facts: false, tasks: [{command: hold, delegate_to: h2}]}
YAML
verb apply
start
held 2
on 1 'kill -STOP "$(cat /run/sshd.pid)"'
cut_ssh 1

chmod -R a+rX inventory play.yml group_vars
beside 4 setpriv --reuid 65534 --regid 65534 --clear-groups env HOME=/tmp/nobody TINE_PYTHON= tine check -i inventory play.yml
grep "h1 is busy: root@.* (process $pid)" beside
kill -KILL "$pid"
finish 137
