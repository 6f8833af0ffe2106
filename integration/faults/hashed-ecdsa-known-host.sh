# A host is recognised from a hashed known_hosts that holds only its ECDSA key, though it also offers ed25519.
sed -i '/ ecdsa-/!d' "$ssh/known_hosts"
ssh-keygen -H -f "$ssh/known_hosts"
works 1 deploy
through 1 libssh2
