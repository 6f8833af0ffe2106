# become works where sudo insists on a terminal.
on 1 'echo "Defaults requiretty" >/etc/sudoers.d/tty'
works 1 root --become
through 1 libssh2
