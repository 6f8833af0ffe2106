# A password reaches an ssh older than 8.4 (RHEL 8 has 8.0) too, where OpenSSH carries the connection.
old_ssh
unset DISPLAY
printf '[ssh_connection]\npipelining = true\n' >ansible.cfg
on 1 'echo deploy:tangerine | chpasswd'
forget_key
vars 'ansible_password: tangerine' 'ansible_ssh_common_args: -o ForwardAgent=yes'
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - command: "true"
YAML
run 0
