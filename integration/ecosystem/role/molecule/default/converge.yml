- hosts: lab
  become: true
  roles: [greeting]
