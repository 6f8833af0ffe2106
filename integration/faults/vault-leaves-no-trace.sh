# A vault's password and contents reach their destination and no other place on either side, at the highest verbosity.
echo tangerine-0001 >"$state/password"
for name in group_vars/lab.yml sealed; do
  echo 'secret: tangerine-0002' | "$engine/ansible-vault" encrypt --vault-password-file "$state/password" --output $name
done
printf '[defaults]\nlog_path = log\nfact_caching = jsonfile\nfact_caching_connection = facts\n' >ansible.cfg
playbook <<'YAML'
- hosts: h1
  become: true
  tasks:
    - copy: {src: sealed, dest: /etc/sealed}
    - {copy: {content: "{{ secret }}", dest: /etc/secret, validate: hold %s}, no_log: true}
YAML
start -vvvv --vault-password-file "$state/password"
held 1
{ on 1 'ps -eww e'; controller_pids | xargs ps -ww e -p; } >"$state/processes"
release 1
finish 0
shows 1 'cat /etc/sealed /etc/secret' $'secret: tangerine-0002\ntangerine-0002'
nowhere 1 tangerine-
not grep -rs -D skip tangerine- . "$state/tmp" "$state/home" "$state/processes"
