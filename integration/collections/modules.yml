# Modules of the collections that most code bases use. The format is that of ../modules/twins.py.
- start: apt-get install -qy python3-cryptography tzdata; mkdir tree; echo one > tree/a; echo two > tree/b
  look: cat /etc/sysctl.d/t.conf /etc/fstab /home/deploy/.ssh/authorized_keys t.ini /etc/timezone; grep /w/ /proc/mounts; getfacl -cp tree
  steps:
    - ansible.posix.sysctl: {name: net.ipv4.ip_forward, value: "1", sysctl_file: /etc/sysctl.d/t.conf}
    - ansible.posix.mount: {path: /w/memory, src: tmpfs, fstype: tmpfs, opts: size=1m, state: mounted}
    - ansible.posix.mount: {path: /w/memory, state: absent}
    - authorized_key: {user: deploy, key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl one}
    - ansible.posix.acl: {path: /w/tree, entity: deploy, etype: user, permissions: rw, state: present}
    - ini_file: {path: /w/t.ini, section: web, option: port, value: "80", mode: "640"}
    - community.general.ini_file: {path: /w/t.ini, section: web, option: port, values: [a, b], nonsense: 1}
    - community.general.timezone: {name: Europe/Oslo}
- start: mkdir tree; echo one > tree/a; echo two > tree/b; touch -d 2020-01-01 tree/* tree
  look: update-alternatives --query t; locale -a; tar tf t.tgz | sort; ls -l copy | cut -c1-30; test -f t.crt && openssl x509 -noout -subject -in t.crt
  steps:
    - community.general.alternatives: {name: t, path: /bin/true, link: /usr/local/bin/t}
    - community.general.locale_gen: {name: de_DE.UTF-8}
    - community.general.archive: {path: /w/tree, dest: /w/t.tgz}
    - ansible.posix.synchronize: {src: /usr/share/common-licenses/, dest: /w/copy}
    - community.crypto.openssl_privatekey: {path: /w/t.key, type: Ed25519}
    - community.crypto.x509_certificate: {path: /w/t.crt, privatekey_path: /w/t.key, provider: selfsigned}
- start: apt-get install -qy postgresql python3-psycopg2; pg_ctlcluster 15 main start
  look: cd /; sudo -u postgres psql -Atc 'select datname, rolname from pg_database join pg_roles r on datdba = r.oid order by 1'
  become_user: postgres
  steps:
    - community.postgresql.postgresql_user: {name: shop, password: secret words}
    - community.postgresql.postgresql_db: {name: shop, owner: shop}
    - community.postgresql.postgresql_db: {name: shop, state: absent}
