# One play moves between the login user, root and another user, whose account can be removed right afterwards.
on 1 'useradd -m app; install -m 666 /dev/null /srv/users'
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - shell: echo $(id -un) $HOME >>/srv/users
    - {shell: echo $(id -un) $HOME >>/srv/users, become: true}
    - {shell: echo $(id -un) $PWD >>/srv/users, become: true, become_user: app, become_flags: -i}
    - {raw: id -un >>/srv/users, become: true, become_user: app}
    - {shell: echo $(id -un) $HOME >>/srv/users, become: true, become_user: app}
    - {command: userdel app, become: true}
YAML
run 0
shows 1 'xargs </srv/users' 'deploy /home/deploy root /root app /home/app app app /home/app'
