# A machine for which there is no runner fails by name and still takes raw; a runner put into the folder is used.
works 2 deploy
on 1 'printf "#!/bin/sh\necho Linux mock\n" >/usr/local/bin/uname; chmod 755 /usr/local/bin/uname'
run 2 --limit h1
grep -a 'Linux mock' last
on 2 'cat /home/deploy/.ansible/tine/*' >tine-runner-linux-mock
echo padding >>tine-runner-linux-mock
TINE_RUNNER_DIR=$PWD works 1 deploy
playbook <<'YAML'
- {hosts: h1, gather_facts: false, tasks: [raw: echo raw >/var/tmp/proof]}
YAML
run 0
shows 1 'cat /var/tmp/proof' raw
