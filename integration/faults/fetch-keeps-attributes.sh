# A fetched file has the mode, owner and links that writing into the old one leaves. A new one has the host's mode, unless become reads it.
umask 022
on 1 'echo new >/var/tmp/file; chown deploy /var/tmp/file; chmod 500 /var/tmp/file'
mkdir got
for name in owned linked target; do echo 'old and longer' >got/$name; done
chown 12:34 got/owned && chmod 640 got/owned
ln got/linked got/other-name
ln -s target got/symlink
ln -s made got/dangling
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - fetch: {src: /var/tmp/file, dest: "got/{{ item }}", flat: true}
      loop: [owned, linked, symlink, dangling, new]
    - {fetch: {src: /var/tmp/file, dest: got/as-root, flat: true}, become: true}
YAML
run 0
[[ $(cat got/* | uniq -c | xargs) == '9 new' && $(find got -mindepth 1 | wc -l) == 9 ]]
[[ $(stat -c '%a %u:%g' got/owned) == '640 12:34' && got/linked -ef got/other-name && -L got/symlink && -L got/dangling ]]
[[ $(stat -c %a got/new got/as-root | xargs) == '700 644' ]]

# A file that is a mount point cannot be renamed over.
echo old >mounted
beside 0 unshare --mount sh -c 'mount --bind mounted got/new && ansible-playbook -i inventory play.yml'
[[ $(cat mounted) == new && $(find got -mindepth 1 | wc -l) == 9 ]]
