- name: It is tine that runs
  hosts: localhost
  gather_facts: false
  tasks:
    - assert: {that: "lookup('pipe', 'readlink /proc/$PPID/exe') is search('/tine$')"}
