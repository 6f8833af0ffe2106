# A mount whose server never answers costs the facts their timeout, and holds up neither the run nor its end.
on 1 'mkdir /srv/dead; [ -e /dev/fuse ] || mknod /dev/fuse c 10 229
  systemd-run -q sh -c "exec 3<>/dev/fuse; mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 server:/share /srv/dead && sleep 600"'
within 30 on 1 'grep /srv/dead /proc/mounts'
not on 1 'timeout -s KILL 1 stat -f /srv/dead'
playbook <<'YAML'
- hosts: h1
  become: true
  gather_timeout: 2
  tasks:
    - assert:
        that:
          - dead.note is search('timeout')
          - dead.size_total is undefined
          - ansible_facts.memtotal_mb > 0
      vars: {dead: "{{ ansible_facts.mounts | selectattr('mount', 'eq', '/srv/dead') | first }}"}
    - ping:
YAML
start
finish 0 60
recap 1 ok=3
