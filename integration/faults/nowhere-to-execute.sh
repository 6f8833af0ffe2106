# A host on which the runner cannot start, not even from memory, gets ansible-core's modules, with a warning.
on 1 'for at in /home /tmp /var/tmp /dev/shm; do mount --bind $at $at; mount -o remount,bind,noexec $at; done
  rm /usr/bin/perl /usr/bin/python3'
vars 'ansible_python_interpreter: /usr/bin/python3.11'
works 1 deploy
grep -a 'WARNING.*no runner' last
