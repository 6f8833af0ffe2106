# An owner who is not in /etc/passwd is not looked up with a new program for each file of a tree.
printf '[ssh_connection]\npipelining = true\n' >ansible.cfg
on 1 'mkdir /srv/tree; cd /srv/tree; seq 500 | xargs touch
  printf "#!/bin/sh\necho >>/var/tmp/asked\nexec /usr/bin/getent \"\$@\"\n" >/usr/local/bin/getent; chmod 755 /usr/local/bin/getent; touch /var/tmp/asked
  sed -i "s/^passwd:.*/passwd: files extrausers/" /etc/nsswitch.conf
  cat >/var/tmp/nss.deb; dpkg -i /var/tmp/nss.deb; echo remote:x:5000:100::/:/bin/sh >/var/lib/extrausers/passwd' < <(apt-get download -qq libnss-extrausers && cat libnss-extrausers*.deb)
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  become: true
  tasks:
    - file: {path: /srv/tree, owner: remote, recurse: true}
YAML
run 0
shows 1 'stat -c %U /srv/tree/1; test $(wc -l </var/tmp/asked) -lt 20 || wc -l </var/tmp/asked' remote

# Nor is one when a tree is unpacked or copied, and the next task sees that the account has changed.
on 1 'cd /srv; zip -qr tree.zip tree; mkdir out; : >/var/tmp/asked'
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  become: true
  tasks:
    - {unarchive: {src: /srv/tree.zip, dest: /srv/out, remote_src: true, owner: remote}, loop: [1, 2]}
    - copy: {src: /srv/tree, dest: /srv/copied, remote_src: true, owner: remote}
    - replace: {path: /var/lib/extrausers/passwd, regexp: "5000", replace: "5001"}
    - file: {path: /srv/tree, owner: remote, recurse: true}
YAML
run 0
shows 1 'cd /srv; stat -c %u out/tree/1 copied/tree/1 tree/1; test $(wc -l </var/tmp/asked) -lt 50' $'5000\n5000\n5001'

# The files of one task see it too, if one of them has changed the account.
mkdir accounts
echo remote:x:5002:100::/:/bin/sh | tee accounts/{passwd,z} >accounts/a
on 1 'cat >/var/lib/extrausers/a' <accounts/a
playbook <<<'[{hosts: h1, gather_facts: false, become: true, tasks: [copy: {src: accounts/, dest: /var/lib/extrausers, owner: remote}]}]'
run 0
shows 1 'stat -c %u /var/lib/extrausers/passwd' 5002
