# raw gets ansible_ssh_retries further attempts where OpenSSH carries the connection, and runs once.
vars 'ansible_ssh_common_args: -o ForwardAgent=yes' 'ansible_ssh_retries: 5'
on 1 'mv /home/deploy/.ssh/authorized_keys /root/kept
  systemd-run -q --on-active=4 --timer-property=AccuracySec=1 mv /root/kept /home/deploy/.ssh/authorized_keys'
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - raw: echo ran >>/var/tmp/proof
YAML
run 0
shows 1 'cat /var/tmp/proof' ran
