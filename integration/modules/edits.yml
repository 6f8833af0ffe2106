# Text files, awkward ones included.
- module: lineinfile
  samples: 120
  starts: &texts
    - printf 'alpha=1\nbeta=2\n# alpha=0\ngamma\nbeta=3\n' > f
    - printf 'alpha=1\nbeta=2\ngamma' > f; chmod 640 f; chown deploy f
    - printf 'alpha=1\r\nbeta=2\r\nnew line\r\n' > f
    - printf 'gamma\nnew line\nbeta=2\n\n# BEGIN ANSIBLE MANAGED BLOCK\nold\n# END ANSIBLE MANAGED BLOCK\ntail' > f
    - printf 'alpha=é\nbeta=2\n' > real; ln -s real f
    - ": > f"
    - ln -s nowhere f
    - "true"
    - mkdir f
  always: {path: [/w/f], line: [new line, 'beta=\1', gamma, "two\nlines", beta=2]}
  sometimes:
    state: [absent]
    regexp: ['^beta=(\d)', 'a$', nothing, '^#?\s*alpha', '']
    insertafter: [^alpha, EOF, BOF, gamma, nothing]
    insertbefore: [^beta, BOF]
    backrefs: [true]
    create: [true]
    firstmatch: [true]
    backup: [true]
    mode: ["0600", g+w]
- module: lineinfile
  samples: 15
  starts: *texts
  always: {path: [/w/f, /w/new/deep/f], line: [new line], create: [true]}
  sometimes: {search_string: [beta, "#"], state: [absent], validate: ["grep -q beta %s", "true"], owner: [deploy, nobody2]}
- module: blockinfile
  samples: 60
  starts: *texts
  always: {path: [/w/f], block: ["one\ntwo\n", one, ""]}
  sometimes:
    state: [absent]
    insertafter: [^beta, EOF, '(?m)alpha.*\nbeta', nothing]
    insertbefore: [^beta, BOF]
    marker: ["<!-- {mark} -->"]
    create: [true]
    append_newline: [true]
    prepend_newline: [true]
    backup: [true]
    group: [deploy]
- module: replace
  samples: 40
  starts: *texts
  always: {path: [/w/f], regexp: ['^(beta)=\d$', '(a)$', '(x*)', '(\w+)=']}
  sometimes: {replace: ['\1!', '\g<1>\n', '\2', $1], after: [alpha, nothing], before: [gamma], backup: [true], mode: [0600]}
- start: printf 'a=\377\376\nb=1\n' > f
  diff: false
  steps:
    - lineinfile: {path: /w/f, regexp: ^b, line: b=2}
    - replace: {path: /w/f, regexp: '^a=(..)', replace: 'c=\1'}
    - replace: {path: /w/f, regexp: ÿ, replace: é, encoding: latin-1}
    - blockinfile: {path: /w/f, block: é}
- start: echo a > plain; echo a > listed; setfacl -m u:deploy:rw listed; setfacl -dm u:nobody:rwx .
  look: getfacl *
  steps:
    - lineinfile: {path: /w/plain, line: b}
    - lineinfile: {path: /w/listed, line: b}
    - lineinfile: {path: /w/new, line: b, create: true}
- start: printf 'prix 5 \200\n' > narrow; printf '\357\273\277a\n' > marked; printf 'a\r\nb\r\n' | iconv -t utf-16 > wide
  steps:
    - replace: {path: /w/narrow, regexp: €, replace: œ, encoding: cp1252}
    - replace: {path: /w/marked, regexp: ^a, replace: b, encoding: utf-8-sig}
    - replace: {path: /w/wide, regexp: ^b, replace: é, encoding: utf_16}
    - find: {paths: /w, patterns: wide, contains: ^é$, encoding: utf16}
    - find: {paths: /w, patterns: narrow, contains: prix}
