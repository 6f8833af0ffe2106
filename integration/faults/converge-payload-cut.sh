# A payload that is cut on its way cannot have started, so `apply` sends it again, and its task runs once.
head -c 6M /dev/urandom | base64 >input
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - command: hold
    - shell: {cmd: "cksum >>/var/tmp/count", stdin: "{{ lookup('file', 'input') }}"}
YAML
received() { on 1 'cat /proc/net/dev' | awk '$1 == "eth0:" { print $2 }'; }
under_way() { ended || (($(received) > before + 1000000)); }
verb apply
start --events-ndjson --json
held 1
before=$(received)
controller tc qdisc add dev v1 root tbf rate 2mbit burst 64k latency 200ms # the rest would take 20 s
release 1
within 300 under_way
not ended
cut_ssh 1
controller tc qdisc del dev v1 root
finish 0
grep -a '"topic":"retry","host":"h1".*Attempt 2' last
shows 1 'cat /var/tmp/count' "$(cksum <input)"
