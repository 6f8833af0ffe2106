# Packages, from the lab's own repository.
- look: dpkg-query -W -f '${Package} ${Status}\n' hello tree jq libjq1 logrotate; apt-mark showauto | grep jq
  steps:
    - apt: {name: [hello, jq]}
    - apt: {name: libjq1}
    - apt: {name: hello=2.*, state: latest}
    - apt: {name: "hello>=9"}
    - apt: {name: hello=9}
    - apt: {name: nowhere}
    - apt: {name: awk}
    - apt: {name: tree, only_upgrade: true}
    - package: {name: "tre?"}
    - apt: {name: "nowhere*"}
    - apt: {update_cache: true, cache_valid_time: 999999999}
    - apt: {upgrade: true}
    - dpkg_selections: {name: hello, selection: hold}
    - dpkg_selections: {name: nowhere, selection: hold}
    - apt: {name: hello, state: absent, allow_change_held_packages: true}
    - apt: {name: logrotate, policy_rc_d: 101, install_recommends: false}
    - package: {name: [logrotate, jq, nowhere], state: absent}
    - apt: {name: logrotate, state: absent, purge: true}
    - apt: {name: libjq1, state: absent}
    - apt: {autoremove: true}
    - package_facts: {}
    - debconf: {name: locales}
    - debconf: {name: locales, question: locales/default_environment_locale, vtype: select, value: C.UTF-8}
    - debconf: {name: t, question: t/flag, vtype: boolean, value: true}
    - debconf: {name: t, question: t/many, vtype: multiselect, value: [b, a]}
- start: cp /srv/repo/jq_*.deb /tmp/jq.deb
  look: dpkg-query -W jq libjq1
  steps:
    - apt: {deb: /tmp/jq.deb}
- look: head -99 /etc/apt/sources.list.d/*; stat -c '%n %a' /etc/apt/sources.list.d/*
  steps:
    - apt_repository: {repo: "deb [trusted=yes]  copy:/srv/repo ./"}
    - apt_repository: {repo: "deb mirror+file:///srv/mirrors ./", update_cache: false}
    - apt_repository: {repo: "deb mirror+file:///srv/mirrors ./", update_cache: false, state: absent}
    - apt_repository: {repo: "deb [arch=amd64] http://u:p@127.0.0.1/a-b/c stable main", update_cache: false}
    - apt_repository: {repo: "deb-src http://127.0.0.1/x stable main", update_cache: false, filename: x, mode: "0600"}
    - apt_repository: {repo: "deb-src http://127.0.0.1/x stable main", update_cache: false, state: absent}
    - apt_repository: {repo: "deb [arch=amd64] http://u:p@127.0.0.1/a-b/c stable main", state: absent}
    - apt_repository: {repo: nonsense}
- start: apt-get -qy install python3-pip python3-venv
  steps:
    - pip: {name: "setuptools<999,>=1", virtualenv: /opt/venv, virtualenv_command: python3 -m venv}
    - pip: {name: pip, version: "23.0.1", virtualenv: /opt/venv}
    - pip: {name: setuptools, state: absent, virtualenv: /opt/venv}
    - pip: {name: [a, b], version: "1"}
- start: apt-get -qy install libuser
  look: getent passwd lou; getent shadow lou | cut -d':' -f2,8; getent group crew staff
  steps:
    - group: {name: crew, local: true, gid: 3000}
    - user: {name: lou, local: true, groups: crew, expires: 1900000000}
    - user: {name: lou, local: true, groups: staff, comment: Lou}
    - user: {name: lou, local: true, state: absent, remove: true}
