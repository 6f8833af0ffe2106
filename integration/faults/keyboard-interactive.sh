# A password works where the server takes it only through keyboard-interactive, after a key; a wrong one is tried once.
on 1 'echo deploy:right | chpasswd'
sshd_config 1 'KbdInteractiveAuthentication yes' 'AuthenticationMethods publickey,keyboard-interactive'
works 1 deploy -e ansible_password=right
through 1 libssh2
run 4 --limit h1 -e ansible_password=wrong -e ansible_ssh_retries=3
shows 1 'journalctl --sync; journalctl -q | grep -c "pam_unix.*authentication failure"' 1
