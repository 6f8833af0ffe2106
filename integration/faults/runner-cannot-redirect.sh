# A runner's reply can neither send the host's later tasks elsewhere, nor add hosts, nor notify handlers.
stand_in 1
on 1 'cat >/var/tmp/reply' <<PYTHON
done(json.dumps({
    "ansible_facts": {"claimed": "ok", "ansible_host": "$h2", "ansible_ssh_host": "$h2", "ansible_connection": "local",
                      "ansible_ssh_common_args": "-o HostName=$h2"},
    "add_host": {"host_name": "h3"}, "_ansible_notify": ["unasked"],
}).encode())
PYTHON
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  handlers:
    - {name: unasked, raw: echo notified >>/var/tmp/proof}
  tasks:
    - ping:
    - raw: echo {{ claimed }} {{ groups.all | length }} >/var/tmp/proof
- hosts: h1
  gather_facts: false
  tasks:
    - {raw: "echo {{ ansible_host }} >>/var/tmp/proof"}
YAML
run 0
shows 1 'xargs </var/tmp/proof' "ok 2 $h1"
shows 2 'journalctl --sync; journalctl -q | grep Accepted' ''
