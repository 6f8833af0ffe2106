# dnf5, from the repositories that tools/as-redhat makes. The look also shows why dnf5 has each package, and its groups.
- start: |
    setsid -f python3 -m http.server --directory /srv/rpms --bind 127.0.0.1 8099
    until ss -Htln sport 8099 | grep .; do sleep 0.2; done
    printf '[gone]\nname=gone\nbaseurl=file:///nowhere\nenabled=0\n' > /etc/yum.repos.d/gone.repo
  look: &look |
    dnf5 repoquery --installed --queryformat '%{full_nevra} %{reason}\n'; dnf5 -q group list --installed; find . -name '*.rpm' | sort
  steps:
    - dnf5: {name: [alpha-1, "old,stuck-1", "epochal-2:1.5"], exclude: new}
    - package: {name: [beta, gamma, python3.9-dotted, native, a-name-that-is-much-too-long-for-one-line-of-the-table-that-dnf-prints], install_weak_deps: false}
    - yum: {name: [alpha, alpha.noarch, alpha-1-1.noarch, alpha-1, letter], update_cache: true}
    - dnf: {name: [shadow, nowhere, alpha-2], state: absent}
    - dnf5: {list: installed}
    - dnf5: {list: updates}
    - dnf5: {list: alpha, enablerepo: EXTRA}
    - dnf5: {list: repos, disablerepo: base, enablerepo: extra}
    - dnf5: {name: [nowhere, weak, omega], exclude: "om*"}
    - dnf5: {name: [broken, reader], skip_broken: true}
    - dnf5: {name: [broken, nowhere]}
    - dnf5: {name: alpha, state: absent}
    - dnf5: {name: [alpha, weak], state: latest, download_only: true, download_dir: /w/kept}
    - dnf5: {name: "*", state: latest, bugfix: true}
    - dnf5: {name: [alpha, epochal, nowhere], state: latest, security: true}
    - dnf5: {name: [beta, weak], update_only: true, state: latest}
    - dnf5: {name: [alpha, old, stuck, shadow], state: latest, nobest: true}
    - dnf5: {name: [alpha-1, "epochal-2:1.5", /srv/rpms/base/alpha-1.rpm]}
    - dnf5: {name: alpha-1, allow_downgrade: true}
    - dnf5: {name: "*", state: latest, best: false, exclude: "alph*", disablerepo: [extra, nowhere]}
    - dnf5: {name: ["alph*", "nowh*", "python3.9*"], state: removed, allowerasing: true}
    - dnf5: {name: [beta, "wea*"], state: latest}
    - dnf5: {name: ["@Greek Letters", /usr/bin/hammer, "alpha < 2"]}
    - dnf5: {name: ["@letters", /usr/bin/hammer], state: latest}
    - dnf5: {name: ["@letters", /usr/bin/hammer, reader], state: absent, autoremove: true}
    - dnf5: {name: [gamma, reader]}
    - dnf5: {name: letter, state: absent, allowerasing: true}
    - dnf5: {name: [delta, alpha], disablerepo: "*", enablerepo: extra}
    - dnf5: {name: /srv/rpms/loose/epsilon-1.rpm}
    - dnf5: {name: [/srv/rpms/loose/epsilon-1.rpm, "http://127.0.0.1:8099/base/gamma-1.rpm"], disable_gpg_check: true}
    - dnf5: {name: rival, allowerasing: true, disable_plugin: actions}
    - dnf5: {name: rival, enable_plugin: nowhere}
    - dnf5: {autoremove: true}
    - dnf5: {name: [refuses, grumbles]}
    - dnf5: {name: toolbox, enablerepo: gone}
    - dnf5: {update_cache: true}
- async: true
  look: *look
  steps:
    - dnf5: {name: toolbox}
- look: rpm -qa | grep -v pubkey | sort; ls opt
  steps:
    - dnf5: {name: beta, installroot: /w, releasever: 44}
    - dnf5: {name: beta, installroot: /w, releasever: 44, state: absent}
- look: rpm -q gpg-pubkey | sort
  steps:
    - rpm_key: {key: /srv/rpms/extra.key, state: absent}
    - rpm_key: {key: /srv/rpms/extra.key}
