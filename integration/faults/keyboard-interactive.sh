# A password works where the server takes it only through keyboard-interactive, after a key.
# A wrong one is tried once for each of Ansible's attempts, and under sshpass there is only one of those.
on 1 'echo deploy:right | chpasswd'
sshd_config 1 'KbdInteractiveAuthentication yes' 'AuthenticationMethods publickey,keyboard-interactive'
works 1 deploy -e ansible_password=right
through 1 libssh2
failures='journalctl --sync; journalctl -q | grep -c "pam_unix.*authentication failure"'
run 4 --limit h1 -e ansible_password=wrong -e ansible_ssh_retries=3 -e ansible_ssh_password_mechanism=sshpass
shows 1 "$failures" 1
run 4 --limit h1 -e ansible_password=wrong -e ansible_ssh_retries=1
shows 1 "$failures" 3
