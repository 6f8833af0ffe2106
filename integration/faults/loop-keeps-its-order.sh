# A loop's items run once each and in order, also where one replaces the runner, falls back to Python or gives facts.
mkdir library
cat >library/count.py <<'PY'
from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"so_far": {"type": "int"}})
module.exit_json(ansible_facts={"counted": module.params["so_far"] + 1})
PY
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  become: true
  tasks:
    - {shell: "groupadd {{ item }}; echo {{ item }} >>/var/tmp/log", loop: [a, b, c, d, e]}
    - lineinfile: {path: "{{ item.path }}", line: "{{ item.line }}"}
      loop: [{path: /var/tmp/log, line: f}, {path: /var/tmp/link, line: g}, {path: /var/tmp/log, line: h}]
    - {count: {so_far: "{{ counted | default(0) }}"}, loop: [1, 2, 3, 4, 5]}
    - assert: {that: ansible_facts.counted == 5}
YAML
# The native module leaves a link to a name that is not UTF-8 to ansible-core's.
on 1 'cd /var/tmp; odd=$(printf "\377"); touch "$odd"; ln -s "$odd" link'
run 0 -vvv
grep -aq "Using ansible-core's own lineinfile" last
shows 1 'journalctl --sync; journalctl -q | sed -n "s/.*Invoked with.* line=\(.\) .*/\1/p" | xargs' 'f g h'
shows 1 'head -5 /var/tmp/log | xargs' 'a b c d e'
