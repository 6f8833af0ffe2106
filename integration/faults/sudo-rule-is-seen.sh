# A sudo rule that one task takes away no longer holds for the next.
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  become: true
  tasks:
    - shell: ": >/etc/sudoers.d/deploy"
    - command: touch /var/tmp/proof
YAML
run 2
recap 1 ok=1 failed=1
shows 1 'find /var/tmp -name proof' ''
