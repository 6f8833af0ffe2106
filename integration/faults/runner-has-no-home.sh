# Tasks run where the home is read-only, full or missing, and root never runs a file that the login user can replace.
on 1 'mount --bind /home /home; mount -o remount,bind,ro /home'
works 1 deploy
on 2 'cp -a /home/deploy /run/home; mount -t tmpfs -o size=200k tmpfs /home; cp -a /run/home /home/deploy'
works 2 deploy
shows 2 'find /home -path "*/.ansible/*"' ''
on 1 'umount -l /home; echo "Defaults env_keep += HOME" >/etc/sudoers.d/home; install -d -o deploy /var/tmp/tine-0'
works 1 root --become -e ansible_become_flags=-n
shows 1 'find /home /var/tmp/tine-0 -user root -type f' ''
on 1 'cp /home/deploy/.ssh/authorized_keys /etc/ssh/keys; chmod 644 /etc/ssh/keys; rm -r /home/deploy'
sshd_config 1 'AuthorizedKeysFile /etc/ssh/keys'
works 1 deploy
