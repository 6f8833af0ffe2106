# A payload that is cut on its way cannot have started, so `apply` sends it again, and its task runs once.
head -c 6M /dev/urandom | base64 >input
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - command: hold
    - shell: {cmd: "cksum >>/var/tmp/count", stdin: "{{ lookup('file', 'input') }}"}
YAML
verb apply
start --events-ndjson --json
held 1
slow_upload 2mbit # the rest would take 25 s
cut_ssh 1
controller tc qdisc del dev v1 root
finish 0
grep -a '"topic":"retry","host":"h1".*Attempt 2' last
shows 1 'cat /var/tmp/count' "$(cksum <input)"
