# A module sees what a new Python would, whatever the task before it has changed on the host.
printf '[ssh_connection]\npipelining = true\n' >ansible.cfg
mkdir library && cat >library/evaluate.py <<'PYTHON'
import builtins, locale, os, platform, random, socket, sys, tempfile, time
from ansible.module_utils.basic import AnsibleModule

def resolves(name):
    try:
        return socket.gethostbyname(name)
    except OSError:
        return None

module = AnsibleModule({"expression": {}})
module.exit_json(value=eval(module.params["expression"]))
PYTHON
on 1 'mkdir -p /srv/lib/distro /srv/tmp /usr/local/lib/python3.11/dist-packages /etc/other
  printf "import platform\nplatform.node()\ndef id(): return \"one\"\n" >/srv/lib/distro/__init__.py
  cp /usr/bin/python3 /srv/python-a; cp /usr/bin/python3 /srv/python-b; ln -s python-a /srv/python
  python3 -m venv --without-pip /srv/venv
  echo "export CHOICE=one" >/srv/choice
  printf "#!/bin/sh\n. /srv/choice\nexec /usr/bin/python3 \"\$@\"\n" >/srv/wrapper; chmod 755 /srv/wrapper'
cat >change.yml <<'YAML'
- evaluate: {expression: "{{ case.look }}"}
  environment: &environment "{{ case.env | default({}) }}"
  vars: &python {ansible_python_interpreter: "{{ case.python | default('/usr/bin/python3') }}"}
  loop: [1, 2, 3]
  register: before
- raw: "{{ case.change }}"
- evaluate: {expression: "{{ case.look }}"}
  environment: *environment
  vars: *python
  register: after
  failed_when: after.value != case.then or before.results[2].value == case.then
YAML
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  become: true
  vars:
    site: /usr/local/lib/python3.11/dist-packages
  tasks:
    - include_tasks: change.yml
      loop_control: {loop_var: case}
      loop:
        - {python: /srv/python, look: "os.readlink('/proc/self/exe')", change: ln -sf python-b /srv/python, then: /srv/python-b}
        - {python: /srv/wrapper, look: "os.environ['CHOICE']", change: sed -i s/one/two/ /srv/choice, then: two}
        - python: /srv/venv/bin/python
          look: "'/usr/lib/python3/dist-packages' in sys.path"
          change: sed -i s/false/true/ /srv/venv/pyvenv.cfg
          then: true
        - env: {PYTHONPATH: /srv/lib, PYTHONDONTWRITEBYTECODE: 1}
          look: sys.modules['distro'].id()
          change: echo 'id = lambda:"two"' >>/srv/lib/distro/__init__.py
          then: two
        - {env: {PYTHONPATH: /srv/lib}, look: platform.node(), change: hostname localhost, then: localhost}
        - {look: "'/srv/lib' in sys.path", change: "printf '/srv/lib\\n/srv/late\\n' >{{ site }}/own.pth", then: true}
        - {look: "'/srv/late' in sys.path", change: mkdir /srv/late, then: true}
        - {look: "'/srv/lib' in sys.path", change: ": >{{ site }}/own.pth", then: false}
        - {look: "time.strftime('%z')", change: ln -sf /usr/share/zoneinfo/Asia/Tokyo /etc/localtime, then: "+0900"}
        - {env: {TZ: /srv/zone}, look: "time.strftime('%z')", change: cp /usr/share/zoneinfo/Asia/Kolkata /srv/zone, then: "+0530"}
        - {env: {LC_ALL: de_DE.UTF-8}, look: locale.str(0.5), change: localedef -i de_DE -f UTF-8 de_DE.UTF-8, then: "0,5"}
        - {look: resolves('localhost'), change: sed -i s/127.0.0.1/127.0.0.2/ /etc/hosts, then: 127.0.0.2}
        - {env: {TMPDIR: /srv/tmp}, look: tempfile.gettempdir(), change: rmdir /srv/tmp, then: /tmp}
        - look: getattr(builtins, 'motto', None)
          change: echo one >/srv/motto; echo 'import builtins; builtins.motto = open("/srv/motto").read(3)' >>/etc/python3.11/sitecustomize.py
          then: one
        - {look: builtins.motto, change: echo two >/srv/motto, then: two}
        - look: getattr(builtins, 'motto', None)
          change: sed -i '$d' /etc/python3.11/sitecustomize.py; echo 'import builtins; builtins.motto = open("/srv/motto").read(2)' >{{ site }}/own.pth
          then: tw
        - {look: builtins.motto, change: "echo six >/srv/motto", then: si}
    - raw: rm {{ site }}/own.pth

    - name: A variable that is read on import
      evaluate: {expression: "sys.modules['ansible.module_utils.distro']._UNIXCONFDIR"}
      environment: {UNIXCONFDIR: "{{ item }}"}
      loop: [/etc, /etc, /etc/other]
      register: said
      failed_when: said.value != item

    - evaluate: {expression: random.random()}
      loop: [1, 2, 3]
      register: drawn
    - assert: {that: drawn.results | map(attribute='value') | unique | length == 3}
YAML
run 0
