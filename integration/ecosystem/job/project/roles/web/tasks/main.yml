- name: Change
  command: "true"
  notify: React
