web_home: "{{ root }}/{{ inventory_hostname }}"
