# Where sudo records its commands' output, it gets no result and no fetched file, with a terminal or without.
on 1 'echo tangerine-4711 >/etc/secret; echo "Defaults log_input, log_output, !compress_io" >/etc/sudoers.d/record'
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  become: true
  tasks:
    - {command: cat /etc/secret, register: said, failed_when: said.stdout != 'tangerine-4711'}
    - fetch: {src: /etc/secret, dest: back}
    - {command: echo tangerine-0815, become_user: nobody, no_log: true}
YAML
run 0
on 1 'echo "Defaults requiretty" >/etc/sudoers.d/tty'
rm -r back
run 0
grep -q tangerine-4711 back/h1/etc/secret
on 1 'test -d /var/log/sudo-io/00'
shows 1 'grep -rhoa "tangerine-[a-z0-9]*" /var/log/sudo-io' ''
