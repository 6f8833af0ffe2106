# A sudo rule that spells out Ansible's command line, up to the interpreter, still lets the tasks run.
on 1 'echo "deploy ALL=(ALL) NOPASSWD: /bin/sh -c echo BECOME-SUCCESS-* ; /usr/bin/python3*" >/etc/sudoers.d/deploy'
works 1 root --become
