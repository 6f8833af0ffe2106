# become_method su works with root's password on a host without sudo.
on 1 'echo root:open-sesame | chpasswd; rm /usr/bin/sudo'
vars 'ansible_become_method: su' 'ansible_become_password: open-sesame'
works 1 root --become
through 1 libssh2
