- hosts: lab
  gather_facts: false
  tasks:
    - command: hostname
