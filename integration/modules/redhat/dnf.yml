# dnf, from the repositories that tools/as-redhat makes. The look also shows which packages dnf takes for the user's choice.
- start: |
    setsid -f python3 -m http.server --directory /srv/rpms --bind 127.0.0.1 8099
    until ss -Htln sport 8099 | grep .; do sleep 0.2; done
  look: |
    rpm -qa | sort
    python3 -c "import sqlite3; print(sorted(sqlite3.connect('/var/lib/dnf/history.sqlite').execute('select name, action, reason from trans_item natural join rpm')))"
  steps:
    - dnf: {name: [alpha-1, "old,stuck-1", "epochal-2:1.5"], exclude: new}
    - package: {name: [beta, gamma, python3.9-dotted, native, a-name-that-is-much-too-long-for-one-line-of-the-table-that-dnf-prints], install_weak_deps: false}
    - yum: {name: [alpha, alpha.noarch, alpha-1-1.noarch, alpha-1, letter], update_cache: true}
    - dnf: {name: [shadow, nowhere, alpha-2], state: absent}
    - dnf: {name: [nowhere, weak, omega], exclude: "om*"}
    - dnf: {name: [nowhere, broken, reader], skip_broken: true}
    - dnf: {name: broken}
    - dnf: {name: "*", state: latest, security: true}
    - dnf: {name: [beta, weak], update_only: true, state: latest}
    - dnf: {name: [alpha, old, stuck, shadow], state: latest, nobest: true}
    - dnf: {name: [alpha-1, "epochal-2:1.5"]}
    - dnf: {name: alpha-1, allow_downgrade: true}
    - dnf: {name: "*", state: latest, nobest: true, exclude: "alph*", disablerepo: extra}
    - dnf: {name: gamma, state: absent}
    - dnf: {name: ["alph*", "nowh*", "python3.9*"], state: removed}
    - dnf: {name: [beta, "wea*"], state: latest}
    - dnf: {name: [beta, reader], state: absent, autoremove: true}
    - dnf: {name: [delta, alpha], enablerepo: extra, use_backend: dnf4}
    - dnf: {name: [/srv/rpms/loose/epsilon-1.rpm, /srv/rpms/base/alpha-1.rpm], disable_gpg_check: true}
    - dnf: {name: "http://127.0.0.1:8099/base/gamma-1.rpm"}
    - dnf: {name: rival, allowerasing: true}
    - dnf: {autoremove: true}
    - dnf: {name: [refuses, grumbles]}
    - dnf: {update_cache: true}
