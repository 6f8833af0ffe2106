# ansible_password is not given to a prompt for something else, here a key's passphrase that happens to be the same.
cp "$key" locked && ssh-keygen -q -p -N tangerine -f locked
vars "ansible_ssh_private_key_file: $PWD/locked" 'ansible_password: tangerine'
probe
run 4 --limit h1
run 4 --limit h1 -e 'ansible_ssh_common_args="-o ForwardAgent=yes"'
logins 1 0
