# The site workload converges fresh hosts with the recaps recorded from ansible-core, and a second run changes nothing.
cp -r "$tools/../workloads/site/." .
mv site.yml play.yml
run 0
for k in 1 2; do recap $k ok=40 changed=29 skipped=0; done
run 0
for k in 1 2; do recap $k ok=36 changed=0 skipped=1; done
# With the hosts' Python gone, no ansible-core on the controller and some files changed, it foresees and mends the drift.
export TINE_PYTHON=/bin/false
sed -i /python_interpreter/d inventory
for k in 1 2; do
  on $k 'rm /usr/bin/python3* /etc/motd; echo stray >>/etc/sudoers.d/ops; sed -i "s/^UMASK.*/UMASK 022/" /etc/login.defs'
done
run 0 --check --diff
for k in 1 2; do recap $k changed=3 failed=0; done
grep -ax -- -stray last
shows 1 'tail -1 /etc/sudoers.d/ops; find /etc/motd 2>/dev/null' stray
for changes in 3 0; do
  run 0
  for k in 1 2; do recap $k ok=36 changed=$changes; done
done
