# A file of limits that is written again with the same content replaces no runner, but a new limit holds at once.
on 1 'echo "root soft nofile 1111" >/etc/security/limits.d/own.conf'
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  become: true
  tasks:
    - shell: cd /etc/security/limits.d; cp own.conf new; mv new own.conf
    - shell: ulimit -n >/var/tmp/proof
    - copy: {dest: /etc/security/limits.d/own.conf, content: "root soft nofile 2222\n"}
    - shell: ulimit -n >>/var/tmp/proof
YAML
run 0 -vvv
shows 1 'cat /var/tmp/proof' $'1111\n2222'
[[ $(grep -c 'EXEC the runner' last) == 2 ]]
