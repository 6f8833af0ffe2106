- hosts: all
  gather_facts: false
  collections: [ansible.windows]
  tasks:
    - win_file: {path: 'C:\w', state: directory}
    - win_template: {src: name.j2, dest: 'C:\w\template'}
    - win_copy: {content: hello, dest: 'C:\w\copy'}
    - win_copy: {content: hello, dest: 'C:\w\copy'}
    - fetch: {src: 'C:\w\template', dest: fetched, flat: true}
    - debug: {msg: "{{ lookup('file', 'fetched') }}"}
    - script: script.ps1 one
    - win_regedit: {path: 'HKLM:\SOFTWARE\W', name: seven, data: 7, type: dword}
    - win_regedit: {path: 'HKLM:\SOFTWARE\W', name: seven, data: 7, type: dword}
    - win_environment: {name: W, value: v, level: machine}
      check_mode: true
    - win_command: cmd.exe /c echo hello
    - win_user: {name: nobody, state: query}
    - setup: {gather_subset: ["!all", "!min", distribution]}

    # Wine lacks what these need. They must get as far as in Ansible, and fail in the same words.
    - ignore_errors: true
      timeout: 90
      block:
        - win_service: {name: spooler, start_mode: manual}
        - win_acl: {path: 'C:\w', user: Everyone, rights: Read, type: allow}
        - win_ping:
          become: true
          become_method: runas
          become_user: SYSTEM
        - win_ping:
          async: 30
          poll: 1
