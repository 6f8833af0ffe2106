# A refusal by sudo gives a result with its exit status and its output, which a task may judge for itself.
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
          - module.rc == 1 and module.module_stdout is string and module.module_stderr is string
          - raw is failed and raw.rc == 1
YAML
run 0
