# A machine for which there is no runner gets ansible-core's modules, with a warning, and `raw` needs not even those.
# A runner put into the folder is used.
works 2 deploy
on 1 'printf "#!/bin/sh\necho Linux mock\n" >/usr/local/bin/uname; chmod 755 /usr/local/bin/uname'
works 1 root --become
grep -a 'WARNING.*Linux mock' last
echo '{{ ansible_facts.hostname }}' >name.j2
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - wait_for_connection: {timeout: 60}
    - setup: {gather_subset: min}
    - template: {src: name.j2, dest: /var/tmp/name}
    - {shell: cat /var/tmp/name >>/var/tmp/log, async: 60, poll: 1}
    - raw: echo raw >>/var/tmp/log
YAML
run 0
shows 1 'cat /var/tmp/log' $'h1\nraw'
TINE_PYTHON=/bin/false run 2
grep -a 'no runner' last
on 2 'cat /home/deploy/.ansible/tine/*' >tine-runner-linux-mock
echo padding >>tine-runner-linux-mock
TINE_RUNNER_DIR=$PWD works 1 deploy
not grep -a WARNING last
