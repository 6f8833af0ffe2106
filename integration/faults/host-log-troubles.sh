# A log that is slow loses no line, and one that is stuck, missing or a stream fails no task.
logger() { # logger KIND SCRIPT: Python's `log` is the socket at /dev/log
  on 1 "systemctl -q stop logger || true; rm -f /dev/log /var/tmp/heard; systemd-run -q --collect -u logger python3 -c 'import socket, time
log = socket.socket(socket.AF_UNIX, socket.SOCK_$1)
log.bind(\"/dev/log\")
heard = open(\"/var/tmp/heard\", \"ab\", 0)
$2'"
  within 30 on 1 'test -e /var/tmp/heard && chmod 666 /dev/log'
}
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - {ping: {data: "mark-{{ item }}"}, loop: "{{ range(count | int) | list }}"}
YAML

logger DGRAM 'while True: heard.write(log.recv(999999) + b"\n"); time.sleep(0.01)'
run 0 -e count=700
within 60 on 1 'grep -q mark-699 /var/tmp/heard'
shows 1 'grep -Ec "^<14>... .. ..:..:.. ansible-ping: Invoked with data=mark-[0-9]+$" /var/tmp/heard' 700

logger STREAM 'log.listen()
while True: heard.write(log.accept()[0].makefile("rb").read())'
run 0 -e count=3
within 60 on 1 'test $(grep -zc ansible-ping /var/tmp/heard) = 3'

on 1 'rm /dev/log'
run 0 -e count=3
not grep WARNING last

# Logging in would wait for this log too, so it gets stuck once the run has begun.
logger DGRAM 'while b"mark-0" not in log.recv(999999): pass
time.sleep(9999)'
run 0 -e count=1500
grep WARNING last

# A line that no datagram can hold is cut, and a NUL does not end one.
logger DGRAM 'while True: heard.write(log.recv(999999) + b"\n")'
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - ping: {data: "long{{ 'g' * 500000 }}"}
    - ping: {data: "before\0after"}
YAML
run 0
within 60 on 1 'grep -q "data=longg" /var/tmp/heard && grep -qF "before\x00after" /var/tmp/heard'
