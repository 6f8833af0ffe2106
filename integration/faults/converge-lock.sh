# A second run is refused, also from another controller and as another user. The lock outlives a cut connection, and
# not a killed run.
is_free() { on 1 'flock -n /run/lock/tine true'; }
from_h2() { on 2 "ANSIBLE_HOST_KEY_CHECKING=0 timeout 100 tine check play.yml -i $h1, -u root --private-key key"; }
playbook <<'YAML'
- hosts: all
  gather_facts: false
  tasks:
    - {command: hold, delegate_to: "{{ holder | default(omit) }}"}
    - ping:
YAML
install_tine 2
on 2 'cat >play.yml' <play.yml
on 2 'umask 077; cat >key' <"$key"

verb apply
start --limit h1 --var holder=h2
held 2
beside 4 tine apply -i inventory play.yml
grep "h1 is busy: root@.* (process $pid) has held it since 20" beside
status=0 && from_h2 &>refused || status=$?
[[ $status == 4 ]]
grep "is busy: root@.* (process $pid) has held it since 20" refused
beside 0 tine check -i inventory play.yml --limit h2

note=$(on 1 'ls /run/lock/tine')
cut_ssh 1
within 60 on 1 "ls /run/lock/tine | grep -vxF $note"
not is_free

kill -KILL "$pid"
finish 137
within 30 is_free
from_h2
beside 0 tine check -i inventory play.yml
shows 1 'ls /run/lock/tine' ''

# Whoever takes the host while it is out of reach keeps it.
on 2 'rm /var/tmp/held'
start --limit h1 --var holder=h2
held 2
on 1 'kill -STOP "$(cat /run/sshd.pid)"'
cut_ssh 1
on 1 'systemd-run -q flock /run/lock/tine sh -c "touch /run/taken; sleep 300"'
within 30 on 1 'test -e /run/taken'
on 1 'kill -CONT "$(cat /run/sshd.pid)"'
within 60 grep -a 'h1: Another run has taken' out
release 2
finish 4
recap 1 ok=1 unreachable=1
