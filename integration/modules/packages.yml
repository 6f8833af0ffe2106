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
# Answers that are read from debconf's files, and those that only debconf-show can give.
- start: |
    printf 'Template: u/words\nType: select\nDefault: a\nDefault-en: b\nDescription: x\n' > words; debconf-loadtemplate u words
    printf 'v v/key password hunter2\nv v/empty string \nv v/lines string a\\nb: c\nv,w v/odd:name string é\nw v/key password hunter2\n' | debconf-set-selections
  look: "true"
  steps:
    - debconf: {name: debconf tzdata openssh-server}
    - debconf: {name: u}
    - debconf: {name: v}
    - debconf: {name: w, question: v/empty, vtype: string, value: ""}
    - debconf: {name: nowhere}
    - shell: sed -i 's|/var/cache/debconf/config.dat|/w/config.dat|' /etc/debconf.conf
    - debconf: {name: locales}
    - shell: sed -i 's|/w/config.dat|/var/cache/debconf/config.dat|' /etc/debconf.conf
# The origins and sections of packages: from a repository with suites, from a flat one, and from one whose lists have an escaped name.
- start: |
    offer() {
      mkdir -p "$1/$2"; dpkg -s "$3" | grep -E '^(Package|Version|Section|Architecture|Multi-Arch|Installed-Size|(Pre-)?Depends|Conflicts|Breaks|Replaces):' |
        sed 's|^Section: |&universe/|' > "$1/$2/Packages"
      printf 'Origin: %s\nComponents: main\nArchitectures: %s\nSHA256:\n %s %s %s\n' "$4" "$(dpkg --print-architecture)" \
        "$(sha256sum < "$1/$2/Packages" | cut -d' ' -f1)" "$(stat -c %s "$1/$2/Packages")" "$2${2:+/}Packages" > "$1/Release"
    }
    offer suites/dists/stable "main/binary-$(dpkg --print-architecture)" sed 'The Makers'; offer flat "" grep Flat; offer with_bar "" gzip Bar
    printf 'deb [trusted=yes] copy:/w/suites stable main\ndeb [trusted=yes] copy:/w/flat ./\n' > /etc/apt/sources.list.d/origins.list; apt-get update
  look: "true"
  steps:
    - package_facts: {}
    - shell: echo 'deb [trusted=yes] copy:/w/with_bar ./' | tee /etc/apt/sources.list.d/origins-bar.list; apt-get update >/dev/null 2>&1
    - package_facts: {}
    - shell: rm -f /etc/apt/sources.list.d/origins*; apt-get update >/dev/null 2>&1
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
