# apt's lists are fetched again if they cannot be read.
printf '[ssh_connection]\npipelining = true\n' >ansible.cfg
on 1 'for list in /var/lib/apt/lists/*Packages*; do rm $list; printf "half\n\nwritten" >$list; done; rm -f /var/cache/apt/*.bin'
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  become: true
  tasks:
    - apt: {name: hello}
YAML
run 0
recap 1 changed=1

# So they are for an update, a removal and an upgrade.
for task in 'update_cache: true' 'name: hello, state: absent' 'upgrade: safe'; do
  on 1 'for list in /var/lib/apt/lists/*Packages*; do rm $list; printf "half\n\nwritten" >$list; done; rm -f /var/cache/apt/*.bin'
  playbook <<<"[{hosts: h1, gather_facts: false, become: true, tasks: [apt: {$task}]}]"
  run 0
done
not on 1 'command -v hello'
