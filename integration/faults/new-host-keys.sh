# A new key is recorded under accept-new, with checking off, or when the user says yes; a wildcard entry needs none.
known=$(<"$ssh/known_hosts")
recorded() { through 1 libssh2 && ssh-keygen -F "$h1" -f "$ssh/known_hosts" && rm "$ssh/known_hosts"; }
echo "${known//"$h1"/10.77.*}" >"$ssh/known_hosts"
works 1 deploy
rm "$ssh/known_hosts"
works 1 deploy -e ansible_ssh_common_args=-oStrictHostKeyChecking=accept-new
recorded
works 1 deploy -e ansible_host_key_checking=false
recorded
typing '(yes/no)' yes
works 1 deploy
recorded
