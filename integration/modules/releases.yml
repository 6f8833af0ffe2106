# What has changed between releases of ansible-core. Run it with each `--release`.
- start: printf 'a=1\r\né=1\fb\rc\n' > f; printf 'caf\351=1\n' > latin; echo x > plain
  steps:
    - blockinfile: {path: /w/f, block: x, insertafter: '^\w=1\f'}
    - lineinfile: {path: /w/f, regexp: '^\w=1\f', line: e=2}
    - replace: {path: /w/f, regexp: 1$, replace: "2"}
    - find: {paths: /w, patterns: latin, contains: caf}
    - file: {path: /w/plain/below, state: absent}
    - file: {path: /w/plain, mode: "u=rwx,g=u,o=X"}
    - file: {path: null}
    - stat: {path: /w/plain, get_attributes: false}
    - command: {cmd: "false"}
    - command: {argv: [nowhere, --password=x]}
    - getent: {database: passwd, key: root, split: ""}
    - assemble: {src: /w, regexp: plain, dest: /w/whole}
- start: |
    mkdir -p from/deep shared to/skel; echo a > from/deep/a; chmod 700 from/deep/a; echo b > old; ln -s /w/old link
    chgrp deploy shared; chmod g+s shared; setfacl -m u:deploy:rw old
  look: find . -printf '%p %y %m %u %g %n\n' | sort; getfacl old
  steps:
    - copy: {src: /w/from, dest: /w/to, remote_src: true, directory_mode: "0750"}
    - copy: {content: x, dest: /w/shared/new}
    - copy: {src: /w/from/deep/a, dest: /w/old, remote_src: true}
    - copy: {src: /etc/apt/apt.conf.d, dest: /w/to, directory_mode: "0711", force: false}
    - file: {src: /w/link, dest: /w/hard, state: hard}
- look: getent passwd ann; getent shadow ann; ls -d /nonexistent /var/empty; ls -A /home/ann/.ssh
  steps:
    - user: {name: ann, append: true}
    - user: {name: ann, group: users, groups: [users, staff]}
    - user: {name: ann, comment: Ann}
    - shell: {cmd: mkdir -p /home/ann/.ssh; ln -sfn nowhere /home/ann/.ssh/id_ed25519.pub}
    - user: {name: ann, generate_ssh_key: true, ssh_key_type: ed25519}
    - user: {name: ann, home: /nonexistent}
    - user: {name: ann, state: absent}
- start: |
    export GIT_AUTHOR_DATE=2020-01-01T00:00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00:00Z
    git config --global user.name t; git config --global user.email t@example.org; git config --global protocol.file.allow always
    git init -qb main inner; git -C inner commit -q --allow-empty -m one
    git init -qb main outer; git -C outer submodule add /w/inner part; git -C outer commit -qm one
    git clone -q --recursive file:///w/outer tracking; git -C inner commit -q --allow-empty -m two
    git clone -q file:///w/inner ahead; git -C ahead commit -q --allow-empty -m mine
  look: git -C ahead log --oneline; git -C tracking/part log --oneline
  steps:
    - git: {repo: /w/inner, dest: /w/ahead, version: main}
    - git: {repo: /w/inner, dest: /w/ahead, version: main, force: true}
    - git: {repo: /w/inner, clone: false, version: nowhere}
    - git: {repo: /w/outer, dest: /w/tracking, track_submodules: true}
- start: |
    mkdir -p p/DEBIAN; printf 'Package: wishful\nVersion: 1\nArchitecture: all\nMaintainer: t\nDescription: t\nDepends: hello\nRecommends: tree\n' > p/DEBIAN/control
    SOURCE_DATE_EPOCH=1 dpkg-deb -b p wishful.deb
  look: dpkg-query -W wishful hello tree; apt-mark showauto hello tree; ls -d /var/lib/apt/lists
  steps:
    - apt: {name: "jq>=999"}
    - apt: {deb: /w/wishful.deb, install_recommends: true}
    - apt: {clean: true}
    - shell: {cmd: rm -r /var/lib/apt/lists}
    - apt: {name: hello}
- start: apt-get update; apt-get -qy install python3-debian
  look: tail -v -n 20 /etc/apt/sources.list.d/*
  steps:
    - deb822_repository: {uris: "http://127.0.0.1/x", name: My_Repo v1.0, suites: stable, components: main, enabled: false}
    - deb822_repository: {name: My_Repo v1.0, state: absent}
    - apt_repository: {repo: "deb http://127.0.0.1/x stable", update_cache: false}
    - apt_repository: {repo: "deb  http://127.0.0.1/y  ./", update_cache: false}
    - apt_repository: {repo: "deb http://127.0.0.1/y ./", update_cache: false}
- start: apt-get -qy install python3-pip python3-venv
  look: ls venv
  steps:
    - pip: {name: [], virtualenv: /w/venv, virtualenv_command: python3 -m venv --without-pip --system-site-packages}
    - pip: {name: [], virtualenv: /w/./full, virtualenv_command: python3 -m venv}
- steps:
    - get_url: {url: "http://127.0.0.1:9/", dest: /w/f}
    - uri: {url: "http://127.0.0.1:8000/echo", method: POST, body_format: form-multipart, body: {a: {filename: x/y.txt, content: z}}}
    - uri: {url: "http://127.0.0.1:8000/echo", force: true}
- module: setup
  always: {gather_subset: [["!all", "!min", distribution, pkg_mgr]]}
  each_start: rm -f /etc/*-release /etc/debian_version /usr/lib/os-release; touch /usr/bin/yum; cd /etc
  starts:
    - printf 'NAME="CentOS Linux"\nVERSION="7 (Core)"\nID="centos"\nVERSION_ID="7"\nCPE_NAME="cpe:/o:centos:centos:7"\n' > os-release; echo 'CentOS Linux release 7.9.2009 (Core)' | tee centos-release > redhat-release
    - printf 'NAME="UOS Server 20"\nID="uos"\nVERSION_ID="20"\nVERSION_CODENAME=kongzi\nPLATFORM_ID="platform:uel20"\n' > os-release
    - printf 'NAME="Univention Corporate Server"\nID=ucs\nVERSION_ID="5"\n' > os-release
