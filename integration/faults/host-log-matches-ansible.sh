# Twin hosts have the same lines in their journals, the one after ansible-core and the other after the engine.
printf '[ssh_connection]\npipelining = true\n' >ansible.cfg
mkdir -p files/tree/{sub,empty} files/frag templates
for name in files/{a.txt,tree/one,tree/sub/two,frag/1} templates/t.j2; do echo "$name" >"$name"; done
ln -s one files/tree/lnk
tar -C files -czf files/x.tgz a.txt
playbook <<'YAML'
- hosts: all
  become: true
  tasks:
    - copy: {content: tangerine, dest: /etc/c1, mode: "0644"}
    - copy: {content: tangerine, dest: /etc/c1, mode: "0644"}
    - copy: {content: tangerine2, dest: /etc/c1, backup: yes, validate: "true %s"}
      diff: true
    - copy: {content: tangerine3, dest: /etc/c1}
      check_mode: true
    - copy: {content: tangerine3, dest: /etc/c1, force: no}
    - copy: {src: a.txt, dest: /etc/, owner: root, mode: preserve}
    - copy: {src: a.txt, dest: /etc, owner: root, follow: yes, force: yes, decrypt: yes}
    - copy: {src: tree, dest: /srv/t, directory_mode: "0750", local_follow: false, mode: "0600"}
    - copy: {src: tree, dest: /srv/t, local_follow: false}
    - copy: {src: /etc/c1, dest: /etc/c2, remote_src: true}
    - template: {src: t.j2, dest: /etc/t, mode: 0644, trim_blocks: yes}
    - template: {src: t.j2, dest: /etc/t, mode: 0644}
    - assemble: {src: frag, dest: /etc/asm, remote_src: false, delimiter: x, mode: "0600"}
    - assemble: {src: frag, dest: /etc/asm, remote_src: false, delimiter: x, mode: "0600"}
    - assemble: {src: /srv/t/tree/sub, dest: /etc/asm2}
    - fetch: {src: /etc/t, dest: fetched}
    - fetch: {src: /etc/t, dest: fetched}
    - fetch: {src: /etc/passwd, dest: fetched}
      become: false
    - fetch: {src: /etc/passwd, dest: fetched}
      become: false
    - unarchive: {src: x.tgz, dest: /srv, creates: /srv/a.txt}
    - unarchive: {src: x.tgz, dest: /srv, creates: /srv/a.txt}
    - unarchive: {src: x.tgz, dest: /srv, copy: yes}
    - copy: {src: x.tgz, dest: /srv/x.tgz}
    - unarchive: {src: /srv/x.tgz, dest: /srv, remote_src: yes}
    - package: {name: hello}
    - ansible.builtin.apt: {name: [hello], state: present, update-cache: no}
    - service: {name: cron, state: started, sleep: 1}
    - ansible.builtin.systemd: {name: cron, state: started}
    - systemd_service: {name: cron}
    - sysvinit: {name: cron, state: started}
    - command: echo https://me:pw@example.org/ ü
    - shell: "echo a\necho b\n"
    - command: {argv: [sh, -c, cat, "it's"], stdin: hi}
    - command: {cmd: "true", chdir: /tmp}
    - command: "true"
      async: 10
      poll: 1
    - ping:
    - ansible.builtin.file: {dest: /etc/f, state: touch}
    - stat: {path: /etc/f}
    - slurp: {path: /etc/f}
    - find: {paths: /etc/apt}
    - lineinfile: {path: /etc/f, line: x}
    - blockinfile: {path: /etc/f, block: x}
    - replace: {path: /etc/f, regexp: x}
    - tempfile:
    - user: {name: u1, password: "$6$abc", update_password: always}
    - group: {name: g1}
    - getent: {database: passwd, key: root}
    - cron: {name: j, job: "true"}
    - known_hosts: {name: x, state: absent}
    - debconf: {name: hello, question: a/b, value: sec, vtype: password}
    - dpkg_selections: {name: hello, selection: hold}
    - apt_repository: {repo: "deb copy:/srv/x ./", update_cache: false}
    - deb822_repository: {name: x, uris: "copy:/srv/x", suites: "./", enabled: false}
      ignore_errors: true
    - package_facts:
    - service_facts:
    - setup: {gather_subset: min}
    - wait_for: {path: /etc/f}
    - uri: {url: "http://127.0.0.1:9/", password: sesame, user: x, body: {a: sesame}, body_format: json}
      ignore_errors: true
    - uri: {url: "http://127.0.0.1:9/", src: a.txt, method: POST}
      ignore_errors: true
    - get_url: {url: "http://127.0.0.1:9/", dest: /tmp/x}
      ignore_errors: true
    - git: {repo: /nowhere, dest: /tmp/g}
      ignore_errors: true
    - pip: {name: x, executable: /nowhere}
      ignore_errors: true
    - wait_for_connection:
- hosts: all
  gather_facts: false
  become: true
  tasks:
    - meta: clear_facts
    - package: {name: hello}
    - service: {name: cron, state: started}
YAML
run 0 --limit h2
# shellcheck disable=SC2034  # `run` starts this
program=("$core/ansible-playbook")
run 0 --limit h1

# What differs by design is the wrapper of async tasks and the names of temporary files.
for k in 1 2; do
  on $k 'journalctl --sync; journalctl -q -o json' | /usr/bin/python3 -c 'import json, sys
for entry in map(json.loads, sys.stdin):
    if entry.get("SYSLOG_IDENTIFIER", "").startswith("ansible-"):
        print([entry.get(key) for key in "SYSLOG_IDENTIFIER SYSLOG_FACILITY SYSLOG_PID PRIORITY _TRANSPORT _UID MESSAGE".split()])' |
    sed -E '/async_wrapper/d; s|src=[^ ]*/ansible-tmp-[^ /]*/|src=|; s/basename=\.[a-z0-9_]{8}/basename=content/; s/jid=[^ ]*//; s/ on h[12] / /' |
    uniq >"journal$k"
done
(($(wc -l <journal1) > 80))
diff journal1 journal2
