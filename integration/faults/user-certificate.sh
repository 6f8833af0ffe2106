# A key that the host trusts only through the certificate beside it logs in.
new_key ca
new_key id
ssh-keygen -q -s ca -I deploy -n deploy id.pub
on 1 'cat >/etc/ssh/ca.pub' <ca.pub
sshd_config 1 'TrustedUserCAKeys /etc/ssh/ca.pub' 'AuthorizedKeysFile none'
forget_key
vars "ansible_ssh_private_key_file: $PWD/id"
works 1 deploy
through 1 libssh2
