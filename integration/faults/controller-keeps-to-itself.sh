# Whichever system tine is built for, a password and a key reach OpenSSH and no file, workers share their logins, and
# a run that is killed leaves nothing on the controller. CI runs this with the feature `portable` too.
on 1 'chpasswd; rm /home/deploy/.ssh/authorized_keys' <<<'deploy:two "tangerines" & $more'
cp "$key" locked
ssh-keygen -q -p -N tangerine -f locked
forget_key
vars 'ansible_ssh_common_args: -o ForwardAgent=yes'
mkdir host_vars filter_plugins
echo 'ansible_password: two "tangerines" & $more' >host_vars/h1.yml
printf '%s\n' "ansible_private_key: \"{{ lookup('file', '$PWD/locked') }}\"" 'ansible_private_key_passphrase: tangerine' >host_vars/h2.yml
printf 'class FilterModule:\n    def filters(self):\n        return {"low": str.lower}\n' >filter_plugins/low.py
playbook <<'YAML'
- hosts: all
  gather_facts: false
  tasks:
    - ping:
    - {ping: , delegate_to: h1}
    - command: "{{ 'HOLD' | low }}"
YAML
export ANSIBLE_SSH_AGENT=auto
start
held 1 && held 2
logins 1 1
not grep -rlsF -D skip -e tangerine -e 'PRIVATE KEY' "$state/tmp" "$state/home/.ansible"

controller_pids | xargs ps -o pid=,comm= -p | awk '$2 ~ /^ansible/ {print $1}' | xargs kill -KILL
finish 137
within 20 controller_is_empty
not compgen -G "$state/tmp/tine*"
