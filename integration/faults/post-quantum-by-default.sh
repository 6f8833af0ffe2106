# With OpenSSH 9.9 or later on the host, the key exchange is a post-quantum one, as it is for ssh.
# Hosts: Debian 13
sshd_config 1 'LogLevel DEBUG1'
works 1 deploy
on 1 'journalctl --sync; journalctl -q | grep -E "kex: algorithm: (mlkem|sntrup)"'
shows 1 'journalctl -q | grep "kex: algorithm:" | grep -cvE "mlkem|sntrup"' 0
