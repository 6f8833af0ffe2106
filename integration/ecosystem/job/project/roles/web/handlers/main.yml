- name: React
  ping:
