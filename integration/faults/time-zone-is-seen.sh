# Once a task has changed the time zone, the next tasks follow it.
printf '[ssh_connection]\npipelining = true\n' >ansible.cfg
on 1 'cp /usr/share/zoneinfo/UTC /var/tmp/zone; ln -sf /var/tmp/zone /etc/localtime; echo old >/var/tmp/file'
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  become: true
  tasks:
    - file: {path: /var/tmp/before, state: touch, modification_time: "202001011200.00"}
    - copy: {src: /usr/share/zoneinfo/Asia/Kolkata, dest: /var/tmp/zone, remote_src: true}
    - file: {path: /var/tmp/after, state: touch, modification_time: "202001011200.00"}
    - {command: "date '+%F %T'", register: clock}
    - {copy: {content: new, dest: /var/tmp/file, backup: true}, register: copied}
    - setup: {gather_subset: min}
    - assert:
        that:
          - ansible_date_time.tz == 'IST' and ansible_date_time.tz_offset == '+0530'
          - clock.start[:19] <= clock.stdout <= clock.end
          - copied.backup_file.split('.')[-1] >= clock.stdout.replace(' ', '@')
YAML
run 0
shows 1 'stat -c %Y /var/tmp/before /var/tmp/after' $'1577880000\n1577860200'
