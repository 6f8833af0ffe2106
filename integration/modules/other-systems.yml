# What other distributions do their own way. Short scripts stand in for their tools.
- start: |
    tool() { printf '#!/bin/sh\nprintf '"'%s'"'\n' "$2" > /usr/local/bin/$1; chmod +x /usr/local/bin/$1; }
    tool apk-info 'musl-1.2.5-r0\nca-certificates-bundle-2024-r1\nodd\n'
    tool apk-query '[{"name": "musl", "version": "1.2.5-r0"}, {"name": "ca-certificates-bundle", "version": "2024-r1"}]'
    printf '#!/bin/sh\napk-$1\n' > /usr/local/bin/apk; chmod +x /usr/local/bin/apk
    tool pacman 'Name   : sh\nVersion  : 1:5.2-2\nArchitecture : any\nProvides  : a=1  b\n      c\n\nName : z\nVersion : 1\nArchitecture : any\nProvides : None\n\n'
    tool qlist 'app-shells/bash-5.2-r1\n'; tool qatom 'app-shells bash 5.2 r1\n'
  steps:
    - package_facts: {}
    - package_facts: {manager: [portage, pacman, apk], strategy: all}
    - package_facts: {manager: nonsense}
- module: service_facts
  always: {}
  each_start: rm -f /usr/local/bin/*; tool() { printf '#!/bin/sh\nprintf '"'%s'"'\n' "$2" > /usr/local/bin/$1; chmod +x /usr/local/bin/$1; }
  starts:
    - tool chkconfig 'cron\t0:off\t1:off\t2:on\t3:on\t4:on\t5:on\t6:off\ngone  0:off 1:off 2:on 3:off 4:on 5:on 6:off\n'
    - tool initctl 'tty (1) start/running, process 9\nrc stop/waiting\n'
    - "tool rc-status 'Runlevel: default\\n sshd  [  started  ]\\n idle [ stopped ]\\n'; tool rc-update ' sshd | boot default\\n idle |\\n'"
- start: |
    rm -f /usr/local/bin/*; mkdir -p /etc/sysconfig /etc/conf.d; echo old | tee /etc/HOSTNAME /etc/hostname
    printf 'A=1\nHOSTNAME=old\nB=2' > /etc/sysconfig/network; printf '# note\nhostname="old"\n' > /etc/conf.d/hostname
    printf '#!/bin/sh\necho $1 in $PWD | tee -a /w/log; [ $1 != status ]\n' > /etc/init.d/bare; chmod +x /etc/init.d/bare
  look: cat /etc/HOSTNAME /etc/hostname /etc/sysconfig/network /etc/conf.d/hostname log
  steps:
    - hostname: {name: new, use: sles}
    - hostname: {name: new, use: redhat}
    - hostname: {name: new, use: openrc}
    - hostname: {name: new, use: alpine}
    - sysvinit: {name: bare, state: restarted, sleep: 0, daemonize: true}
# Launchpad's name leads to the twin's own web server.
- start: |
    echo '127.0.0.1 api.launchpad.net' >> /etc/hosts; cp /tmp/authority.pem /usr/local/share/ca-certificates/lab.crt; update-ca-certificates
    printf '#!/bin/sh\nif [ $1 = export ]; then [ -e /w/log ] || echo nothing exported >&2; else echo "$@" >> /w/log; fi\n' > /usr/local/bin/apt-key
    chmod +x /usr/local/bin/apt-key
  look: cat log; tail -v /etc/apt/sources.list.d/*
  steps:
    - apt_repository: {repo: "ppa:ann/tools", codename: jammy, update_cache: false}
    - apt_repository: {repo: "ppa:ann", codename: noble, filename: ann, update_cache: false}
    - apt_repository: {repo: "ppa:nobody/tools", update_cache: false}
    - apt_repository: {repo: "ppa:ann/tools", codename: jammy, state: absent, update_cache: false}
- start: |
    tool() { printf '#!/bin/bash\nprintf "%%s\\n" "$0 $*" | tr " " "\\n" >> /w/log; %s\n' "$2" > /usr/local/sbin/$1; chmod +x /usr/local/sbin/$1; }
    tool adduser 'if [ $1 = -D ]; then useradd "${@: -1}"; else usermod -aG $2 $1; fi'; tool addgroup 'groupadd "$@"'
    tool deluser 'userdel ann'; tool delgroup 'if [ $# = 1 ]; then groupdel $1; else gpasswd -d $1 $2 >/dev/null; fi'
    rm /etc/os-release; printf 'NAME="Alpine Linux"\nID=alpine\nVERSION_ID=3.20.2\n' > /etc/os-release; echo 3.20.2 > /etc/alpine-release
  look: sort log | xargs; getent passwd ann; getent shadow ann; getent group crew staff users ann; ls /home
  steps:
    - group: {name: crew, gid: 3000}
    - group: {name: crew, gid: 3001}
    - group: {name: crew, gid: 50}
    - user: {name: ann, uid: 3100, groups: [crew, staff], comment: Ann B, shell: /bin/sh}
    - user: {name: ann, groups: [users, crew]}
    - user: {name: ann, groups: staff, append: true, password: $1$salt$qJH7.N4xYta3aEG/dfqo/0}
    - user: {name: ann, password_lock: true, comment: Ann C, group: users, shell: /bin/odd}
    - user: {name: ann, password_lock: false, home: /home/ann2, move_home: true, create_home: false}
    - group: {name: crew, state: absent, force: true}
    - user: {name: ann, state: absent, remove: true}
    - group: {name: crew, state: absent}
