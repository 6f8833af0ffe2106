- name: Service
  hosts: all
  become: true
  tasks:
    - name: Write the page
      copy:
        dest: /srv/service/index.html
        content: "{{ service }} on port {{ service_port }}\n"
    - name: Write the unit
      copy:
        dest: /etc/systemd/system/{{ service }}.service
        content: |
          [Service]
          User=nobody
          ExecStart=python3 -m http.server --directory /srv/service {{ service_port }}

          [Install]
          WantedBy=multi-user.target
      notify: Restart
    - name: Start it with the machine
      service: {name: "{{ service }}", enabled: true}
  handlers:
    - name: Restart
      systemd: {name: "{{ service }}", state: restarted, daemon_reload: true}
