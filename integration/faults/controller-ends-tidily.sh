# Whichever signal ends the controller, no worker, runner or command stays on either side. Nor does any when the
# reader of its output goes away. A prompt that has turned off the terminal's echo turns it on again.
playbook <<'YAML'
- {hosts: h1, gather_facts: false, tasks: [command: hold]}
YAML
is_tidy() { controller_is_empty && not on 1 'pgrep -f "[.]ansible/tine/|bin/[h]old"'; }
for signal in INT TERM HUP KILL; do
  on 1 'rm -f /var/tmp/held'
  start
  held 1
  kill -$signal "$pid"
  finish '[1-9][0-9]*' 10
  within 20 is_tidy
done

playbook <<'YAML'
- {hosts: h1, gather_facts: false, tasks: [{command: sleep 0.1, loop: "{{ range(3000) | list }}"}]}
YAML
launcher=(sh -c '"$@" | head -n 5' sh)
run 0
within 20 is_tidy
not grep -a panicked last

playbook <<'YAML'
- {hosts: h1, gather_facts: false, tasks: [pause: {prompt: Secret, echo: false}]}
YAML
for signal in INT TERM; do
  # shellcheck disable=SC2034  # start reads it
  launcher=("$tools/typist" -- bash -c 'exec 3<&0; env --default-signal "$@" <&3 & echo $! >job; wait; stty -a' bash)
  start
  within 60 grep -aq Secret out
  sleep 0.3
  kill -$signal "$(cat job)"
  finish 0 20
  grep -aE ' icanon .* echo ' last
done
