- name: Write the greeting
  ansible.builtin.copy: {content: "Hello from {{ ansible_facts.hostname }}\n", dest: /etc/greeting, mode: "644"}
  notify: Announce
