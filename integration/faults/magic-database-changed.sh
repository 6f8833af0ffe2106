# `stat` knows the patterns that a task has just given to `file`.
on 1 'echo TINE1 >/srv/one; echo TINE2 >/srv/two; echo "#!/bin/sh" >/srv/script'
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  become: true
  tasks:
    - {stat: {path: /srv/one}, register: it, failed_when: it.stat.mimetype != 'text/plain'}
    - raw: printf '0 string TINE1 One\n!:mime text/x-one\n' >>/etc/magic
    - {stat: {path: /srv/one}, register: it, failed_when: it.stat.mimetype != 'text/x-one'}
    - raw: pkill -x file; true
    - {stat: {path: /srv/one}, register: it, failed_when: it.stat.mimetype != 'text/x-one'}
    - {stat: {path: /srv/script}, register: it, failed_when: it.stat.mimetype != 'text/x-shellscript'}
    - raw: cd /srv && printf '0 string TINE2 Two\n!:mime text/x-two\n' >own && file -C -m own && mv own.mgc /usr/lib/file/magic.mgc
    - {stat: {path: /srv/two}, register: it, failed_when: it.stat.mimetype != 'text/x-two'}
    - raw: printf '0 string TINE2 Home\n!:mime text/x-home\n' >/srv/.magic
    - {stat: {path: /srv/two}, environment: {HOME: /srv}, register: it, failed_when: it.stat.mimetype != 'text/x-home'}
    - {stat: {path: /srv/two}, register: it, failed_when: it.stat.mimetype != 'text/x-two'}
YAML
run 0
