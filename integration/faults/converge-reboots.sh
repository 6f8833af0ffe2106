# --reboot converges one batch after another, keeps the host locked while it is down, and gives up after the third.
boot_of() { on "$1" 'cat /proc/sys/kernel/random/boot_id'; }
playbook <<'YAML'
- name: Kernel
  hosts: all
  serial: 1
  become: true
  gather_facts: false
  tasks:
    - shell: {cmd: touch /var/tmp/installed /run/reboot-required, creates: /var/tmp/installed}
    - {set_fact: {passes: "{{ passes | default(0) + 1 }}"}}
    - assert: {that: [passes == 1, ansible_play_hosts_all | length == 2]}
- name: Restless
  hosts: h1
  gather_facts: false
  tasks:
    - restless:
- name: Rash
  hosts: h1
  become: true
  gather_facts: false
  tasks:
    - {reboot: {}, check_mode: false}
YAML
mkdir library
printf '#!/bin/sh\necho %s\n' "'{\"reboot_required\": true}'" >library/restless
# After a boot, h1 lets nobody in until it is released.
on 1 'mkdir /etc/systemd/system/ssh.service.d; cat >/etc/systemd/system/ssh.service.d/hold.conf' <<<$'[Service]\nExecStartPre=/usr/local/bin/hold\nTimeoutStartSec=300'
before=("$(boot_of 1)" "$(boot_of 2)")

verb check
run 0 Rash
[[ $(boot_of 1) == "${before[0]}" ]]

verb apply
start Kernel --reboot --events-ndjson --json
within 120 on 1 'test -s /var/tmp/held'
beside 4 tine check -i inventory play.yml Kernel --limit h1 --wait 100
grep 'h1 is busy: root@.* since 20' beside
[[ $(boot_of 2) == "${before[1]}" ]]
on 1 'rm -r /etc/systemd/system/ssh.service.d'
release 1
finish 0
reports 'all((it["status"], it["reboots"]) == ("converged", 1) for it in [h1, h2])'
[[ $(boot_of 1) != "${before[0]}" && $(boot_of 2) != "${before[1]}" ]]
[[ $(sed -n 's/.*"phase":"\(reboot\|apply\)","hosts":\[\(.*\)\].*/\1 \2/p' last | xargs) == 'apply h1,h2 reboot h1 apply h1 reboot h2 apply h2' ]]
grep -a '"topic":"wait","host":"h1"' last

run 3 Restless --reboot --json
reports 'h1["reboots"] == 3 and "Gave up" in h1["message"]'

run 0 Rash
