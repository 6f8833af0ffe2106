# On a stock host one Python serves all tasks: its forks share a hash seed. A module can still start another Python.
mkdir library && cat >library/seed.py <<'PYTHON'
from ansible.module_utils.basic import AnsibleModule
AnsibleModule({}).exit_json(seed=str(hash("seed")))
PYTHON
cat >library/moves.py <<'PYTHON'
import sys
from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common import respawn
module = AnsibleModule({})
if not respawn.has_respawned():
    respawn.respawn_module(respawn.probe_interpreters_for_module(["/usr/bin/python3.11"], "ansible.module_utils.basic"))
module.exit_json(python=sys.executable)
PYTHON
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - {seed: {}, register: first}
    - {moves: {}, register: moved}
    - {command: touch /tmp/other, environment: {OWN: process}}
    - {seed: {}, register: last}
    - assert: {that: [first.seed == last.seed, moved.python == '/usr/bin/python3.11']}
YAML
run 0
shows 1 'find /tmp -user deploy' /tmp/other
