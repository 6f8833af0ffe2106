# An inventory of bare names is enough when ~/.ssh/config gives address, port, user and key, by Host and by Match.
sshd_config 1 'Port 2222'
sed -i "s/^$h1 /[$h1]:2222 /" "$ssh/known_hosts"
cp "$key" "$ssh/deploy.key"
cp "$key" "$ssh/root.key"
cat >"$ssh/config" <<CONFIG
Host h1
  HostName $h1
  Port 2222
  User deploy
Match originalhost h2
  HostName $h2
  User root
Host *
  IdentityFile ~/.ssh/%r.key
CONFIG
printf 'h1\nh2\n' >inventory
works 1 deploy
works 2 root
through 2 libssh2
