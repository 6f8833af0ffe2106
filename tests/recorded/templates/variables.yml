# What the recorded templates in this folder are rendered with.
name: web01
port: 8080
big: 1180591620717411303424
ratio: 0.1
enabled: yes
nothing:
lines: "first\n\n  second\r\nthird\n"
prose: The quick-witted brown fox -- a well-known self-made_animal, they say--jumps over the extraordinarily lazy dog again and again until nightfall
spaced: " lead\ttab  two  spaces "
control: "bell\a nbsp\u00a0 nel\u0085 sep\u2028 del\x7f"
emoji: "ok \U0001F600"
text_blocks:
  - "keep\n\n"
  - " indented\nblock"
  - "trailing \nspace"
  - "\n"
  - "a long first line that goes on and on, well past the eighty columns at which it folds\nand a second\n\n  and more\n"
  - "\"quoted\" and \\ with a tab\t that goes on and on, well past the eighty  columns  at  which  it  is  folded"
rendered: "{{ name }}:{{ port }}"
computed: "{{ port // 1000 }}"
unsafe: !unsafe "{{ name }}"
indirect: "{{ nope }}"
broken: "{{ 1 / 0 }}"
ports: [443, 80, 8080, 22]
packages: [nginx, Git, "{{ name }}", git]
mixed: [1, a, true, null, 1.5, "None"]
nested: [1, [2, [3, [4]]], []]
half_list: [ok, "{{ nope }}"]
with_omit: [1, "{{ omit }}"]
half: {good: "{{ 1 + 1 }}", bad: "{{ nope }}"}
users:
  - {name: bob, uid: 1001, groups: [wheel, dev], admin: true}
  - {name: Alice, uid: 1000, groups: [], admin: false, shell: /bin/zsh}
  - {name: "{{ name }}", uid: 1000, groups: [dev], admin: false}
settings: {db: {host: a, port: 1}, list: [1, 2], name: x}
overrides: {db: {port: 2, user: u}, list: [2, 3], a: null}
odd_keys: {2: two, 1.5: float, true: bool, null: none, "": empty}
result: {changed: true, failed: false, rc: 0}
day: 2024-02-29
moment: 2021-03-04 05:06:07.25
zoned: 2021-03-04T05:06:07-05:30
data: {users: "{{ users }}", settings: "{{ settings }}", nested: "{{ nested }}", ports: "{{ ports }}"}
