# Even with checking off, no password goes to a host whose key has changed.
on 1 'echo deploy:secret | chpasswd; rm /etc/ssh/ssh_host_*; ssh-keygen -A; systemctl restart ssh'
forget_key
vars 'ansible_password: secret' 'ansible_host_key_checking: false'
probe
run 4 --limit h1
shows 1 'journalctl --sync; journalctl -q | grep -E "(Accepted|Failed) password"' ''
