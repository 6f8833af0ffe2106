- name: Everything that makes an event
  hosts: lab
  gather_facts: false
  roles: [web]
  tasks:
    - name: Say {{ word }}
      debug: {msg: "{{ word }} on {{ inventory_hostname }}"}
      tags: [talk]
    - set_fact: {kept: "{{ inventory_hostname }}", cacheable: true}
    - name: Loop
      command: echo {{ item }}
      with_items: [one, two]
      when: item == 'one'
    - {name: Skip, ping: , when: false}
    - {name: Ignore, fail: {msg: ignored}, ignore_errors: true}
    - {name: Hide, debug: {msg: secret}, no_log: true}
    - {name: Retry, ping: , register: tried, until: tried.attempts > 1, delay: 0}
    - {name: Delegate, ping: , delegate_to: h2, run_once: true}
    - {name: Warn, warns: }
    - include_tasks: more.yml
    - set_stats: {data: {answer: 42}}
      run_once: true
    - {name: Fail, fail: {msg: stopped}, when: inventory_hostname == 'h2'}

- hosts: nobody
