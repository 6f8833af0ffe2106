# `tine check` reboots under no name, although each task leaves check mode. `tine apply` shows that each would.
mkdir -p action_plugins collections/ansible_collections/acme/kit/meta
echo 'plugin_routing: {action: {restart: {redirect: ansible.builtin.reboot}}, modules: {restart: {redirect: ansible.builtin.reboot}}}' \
  >collections/ansible_collections/acme/kit/meta/runtime.yml
cat >action_plugins/heir.py <<'PY'
from ansible.plugins.action.reboot import ActionModule as Reboot
class ActionModule(Reboot):
    pass
PY
cat >action_plugins/stubborn.py <<'PY'
from ansible.plugins.action.reboot import ActionModule as Reboot
class ActionModule(Reboot):
    def run(self, tmp=None, task_vars=None):
        self._task.check_mode = False
        return super().run(tmp, task_vars)
PY
cat >action_plugins/caller.py <<'PY'
from ansible.plugins.action import ActionBase
class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return self._shared_loader_obj.action_loader.get(
            "ansible.builtin.reboot", task=self._task.copy(), connection=self._connection, play_context=self._play_context,
            loader=self._loader, templar=self._templar, shared_loader_obj=self._shared_loader_obj,
        ).run(task_vars=task_vars)
PY
echo '- {action: "{{ item }}", args: {reboot_command: "/usr/bin/touch /var/tmp/rebooted-{{ item }}", reboot_timeout: 1}}' >included.yml
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  become: true
  check_mode: false
  ignore_errors: true
  vars: {step: reboot}
  tasks:
    - ansible.legacy.reboot: {reboot_command: /usr/bin/touch /var/tmp/rebooted-legacy, reboot_timeout: 1}
    - acme.kit.restart: {reboot_command: /usr/bin/touch /var/tmp/rebooted-redirected, reboot_timeout: 1}
    - include_tasks: included.yml
      loop: [reboot, ansible.builtin.reboot, acme.kit.restart, heir, stubborn, caller]
    - {command: touch /var/tmp/ran, notify: restart}
  handlers:
    - {name: restart, action: "{{ step }}", args: {reboot_command: /usr/bin/touch /var/tmp/rebooted-handler, reboot_timeout: 1}}
YAML
verb check
run 0
shows 1 'ls /var/tmp | grep -e ^rebooted -e ^ran' ran

verb apply
run 0
shows 1 'ls /var/tmp | grep -c ^rebooted' 9
