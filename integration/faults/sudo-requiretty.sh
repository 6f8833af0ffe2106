# become works where sudo insists on a terminal.
on 1 'echo "Defaults requiretty" >/etc/sudoers.d/tty'
works 1 root --become
through 1 libssh2
# So it does on the local connection, of a controller that has no terminal.
on 2 'echo "Defaults requiretty" >/etc/sudoers.d/tty; echo "deploy ALL=(ALL) ALL" >/etc/sudoers.d/deploy; echo deploy:s3cret | chpasswd'
on 2 'cat >/usr/local/bin/ansible; chmod 755 /usr/local/bin/ansible' <"$engine/ansible-playbook"
for module in command raw; do
  shows 2 "setsid -w runuser -l deploy -c 'ansible localhost -b -e ansible_become_password=s3cret -m $module -a whoami' 2>&1 | grep -x root" root
done
