# What a login script prints ends up in neither results nor files.
on 1 'sed -i "1i echo Welcome to h1; echo Mind the quota >&2" /home/deploy/.bashrc'
works 1 deploy
works 1 root --become
through 1 libssh2
