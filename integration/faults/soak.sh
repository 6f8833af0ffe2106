# With a connection, runner or worker killed at a seeded moment, each run ends by itself with a true recap,
# no command runs twice, and the next run converges. SOAK_RUNS sets how many runs there are.
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  tasks:
    - {include_tasks: step.yml, loop: "{{ range(25) | list }}"}
YAML
cat >step.yml <<'YAML'
- copy: {content: "step {{ item }}\n", dest: "/var/tmp/steps/{{ item }}"}
- shell: cat /var/tmp/steps/{{ item }} >>/var/tmp/steps/log; sleep 0.02
YAML
RANDOM=1
for ((round = 0; round < ${SOAK_RUNS:-9}; round++)); do
  on 1 'rm -rf /var/tmp/steps; install -d -o deploy /var/tmp/steps'
  start
  sleep "0.$((RANDOM % 10))$((RANDOM % 10))"
  # The moment may come before its victim, or after it.
  case $((round % 3)) in
  0) cut_ssh 1 || true ;;
  1) on 1 'kill -KILL "$(pgrep -of "[.]ansible/tine/")"' || true ;;
  2) worker_of "$h1" | xargs -r kill -KILL || true ;;
  esac
  finish '0|2|4' 60
  within 10 not on 1 'pgrep -f "[.]ansible/tine/"'
  shows 1 'touch /var/tmp/steps/log; sort /var/tmp/steps/log | uniq -d' ''
  reported=$(($(grep -ac '^changed: ' last || true) / 2)) ran=$(on 1 'wc -l </var/tmp/steps/log')
  ((ran == reported || ran == reported + 1))
  grep -aqE '(unreachable|failed)=1' last || ((ran == 25))
  on 1 'rm /var/tmp/steps/log'
  run 0
  shows 1 'ls -A /var/tmp/steps | wc -l; wc -l </var/tmp/steps/log' $'26\n25'
done
