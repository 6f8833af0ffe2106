# More hosts delegate to one at once than its sshd has sessions for a login. A delegate that is down costs one timeout.
printf '[guests]\ng[1:24] ansible_connection=local\n[down]\nnobody ansible_host=10.77.9.9\n' >>inventory
playbook <<'YAML'
- hosts: guests
  gather_facts: false
  tasks:
    - {shell: "sleep 2; echo {{ inventory_hostname }} >>/var/tmp/proof", delegate_to: h1, become: true}
    - {ping: , delegate_to: h1}
    - {ping: , delegate_to: nobody, ignore_unreachable: true}
YAML
start --forks 24 --timeout 4
finish 0 60
shows 1 'sort -u /var/tmp/proof | wc -l; wc -l </var/tmp/proof' $'24\n24'
