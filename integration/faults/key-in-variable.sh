# With ssh_agent, a locked key in ansible_private_key logs in over both transports, and the agent ends with the run.
cp "$key" locked
ssh-keygen -q -p -N tangerine -f locked
forget_key
vars "ansible_private_key: \"{{ lookup('file', '$PWD/locked') }}\"" 'ansible_private_key_passphrase: "{{ phrase }}"'
echo 'h2 ansible_ssh_common_args="-o ForwardAgent=yes"' >>inventory
playbook <<'YAML'
- hosts: all
  gather_facts: false
  tasks:
    - ping:
    - command: ssh-add -l
      delegate_to: "{{ 'localhost' if inventory_hostname == 'h1' else 'h2' }}"
    - shell: echo "$SSH_AUTH_SOCK" >socket
      delegate_to: localhost
YAML
export ANSIBLE_SSH_AGENT=auto
run 0 -vvv -e phrase=tangerine
through 1 libssh2
through 2 openssh
not test -e "$(dirname "$(cat socket)")"
not pgrep -f "$(cat socket)"
run 4 -e phrase=wrong
grep -q 'Failed to add configured private key' last
ANSIBLE_SSH_AGENT=$PWD/none run 1
grep -q 'Could not communicate with ssh-agent' last
