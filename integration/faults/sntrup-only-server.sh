# A server that allows only post-quantum key exchange is reached with no extra setting.
sshd_config 1 'KexAlgorithms sntrup761x25519-sha512@openssh.com'
works 1 deploy
through 1 openssh
