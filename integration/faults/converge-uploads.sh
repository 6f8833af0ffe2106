# An upload that is cut is tried again, five times in all. A host that has lost its runner gets it again, and one for
# which there is none goes through Python or stops the run before any task.
attempts() { grep -ao '"topic":"retry","host":"h1".*Attempt [0-9]' last | grep -o '.$' | xargs; }
on 1 'cat >/usr/local/bin/head; chmod 755 /usr/local/bin/head' <<'SH'
#!/bin/sh
# Cuts the connection in the middle of as many uploads as /var/tmp/cuts says.
if [ "$1" = -c ] && [ "$2" -gt 10000 ] && read -r left </var/tmp/cuts && [ "$left" -gt 0 ]; then
  echo $((left - 1)) >/var/tmp/cuts
  /usr/bin/head -c 5000
  at=$$
  until [ "$(cat /proc/$at/comm)" = sshd ]; do at=$(ps -o ppid= -p $at | xargs); done
  exec kill -KILL "$at"
fi
exec /usr/bin/head "$@"
SH
cuts() { on 1 "rm -rf /home/deploy/.ansible /var/tmp/count; echo $1 >/var/tmp/cuts; chmod 666 /var/tmp/cuts"; }
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - shell: echo first >>/var/tmp/count
    - {command: hold, delegate_to: h2}
    - shell: echo second >>/var/tmp/count
YAML

verb apply
cuts 1
start --events-ndjson --json
held 2
# As after a rollback: no connection, no runner, and for a moment no sshd.
cut_ssh 1
on 1 'systemctl stop ssh; rm -r /home/deploy/.ansible'
release 2
within 60 grep -a '"topic":"retry".*refused' out
on 1 'systemctl start ssh'
finish 0
[[ $(attempts) == '2 2'* ]]
shows 1 'cat /var/tmp/count; ls /home/deploy/.ansible/tine | wc -l' $'first\nsecond\n1'

cuts 9
start --events-ndjson --json
# Meanwhile, another run waits for long enough to say so twice.
on 2 'systemctl stop ssh'
echo '- {hosts: h2, gather_facts: false, tasks: [ping: ]}' >other.yml
beside 4 tine check -i inventory other.yml --wait 34
[[ $(grep -c '^h2: Waiting' beside) == 2 ]]
on 2 'systemctl start ssh'
finish 4
reports 'h1["status"] == "unreachable"'
[[ $(attempts) == '2 3 4 5' ]]
shows 1 'cat /var/tmp/cuts; find /var/tmp -name count' 4

cuts 0
on 1 'printf "#!/bin/sh\necho Linux mock\n" >/usr/local/bin/uname; chmod 755 /usr/local/bin/uname'
TINE_PYTHON=/nonexistent TINE_RUNNER_DIR=$PWD run 2
grep -a "tine-runner-linux-mock.*$PWD.*/.local/share/tine" last
on 1 'mv /usr/bin/python3 /usr/bin/python3.away'
run 2
shows 1 'find /var/tmp -name count' ''
on 1 'mv /usr/bin/python3.away /usr/bin/python3'
run 0
grep -a 'WARNING.*h1.*Python' last
shows 1 'cat /var/tmp/count' $'first\nsecond'
