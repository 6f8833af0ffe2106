# dnf with groups, paths and comparisons, with its other ways of working, and with faults.
- since: "2.16"
  look: |
    rpm -qa | sort; find . -name '*.rpm' | sort
    python3 -c "import sqlite3; print(sorted(sqlite3.connect('/var/lib/dnf/history.sqlite').execute('select groupid, action from trans_item natural join comps_group')))"
  steps:
    - dnf: {name: ["alpha < 2", "epochal = 2:1.5", /usr/bin/hammer, stuck-1, native.x86_64]}
    - dnf: {name: [native.i686, "letter >= 3", "alpha <= 1-1"], enablerepo: nowhere}
    - dnf: {list: installed}
    - dnf: {list: updates}
    - dnf: {list: alpha, enablerepo: extra}
    - dnf: {list: letter}
    - dnf: {list: repos, enablerepo: "ex*"}
    - dnf: {name: [alpha, "@letters"], state: latest, download_only: true, download_dir: /w/kept}
    - dnf: {name: ["@Greek Letters", "alpha > 1", "nowhere > 1", /usr/bin/nowhere]}
    - dnf: {name: ["@Greek Letters", "alpha > 1"]}
    - dnf: {name: ["@letters", /usr/bin/hammer], state: latest}
    - dnf: {name: ["@letters", /usr/bin/hammer, "epochal < 2:1.10", "alpha < 2"], state: absent}
    - dnf: {name: "@nowhere"}
    - dnf: {name: [stuck, shadow], state: latest}
    - dnf: {name: /srv/rpms/loose/epsilon-1.rpm}
    - dnf: {name: /srv/rpms/loose/epsilon-1.rpm, state: absent}
    - dnf: {name: alpha beta}
- start: printf '[gone]\nname=gone\nbaseurl=file:///nowhere\nenabled=0\n' > /etc/yum.repos.d/gone.repo
  look: rpm -qa | sort
  steps:
    - dnf: {name: old, enablerepo: gone}
- since: "2.19"
  async: true
  look: rpm -qa | sort
  steps:
    - dnf: {name: toolbox, state: latest, best: false, use_backend: dnf4}
- since: "2.18"
  look: rpm -qa | sort; [ ! -d var/lib/rpm ] || rpm --root /w -qa | sort; ls opt
  steps:
    - dnf: {name: beta, installroot: /w, releasever: 9, disable_gpg_check: true}
    - dnf: {list: installed, installroot: /w, releasever: 9}
    - dnf: {name: alpha, installroot: /w, releasever: 9, state: absent}
