# With ansible_ssh_retries, a host whose sshd starts late is reached.
on 1 'systemctl stop ssh'
probe
start -vv --limit h1 -e ansible_ssh_retries=6
within 60 grep -q 'trying again' out
on 1 'systemctl start ssh'
finish 0
