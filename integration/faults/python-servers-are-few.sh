# Python processes do not pile up, match no search for a user's own server, and are not missed when a task kills them.
printf '[ssh_connection]\npipelining = true\n' >ansible.cfg
mkdir library && cat >library/search_path.py <<'PYTHON'
import os
from ansible.module_utils.basic import AnsibleModule
AnsibleModule({}).exit_json(found=os.environ["PATH"])
PYTHON
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - search_path:
      environment: {PATH: "/usr/bin:/{{ item }}"}
      loop: "{{ range(30) | list }}"
      register: said
      failed_when: said.found != '/usr/bin:/' ~ item
    - raw: test $(pgrep -cu deploy python) -le 8
    - raw: "! pgrep -u deploy -f 'pytho[n].*(serve|socket|app|http|ansible)'"
    - search_path:
    - raw: pkill -u deploy python; true
    - search_path:
    - raw: pkill -KILL -n -u deploy python; true
    - search_path:
    - raw: pkill -KILL -o -u deploy python; true
    - search_path:
YAML
run 0
recap 1 ok=10
within 30 on 1 '! pgrep -u deploy python'
