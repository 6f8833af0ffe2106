# A fetch that meets a full disk, a wrong checksum or a lost connection leaves the old file whole, and no other.
on 1 'head -c 30000000 /dev/urandom >/var/tmp/large'
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - fetch: {src: "{{ src | default('/var/tmp/large') }}", dest: "got/{{ item }}", flat: true}
      loop: [alone, linked, new]
YAML
mkdir got
echo old | tee got/alone >got/linked
ln got/linked got/other-name
is_whole() { [[ $(find "$1" -type f | wc -l) == 3 && $(cat "$1"/* | xargs) == 'old old old' ]]; }

for native in true false; do
  rm -rf after
  beside 2 env TINE_NATIVE_MODULES=$native unshare --mount sh -c 'cp -a got after && mount -t tmpfs -o size=1m none got && cp -a after/. got &&
    ansible-playbook -i inventory play.yml; status=$?; rm -r after; cp -a got after; exit $status'
  grep 'No space left' beside
  is_whole after
done

# It reads differently each time.
run 2 -e src=/proc/sys/kernel/random/uuid
is_whole got

tc -n "$LAB_NAME-h1" qdisc add dev eth0 root tbf rate 8mbit burst 256k latency 200ms
sent() { on 1 'cat /proc/net/dev' | awk '$1 == "eth0:" { print $10 }'; }
has_sent() { (($(sent) > $1)); }
before=$(sent)
sed -i 's/alone, linked, new/alone/' play.yml
start
within 300 has_sent $((before + 1000000))
cut_ssh 1
finish 4
is_whole got
