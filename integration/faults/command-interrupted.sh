# After Ctrl-C, a command runs on with pipelining and gets SIGHUP without. No further item starts, and no process stays.
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - {shell: "hold; echo {{ item }} >>/var/tmp/proof", loop: [first, second]}
YAML
interrupt() {
  on 1 'rm -f /var/tmp/held /run/released; install -m 666 /dev/null /var/tmp/proof'
  start "$@"
  held 1
  kill -INT -- "-$pid"
  finish '[1-9][0-9]*' 30
  sleep 4
  release 1
  sleep 3
  shows 1 'pgrep -f "[.]ansible/t[im]|[h]old"' ''
}
interrupt -e ansible_pipelining=true
shows 1 'cat /var/tmp/proof' first
interrupt -e ansible_pipelining=false
shows 1 'cat /var/tmp/proof' ''
