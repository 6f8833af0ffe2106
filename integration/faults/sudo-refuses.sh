# A refusal by sudo gives a result with its exit status and its words, which a task may judge for itself.
on 1 'echo deploy:right | chpasswd; echo "deploy ALL=(ALL) /bin/ls" >/etc/sudoers.d/deploy'
vars 'ansible_become_password: right'
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  become: true
  tasks:
    - {ping: , register: module, failed_when: false}
    - {raw: id, register: raw, ignore_errors: true}
    - assert:
        that:
          - module.rc == 1 and 'not allowed' in module.module_stdout + module.module_stderr
          - raw is failed and raw.rc == 1 and 'not allowed' in raw.stdout
YAML
run 0
