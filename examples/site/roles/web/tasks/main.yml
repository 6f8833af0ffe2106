- name: Create the folders
  ansible.builtin.file: {path: "{{ web_home }}/{{ item }}", state: directory, mode: "0755"}
  loop: [etc, log]

- name: Write the configuration
  ansible.builtin.template: {src: web.conf.j2, dest: "{{ web_home }}/etc/web.conf", mode: "0644"}
  notify: note the change
