# A host that takes only a password is reached with ansible_password, whatever characters it holds.
on 1 'chpasswd; rm /home/deploy/.ssh/authorized_keys' <<<'deploy:two "words" & $more'
forget_key
vars 'ansible_password: two "words" & $more'
works 1 deploy
through 1 libssh2
