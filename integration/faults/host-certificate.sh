# A host is recognised by a certificate from an authority in known_hosts.
new_key ca
on 1 'cat /etc/ssh/ssh_host_ed25519_key.pub' >host.pub
ssh-keygen -q -s ca -h -I h1 -n "$h1" host.pub
on 1 'cat >/etc/ssh/host-cert.pub' <host-cert.pub
sshd_config 1 'HostCertificate /etc/ssh/host-cert.pub'
echo "@cert-authority * $(<ca.pub)" >"$ssh/known_hosts"
works 1 deploy
through 1 openssh
