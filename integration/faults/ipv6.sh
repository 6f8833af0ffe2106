# A host is reached at an IPv6 address, written in brackets with its port.
controller ip addr add fd77::1/64 dev br0 nodad
on 1 'ip addr add fd77::2/64 dev eth0 nodad'
sed -i "s/^$h1 /fd77::2 /" "$ssh/known_hosts"
echo '[fd77::2]:22' >>inventory
probe
run 0 --limit fd77::2
shows 1 'cat /var/tmp/proof' deploy
