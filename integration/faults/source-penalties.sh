# A login that OpenSSH completes at its first try earns no penalty: here with an RSA certificate in the agent.
# PerSourcePenalties are on by default since OpenSSH 9.8.
# Hosts: Debian 13
new_key ca && ssh-keygen -q -t rsa -N '' -f user && ssh-keygen -q -s ca -I test -n deploy user.pub
on 1 'cat >/etc/ssh/ca.pub' <ca.pub
sshd_config 1 'TrustedUserCAKeys /etc/ssh/ca.pub'
export SSH_AUTH_SOCK=$PWD/agent
controller ssh-agent -a "$SSH_AUTH_SOCK"
ssh-add user
forget_key
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - raw: "true"
YAML
for _ in 1 2 3 4 5 6; do run 0; done
shows 1 'journalctl -q | grep -c penalty' 0
