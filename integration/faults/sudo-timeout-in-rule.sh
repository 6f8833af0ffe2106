# A time limit in a rule of sudo, which comes in mid-play and needs a password, cuts only the task that is itself too long.
on 1 'echo deploy:right | chpasswd'
vars 'ansible_become_password: right'
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  become: true
  tasks:
    - {command: sleep 1, loop: [1, 2]}
    - copy: {dest: /etc/sudoers.d/deploy, content: "deploy ALL=(ALL) TIMEOUT=8 ALL\n", mode: "0440"}
    - {command: sleep 3, loop: [1, 2, 3, 4]}
    - {command: sleep 3, loop: [1, 2, 3, 4], become_user: nobody}
    - command: touch /var/tmp/proof
    - shell: sleep 20; touch /var/tmp/too-long
YAML
run '2|4'
shows 1 'cd /var/tmp; ls proof too-long 2>/dev/null' proof
