# Files, folders and links.
- module: file
  samples: 140
  starts: &things
    - echo t > target
    - echo t > target; echo f > f; chmod 4755 f
    - echo t > target; ln target f
    - echo t > target; ln -s target f
    - echo t > target; ln -s nowhere f
    - echo t > target; mkdir f
    - echo t > target; mkdir -p f/sub; echo x > 'f/sub/-a b'; ln -s ../target f/link
    - echo t > target; mkdir d; ln -s d f
  always: {path: [/w/f], state: [absent, directory, file, touch, null]}
  sometimes:
    mode: ["0640", 493, "u=rwX,go=rX", "a-x,g+s", "o=u", "+t", nonsense]
    owner: [deploy, "1234"]
    group: [deploy]
    follow: [false]
    recurse: [true]
    modification_time: ["202001020304.05", preserve]
- module: file
  samples: 6
  always: {path: [/w/new/deep, /w/new/../other/], state: [directory]}
  sometimes: {mode: ["0700"], owner: [deploy]}
- module: file
  samples: 80
  starts: *things
  always: {path: [/w/f], state: [link, link, hard], src: [/w/target, /w/target, target, /w/nowhere]}
  sometimes: {force: [true], follow: [false], mode: ["0640"], owner: [deploy]}
- module: stat
  samples: 16
  starts: *things
  always: {path: [/w/f, /w/f, /w/target/x, /dev/null]}
  sometimes: {follow: [true], checksum_algorithm: [md5, sha256], get_mime: [false], get_attributes: [false]}
- module: copy
  samples: 70
  starts: *things
  always: {remote_src: [true], src: [/w/target, /w/target, /w/target, /w/nowhere], dest: [/w/f, /w/f, /w/new/deep/, /w/new/x]}
  sometimes: &copying {force: [false], follow: [true], backup: [true], mode: ["0640", preserve], owner: [deploy], directory_mode: ["0700"], validate: ["grep -q t %s", "false %s"]}
- module: copy
  samples: 20
  starts: ["true", mkdir f, mkdir -p f/skel; echo old > f/skel/.profile]
  always: {remote_src: [true], src: [/etc/skel, /etc/skel/], dest: [/w/f, /w/f/]}
  sometimes: *copying
- module: find
  samples: 40
  starts:
    - mkdir -p d/e .h; echo one > a.txt; echo 'two words' > d/b.log; seq 999 > d/e/c.txt; touch .h/x .y; ln -s d l; touch -d 2020-01-01 a.txt; chmod 600 d/b.log
  always: {paths: [/w, /w/, [/w/d, /w/nowhere]], recurse: [true, true, false]}
  sometimes:
    patterns: ["*.txt", "[ab].*,e"]
    excludes: ["c*"]
    file_type: [any, directory, link]
    hidden: [true]
    follow: [true]
    depth: [1, 2]
    age: [1w, -1d]
    size: [1k, "-5"]
    contains: [two, '.*words$']
    mode: ["0600"]
    get_checksum: [true]
- module: assemble
  samples: 10
  starts: ["mkdir d; printf one > d/1; echo two > d/2.conf; echo hidden > d/.3; echo old > f", "true"]
  always: {src: [/w/d], dest: [/w/f]}
  sometimes: {delimiter: ["--", '#\n'], regexp: ['^\d'], ignore_hidden: [true], backup: [true], mode: ["0600"], validate: ["grep -q one %s"]}
- module: unarchive
  samples: 40
  starts:
    - &archives mkdir -p s/top/sub o; echo a > s/top/a; echo b > 's/top/sub/b c'; ln -s a s/top/l; chmod 750 s/top/a; find s -exec touch -hd 2020-01-01 {} +; cd s; tar czf ../a.tgz top; tar cJf ../a.txz top; zip -qryX ../a.zip top; cd ..; mv a.* /tmp; rm -r s
    - mkdir o; tar xf /tmp/a.tgz -C o; echo other > o/top/a
  first: *archives
  always: {remote_src: [true], src: [/tmp/a.tgz, /tmp/a.zip, /tmp/a.zip, /tmp/a.txz], dest: [/w/o]}
  sometimes: {list_files: [true], owner: [deploy], mode: ["u=rwX,go="], exclude: [["top/sub/*"]], keep_newer: [true], creates: [/w/o/top]}
- start: echo x > f; mkdir d
  steps:
    - slurp: {src: /w/f}
    - slurp: {src: /w/d}
    - slurp: {src: /w/nowhere}
    - file: {path: /w/f, attributes: +A}
    - file: {path: /w/f, attributes: -A}
    - file: {path: /w/f, bogus: 1}
    - file: {path: /w/f, recurse: [1]}
    - file: {path: /w/f, state: Link}
    - tempfile: {path: /w/nowhere, prefix: a/b}
    - command: {cmd: "echo \"a  b\" 'c' \\$HOME #d ~", chdir: /w}
    - command: {argv: [cat], stdin: text, strip_empty_ends: false}
    - command: {cmd: "nowhere --password secret http://ann:secret@host/"}
    - command: {cmd: "true", creates: /w/*}
    - command: {cmd: "true", removes: /w/nowhere}
    - command: {cmd: "true", chdir: /w/nowhere}
    - shell: {cmd: "echo $0; echo e >&2; exit 3", executable: /bin/bash}
    - shell: {cmd: kill -9 $$}
    - wait_for: {path: /w/f, search_regex: "(?P<letter>x)(y)?"}
    - wait_for: {port: 22, search_regex: OpenSSH}
    - wait_for: {port: 9, timeout: 1}
    - wait_for: {port: 9, state: stopped}
    - wait_for: {port: 9, state: drained}
