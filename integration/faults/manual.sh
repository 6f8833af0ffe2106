# Every command of tine's that the manual shows runs as it is written. Those of the two worked examples have tests of
# their own: converge-example.sh and ../ecosystem/run.
root=$scenarios/../..
awk '/^```/ {kind = $0; next} kind == "```sh" || (kind == "```console" && sub(/^\$ /, ""))' "$root/README.md" "$root"/docs/*.md |
  grep -E '^(\w+=\w+ )*(tine|ansible|eval)' | grep -vF '"$@"' >commands
(($(wc -l <commands) > 20))
# This one shows what cannot be told.
sed -i '/ web1 version /s/$/ | grep "cannot be told"/' commands

sed -n '/^```yaml/,/^```$/{/^```/!p}' "$root/README.md" >hello.yml
sed 's/^h1 /web1 /; s/^h2 /web2 /' inventory >hosts
printf '[defaults]\ninventory = hosts\n' >ansible.cfg
cat >site.yml <<'YAML'
- name: Web servers
  hosts: all
  vars: {http_port: 8080}
  tasks:
    - {name: Write the configuration, copy: {content: "{{ http_port }}", dest: /var/tmp/port}}
    - {lineinfile: {path: /etc/nginx/nginx.conf, line: "# tuned", create: true}, become: true}
    - {stat: {path: /etc/nginx}, register: version}
YAML
echo '{roles: [acme.base], collections: [acme.app]}' >requirements.yml
echo '{"collections": {"acme.app": {"1.0.0": {}}, "acme.kit": {"1.3.0": {}}}, "roles": {"acme.base": {"1.0": []}}}' >catalogue.json
mkdir -p origin/web.git/meta && echo 'dependencies: []' >origin/web.git/meta/main.yml
(cd origin/web.git && git init -q && git add . && git -c user.name=test -c user.email=test@example.org commit -qm Role && git tag v1)
git config --file "$state/home/.gitconfig" "url.file://$PWD/origin/.insteadOf" https://example.org/

beside 0 "$root/tests/galaxy_server.py" catalogue.json bash -ex commands
grep -x 'Hello from localhost' hello.txt
shows 2 'cat /var/tmp/port' 8080
ls collections/ansible_collections/acme/kit "$state"/home/.ansible/roles/{acme.base,web} "$state"/home/.local/share/man/man1/tine.1
