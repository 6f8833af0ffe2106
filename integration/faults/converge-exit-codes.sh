# check and apply give each of their exit codes, and tell what is happening while it happens.
playbook <<'YAML'
- name: Files
  hosts: all
  gather_facts: false
  tasks:
    - {name: Write, copy: {content: "{{ text }}\n", dest: /var/tmp/file, mode: "0644"}}
    - assert: {that: text != 'bad'}
- name: Slow
  hosts: all
  gather_facts: false
  tasks:
    - {name: Hold, shell: echo live; hold}
    - script: speaker
YAML
printf '#!/bin/sh\necho spoken\n' >speaker

verb apply
run 2 Files --json --var text=1 --var text=2
shows 1 'journalctl --sync; journalctl -q | grep -c Accepted' 0

verb check
run 5 --json --var text=1.10 --fail-on-drift
reports '[(it["task"], it["hosts"]) for it in report["changes"]] == [("Write", ["h1", "h2"])] and h1["unknown"] == 2'
shows 1 'find /var/tmp -name file -o -name held' ''

verb apply
run 1 Files --var text=bad
run 0 Files --var text=1.10 --on 'playbook.applied=cat >applied' --profile=trace.json
shows 2 'cat /var/tmp/file' 1.10
grep playbook.applied applied
grep '"connecting"' trace.json
beside 0 tine check -i inventory play.yml Files --var text=1.10 --fail-on-drift
beside 0 tine explain -i inventory h1 ansible_user play.yml --task Hold
grep 'wins  *inventory:2 ' beside

on 2 'touch /run/reboot-required'
run 3 Files --json --var text=1.10
reports '(h1["status"], h2["status"]) == ("converged", "reboot_required")'
on 2 'rm /run/reboot-required'

release 2
start Slow --events-ndjson --json --stream
held 1
within 30 grep -a '"task":"Hold".*"host":"h2","status":"changed"' out
within 30 grep -a '"topic":"stdout","host":"h1","message":"live"' out
not grep -a '"host":"h1","status":"changed"' out
release 1
finish 0
reports 'report["status"] == "converged"'
grep -a '"host":"h1","message":"spoken"' last

on 1 'rm /run/released'
run 4 Slow --json --time-limit 5
reports '("h1", "Hold") in [(it["host"], it["task"]) for it in report["still_running"]]'

on 1 'rm /var/tmp/held'
start Slow --json
held 1
cut_ssh 1
finish 4
reports '(h1["status"], h2["status"]) == ("unreachable", "converged")'
shows 1 'cat /var/tmp/held' ran

on 1 'systemctl stop ssh'
run 4 Files --json --var text=1.10 --wait 2 --on 'playbook.failed=cat >failed'
reports '(h1["status"], h2["status"]) == ("unreachable", "converged")'
grep playbook.failed failed
start Files --var text=1.10 --wait 200
within 60 grep -a '^h1: Waiting' out
on 1 'systemctl start ssh'
finish 0

# A host that comes up only during its play is asked about reboots too.
playbook <<'YAML'
- {hosts: h1, gather_facts: false, tasks: [wait_for_connection: ]}
YAML
on 1 'systemctl stop ssh; touch /run/reboot-required'
start
within 60 grep -a TASK out
on 1 'systemctl start ssh'
finish 3
