# A key's passphrase (once for all hosts), the login password and the sudo password can be typed, and none of them is shown.
on 1 'echo deploy:tangerine-1 | chpasswd; echo "deploy ALL=(ALL) ALL" >/etc/sudoers.d/deploy'
cp "$key" locked
ssh-keygen -q -p -N tangerine-2 -f locked
forget_key
typing passphrase tangerine-2
probe
run 0 -vvv --private-key locked
through 1 libssh2
through 2 libssh2
not grep -a tangerine last
typing 'SSH password' tangerine-1 'BECOME password' tangerine-1
works 1 root -k -K --become
not grep -a tangerine last
