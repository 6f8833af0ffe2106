# File and command tasks run on a host that has nothing but BusyBox: no other shell or tool, and not even a C library.
export TINE_PYTHON=/bin/false
on 1 'apt-get install -qq busybox-static >/dev/null
  mkdir -p /srv/box/{bin,dev,etc,proc,root,srv,tmp}; cp /bin/busybox /srv/box/bin; cp /etc/{passwd,group} /srv/box/etc
  chroot /srv/box /bin/busybox --install -s /bin
  usermod -s /bin/sh root
  mount --rbind /dev /srv/box/dev; mount --rbind /proc /srv/box/proc'
sshd_config 1 'ChrootDirectory /srv/box'
vars 'ansible_user: root'
echo '{{ ansible_facts.hostname }} {{ ansible_facts.system }}' >facts.j2
printf '#!/bin/sh\necho "script $1" >>/srv/app/all\n' >note
playbook <<'YAML'
- hosts: h1
  tasks:
    - file: {path: /srv/app/parts, state: directory, owner: deploy, mode: "u=rwx,go=rx"}
    - template: {src: facts.j2, dest: /srv/app/parts/1}
    - copy: {content: "a=1\n", dest: /srv/app/parts/2, validate: grep -q = %s}
    - lineinfile: {path: /srv/app/parts/3, line: line, create: true}
    - blockinfile: {path: /srv/app/parts/3, block: block, marker: "{mark}"}
    - replace: {path: /srv/app/parts/2, regexp: "1", replace: "2"}
    - assemble: {src: /srv/app/parts, dest: /srv/app/all}
    - {find: {paths: /srv/app/parts}, register: found}
    - {stat: {path: /srv/app/parts}, register: folder}
    - shell: echo {{ found.matched }} {{ folder.stat.pw_name }} >>/srv/app/all
    - script: note ran
    - command: test ! -e /lib
    - fetch: {src: /srv/app/all, dest: back, flat: true}
YAML
run 0
[[ $(xargs <back) == 'h1 Linux a=2 line BEGIN block END 3 deploy script ran' ]]
run 0 --check --diff
