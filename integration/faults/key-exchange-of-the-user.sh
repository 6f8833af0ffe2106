# A key exchange that the user's configuration puts first is the one that is used, also if libssh2 lacks it.
sshd_config 1 'LogLevel DEBUG1'
echo 'KexAlgorithms sntrup761x25519-sha512@openssh.com,curve25519-sha256' >"$ssh/config"
works 1 deploy
shows 1 'journalctl --sync; journalctl -q | grep -o "kex: algorithm: [a-z]*" | sort -u' 'kex: algorithm: sntrup'
