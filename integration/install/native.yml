- hosts: all
  become: true
  tasks:
    - user: {name: site, system: true}
    - file: {path: /srv/site, state: directory, owner: site}
    - copy: {content: "{{ item.value }}\n", dest: "/srv/site/{{ item.key }}"}
      with_dict: {name: "{{ ansible_facts.hostname }}", architecture: "{{ ansible_facts.architecture }}"}
    - lineinfile: {path: /etc/motd, line: Converged., create: true}
    - command: {cmd: touch /srv/site/once, creates: /srv/site/once}
