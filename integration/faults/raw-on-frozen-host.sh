# `raw` waits for a silent command, and gives up a frozen host, through libssh2 and through OpenSSH.
export TINE_HOST_SILENCE_TIMEOUT=8
echo 'h2 ansible_ssh_common_args="-o ForwardAgent=yes"' >>inventory
playbook <<'YAML'
- hosts: all
  gather_facts: false
  tasks:
    - raw: sleep 11
    - raw: hold
YAML
start -vvv
for k in 1 2; do held $k && signal_ssh $k STOP 20; done
finish 4 60
for k in 1 2; do recap $k ok=1 unreachable=1; done
through 1 libssh2
through 2 openssh
