# A script's arguments and environment are in no file or log, under become too. It has its terminal, and leaves nothing.
printf '#!/bin/sh\nhold\ntest -t 1 && on=terminal\necho "$(id -un) ${on:-pipe} ${#1} ${#TOKEN}" >>/var/tmp/said\nexit "$2"\n' >say
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  environment: {TOKEN: "tangerine-4711!\n'$x"}
  tasks:
    - {script: say tangerine-0815 0, become: true, become_user: "{{ who | default('root') }}"}
    - {script: "say {{ 'x' * 100000 }} 125", register: long, failed_when: long.rc != 125}
YAML
said() { # said USER WAY: the last run's scripts have run once each, and are cleared away
  shows 1 'cat /var/tmp/said' "$1 $2 14 19"$'\n'"deploy $2 100000 19"
  shows 1 'find /home /root /tmp -name say -o -name .launcher; pgrep -fx "sleep 120" || true; : >/var/tmp/said' ''
}
on 1 'echo "Defaults log_input, !compress_io" >/etc/sudoers.d/log'
on 1 'install -m 666 /dev/null /var/tmp/said; install -m 666 /dev/null /var/tmp/held'
start
held 1
nowhere 1 tangerine
release 1
finish 0
nowhere 1 tangerine
on 1 'rm /etc/sudoers.d/log'
said root terminal
shows 1 'journalctl --sync; journalctl -qa -o verbose | grep tangerine-' ''

on 1 'echo "Defaults log_input, !compress_io" >/etc/sudoers.d/log'
run 0 -e who=nobody
nowhere 1 tangerine
on 1 'rm /etc/sudoers.d/log'
said nobody terminal

on 1 'echo root:open-sesame | chpasswd'
run 0 -e ansible_become_method=su -e ansible_become_password=open-sesame
said root terminal

on 1 'echo "Defaults requiretty" >/etc/sudoers.d/tty'
run 0
said root terminal
head -c 100000 /dev/urandom >>say
run 0 -e who=nobody
said nobody terminal
on 1 'rm /etc/sudoers.d/tty'

# Where the pipe is found empty, or cannot be made, the script runs all the same.
on 1 'printf "#!/bin/sh\nln -s /dev/null \"\$1\"\n" >/usr/local/bin/mkfifo; chmod 755 /usr/local/bin/mkfifo'
on 1 'ln -s /bin/true /usr/local/bin/sleep'
run 0
said root pipe
on 1 'ln -sf /bin/false /usr/local/bin/mkfifo'
run 0
said root pipe
