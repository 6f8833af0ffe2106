# Whatever `ulimit -u` allows, a run succeeds or says what it could not start. Nothing panics or hangs.
install_tine 1
on 1 'useradd -m -u 47113 few; cat >/var/tmp/site.yml' <<'YAML'
- hosts: all
  gather_facts: false
  tasks:
    - debug: {msg: hello}
YAML
for verb in playbook check; do
  for limit in $(seq 12) 100; do
    status=0
    on 1 "cd /var/tmp; HOME=/home/few timeout 100 prlimit --nproc=$limit setpriv --reuid few tine $verb -c local -i a,b,c site.yml" &>last || status=$?
    echo "$verb, $limit: $status" && cat last
    not grep -e panicked -e 'has died' -e 'bug of its own' last
    ((status == 0)) || grep -e 'Cannot start' -e 'temporarily unavailable' last
    ((status <= 4))
    within 60 not on 1 'pgrep -u few'
  done
  ((status == 0))
done
