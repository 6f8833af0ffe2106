# The site workload converges fresh hosts with the recaps recorded from ansible-core, and a second run changes nothing.
cp -r "$tools/../workloads/site/." .
mv site.yml play.yml
run 0
for k in 1 2; do recap $k ok=40 changed=29 skipped=0; done
run 0
for k in 1 2; do recap $k ok=36 changed=0 skipped=1; done
