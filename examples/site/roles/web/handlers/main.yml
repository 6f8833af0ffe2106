- name: note the change
  ansible.builtin.lineinfile: {path: "{{ web_home }}/log/changes", line: configured, create: true, mode: "0644"}
