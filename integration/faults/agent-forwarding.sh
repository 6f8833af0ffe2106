# With ForwardAgent, a task on one host logs in to another with the controller's key.
export SSH_AUTH_SOCK=$PWD/agent
controller ssh-agent -a "$SSH_AUTH_SOCK"
ssh-add "$key"
on 1 'cat >/etc/ssh/ssh_known_hosts' <"$ssh/known_hosts"
vars 'ansible_ssh_common_args: -o ForwardAgent=yes'
playbook <<YAML
- hosts: h1
  gather_facts: false
  tasks:
    - command: ssh -o BatchMode=yes $h2 touch /var/tmp/proof
YAML
run 0 -vvv
through 1 openssh
shows 2 'stat -c %U /var/tmp/proof' deploy
