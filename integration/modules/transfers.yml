# Files that travel between the controller and the host. The controller's own /etc supplies them.
- module: copy
  samples: 100
  starts: &things
    - "true"
    - echo t > f; chmod 4755 f; chown deploy f
    - echo t > target; ln target f
    - echo t > target; ln -s target f
    - printf '\0' > f
    - mkdir f
  always: {content: ["t\n", "new\n", "", {a: [1]}], dest: [/w/f, /w/f, /w/f, /w/new/x]}
  sometimes: &copying
    force: [false]
    follow: [true]
    backup: [true]
    mode: ["0640", u+x, preserve]
    owner: [deploy]
    validate: ["grep -q t %s"]
- module: copy
  samples: 60
  starts: *things
  always: {src: [/etc/issue.net], dest: [/w/f, /w/f, /w/new/deep/]}
  sometimes: {<<: *copying, directory_mode: ["0700"]}
- module: copy
  samples: 30
  starts: ["true", mkdir -p f/skel; echo old > f/skel/.profile]
  always: {src: [/etc/skel, /etc/skel/], dest: [/w/f, /w/new/deep/]}
  sometimes: {force: [false], mode: ["0600", preserve], directory_mode: ["0700"], owner: [deploy]}
- start: echo x > f; mkdir d
  steps:
    - template: {src: /etc/issue.net, dest: /w/d, mode: preserve}
    - template: {src: /etc/issue.net, dest: /w/wide, output_encoding: utf-16}
    - fetch: {src: /w/nowhere, dest: /var/tmp/, fail_on_missing: false}
    - fetch: {src: /w/d, dest: /var/tmp/}
    - script: {cmd: /usr/bin/which sh, chdir: /w}
    - script: {cmd: /usr/bin/which sh, creates: /w/f}
    - wait_for_connection: {}
- module: assemble
  samples: 60
  starts: ["true", "echo old > f", "cat /etc/skel/.profile > f; chmod 600 f"]
  always: {src: [/etc/skel], dest: [/w/f], remote_src: [false], regexp: [profile, profile, "^.[bp]"]}
  sometimes: {mode: ["0640"], backup: [true], delimiter: ["#"], validate: ["grep -q PATH %s"]}
- steps:
    - copy: {content: "{{ '/wDpCg==' | b64decode }}", dest: /w/bytes}
  diff: false
