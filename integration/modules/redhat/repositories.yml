# yum_repository and rpm_key.
- start: |
    printf '# gone\n[z]\nName: z\nbaseurl=a\n  b\n\n  c\nempty=\n\n[a]\nx = 1 ; stays\n' > kept.repo
    printf '[a]\nx=1\n[DEFAULT]\nx=0\nenabled=1\n' > shared.repo
    echo 'no section' > malformed.repo
  look: ls -l --time-style=+; cat *.repo
  steps:
    - yum_repository: {name: a, file: kept, reposdir: /w, description: A, baseurl: ["file:///a", "file:///b"], gpgkey: k, gpgcheck: true, enabled: false, excludepkgs: [b, "c*"], priority: 3}
    - yum_repository: {name: b, reposdir: /w, description: "B é", metalink: m, username: u, password: hunter2, validate_certs: false, ip_resolve: 4, mode: "0600"}
    - yum_repository: {name: a, file: kept, reposdir: /w, state: absent, owner: deploy}
    - yum_repository: {name: b, reposdir: /w, state: absent}
    - yum_repository: {name: b, file: shared, reposdir: /w, description: B, baseurl: b, enabled: true}
    - yum_repository: {name: a, file: shared, reposdir: /w, state: absent}
    - yum_repository: {name: malformed, reposdir: /w, state: absent}
    - yum_repository: {name: b, reposdir: /nowhere, state: absent}
- start: |
    setsid -f python3 -m http.server --directory /srv/rpms --bind 127.0.0.1 8098
    until ss -Htln sport 8098 | grep .; do sleep 0.2; done
    { echo Two keys; cat /srv/rpms/extra.key /srv/rpms/base.key; } > both.key
    gpg --with-colons --show-keys /srv/rpms/extra.key | awk -F: '/^fpr/ {print "[key]\nfingerprint=" $10}' > extra.fact
  look: rpm -q gpg-pubkey | sort
  steps:
    - rpm_key: {key: "http://127.0.0.1:8098/extra.key"}
    - rpm_key: {key: "0xdeadbeef"}
    - rpm_key: {key: /w/nowhere}
    - rpm_key: {key: /srv/rpms/extra.key, state: absent}
    - setup: {gather_subset: ["!all", "!min", local], fact_path: /w}
    - rpm_key: {key: /w/both.key, fingerprint: "{{ ansible_local.extra.key.fingerprint | lower }}"}
    - rpm_key: {key: "0x{{ ansible_local.extra.key.fingerprint[-8:] | lower }}", state: absent}
- since: "2.17"
  start: rpm --import /srv/rpms/extra.key
  look: rpm -q gpg-pubkey | sort
  steps:
    - rpm_key: {key: "{{ ansible_local.extra.key.fingerprint }}", state: absent}
