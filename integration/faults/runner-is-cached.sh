# By default libssh2 logs in once per host. The runner is sent once for each user, and kept under its SHA-256.
runners() { on 1 'stat -c "%i %Z %n" /home/deploy/.ansible/tine/* /root/.ansible/tine/*'; }
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - {command: "true", loop: [1, 2]}
    - {command: "true", loop: [1, 2], become: true}
    - command: "true"
YAML
run 0 -vvv
through 1 libssh2
[[ $(grep -c 'uploading the runner' last) == 2 ]]
shows 1 'journalctl --sync; journalctl -q | grep -c Accepted' 1
shows 1 'stat -c "%U %a" /home/deploy/.ansible/tine /root/.ansible/tine' $'deploy 700\nroot 700'
on 1 'for at in /home/deploy /root; do cd $at/.ansible/tine; test "$(sha256sum <./* | cut -c-64)" = "$(ls -A)"; done'
before=$(runners)
run 0 -vvv
not grep 'uploading the runner' last
[[ $(runners) == "$before" ]]
within 10 not on 1 'pgrep -f "[.]ansible/tine/"'
