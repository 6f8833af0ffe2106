# With no control master, or one that is named after the real host, a rewritten configuration holds for the next task.
printf 'web ansible_host=alias\n' >>inventory
playbook <<YAML
- hosts: web
  gather_facts: false
  tasks:
    - {command: hostname, register: before}
    - {copy: {dest: $ssh/config, content: "Host alias\n  HostName $h2\n", mode: "0600"}, delegate_to: localhost}
    - {command: hostname, register: after}
    - assert: {that: "[before.stdout, after.stdout] == ['h1', 'h2']"}
YAML
for setting in 'ssh_args = -o ControlMaster=no' 'control_path = %(directory)s/%%h-%%r'; do
  printf '[ssh_connection]\n%s\n' "$setting" >ansible.cfg
  printf 'Host alias\n  HostName %s\n' "$h1" >"$ssh/config"
  run 0
done
