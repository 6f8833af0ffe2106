- name: Announce
  ansible.builtin.command: cp /etc/greeting /etc/announced
