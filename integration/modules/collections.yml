# The modules of collections for which native ones stand in.
- module: community.general.ini_file
  samples: 500
  look: &contents stat -c '%N %a %U' *; cat -A f target
  starts:
    - "true"
    - touch f
    - printf 'top = 1\nkey = a\n\n[one]\n# note\nkey = a\nkey=b\n; key = c\n  key  =  d\nother\n\n# about two\n[two]\nkey = b\n' > f
    - printf '[one]\n#key = a\n  # key = e\n; key\nkey\nkeys = a\n[ one ] ; again\nother = x\nkey =\n' > f
    - printf '\357\273\277[one]\r\nkey=a\r\n\tother = é\r\n[two]' > f
    - printf '[two]\nother = x\nkey = a \n' > target; chmod 640 target; ln -s target f
  always:
    path: [/w/f]
    section: [one, one, one, two, new, null]
    option: [key, key, key, other, fresh]
  sometimes:
    value: [a, b, "", z]
    state: [absent]
    exclusive: [false]
    allow_no_value: [true]
    no_extra_spaces: [true]
    ignore_spaces: [true]
    modify_inactive_option: [false]
- module: community.general.ini_file
  samples: 400
  look: *contents
  starts:
    - "true"
    - printf 'key = a\n[one]\n# note\nkey = a\nkey=b\n; key = c\n  key  =  d\nother\n\n[one]\nother = x\nkey = b\n' > f
    - printf '[one]\nother = x\n;key\nkey = a \n' > target; chmod 640 target; ln -s target f
  always: {path: [/w/f], section: [one], option: [key], values: [[a], [b, a], [z, a, y, z], [c, d, ""]]}
  sometimes:
    state: [absent]
    exclusive: [false]
    allow_no_value: [true]
    ignore_spaces: [true]
    modify_inactive_option: [false]
    section_has_values: [[{option: other, value: x}], [{option: other}], [{option: key, values: [q, r]}]]
    follow: [true]
    mode: ["0600"]
    create: [false]
- start: printf 'top = 1\n[one]\nkey = a\n[two]\nkey = b\n' > f
  look: cat -A f deep/er/f; ls | wc -l
  steps:
    - community.general.ini_file: {path: /w/f, section: one, state: absent, backup: true}
    - community.general.ini_file: {path: /w/f, section: bare, allow_no_value: true}
    - community.general.ini_file: {dest: /w/deep/er/f, option: port, value: 80, owner: deploy, backup: true}
    - community.general.ini_file: {path: /w/f, option: a, value: b, values: [c]}
    - community.general.ini_file: {path: /w/f, option: a, value: b, section_has_values: [{value: x}]}
- module: ansible.posix.authorized_key
  samples: 300
  first: useradd -d /w ann
  look: find . -printf '%p %y %m %u %g\n' | sort; cat -A .ssh/authorized_keys keys target
  starts:
    - "true"
    - mkdir .ssh; printf '# mine\nssh-rsa AAA one\n\nno-pty,command="a, b" ssh-ed25519 BBB two  words\r\n\nssh-rsa CCC\n' | tee keys > .ssh/authorized_keys
    - mkdir .ssh; printf 'ssh-rsa AAA old\n#ssh-rsa CCC\nssh-rsa AAA one' > target; ln -s ../target .ssh/authorized_keys
  always:
    user: [ann, ann, ann, ann, nobody-here]
    key:
      - ssh-rsa AAA one
      - command="a, b",no-pty ssh-ed25519 BBB two words
      - "# both\nssh-rsa CCC\n\nsk-ssh-ed25519-cert-v01@openssh.com DDD \\#4\n"
      - nonsense
  sometimes:
    state: [absent]
    exclusive: [true]
    comment: [other, ""]
    key_options: ['from="10.0.0.1,h",no-pty', ""]
    path: [/w/keys, /w/new/keys]
    manage_dir: [false]
    follow: [true]
- module: ansible.posix.authorized_key
  look: find . -printf '%p %y %m %u %g\n' | sort
  starts:
    - mkdir .ssh; ln -s ../nowhere .ssh/authorized_keys
    - mkdir real; echo > target; ln -s real .ssh; ln -s ../target real/authorized_keys
  always: {user: [ann], key: [ssh-rsa AAA one]}
- start: echo 'ssh-rsa EEE filed' > given
  look: cat keys
  steps:
    - ansible.posix.authorized_key: {user: root, path: /w/keys, key: "file:///w/given"}
    - ansible.posix.authorized_key: {user: root, path: /w/keys, key: "file:///w/missing"}
    - ansible.posix.authorized_key: {user: root, path: /w/keys, key: "http://127.0.0.1:8000/keys"}
    - ansible.posix.authorized_key: {user: root, path: /w/keys, key: "http://127.0.0.1:8000/missing"}
# The kernel is shared with the machine that carries the lab, so plain files take the place of two parameters.
- module: ansible.posix.sysctl
  samples: 200
  first: for name in ip_forward ip_local_port_range; do touch /run/$name; mount --bind /run/$name /proc/sys/net/ipv4/$name; done
  each_start: sysctl -w net.ipv4.ip_forward=0 net.ipv4.ip_local_port_range='30000 60000'
  look: stat -c '%N %a %U' *; cat -A f; sysctl net.ipv4.ip_forward net.ipv4.ip_local_port_range
  starts:
    - "true"
    - printf '  # note\n\nnet.ipv4.ip_forward = 1\nnet.ipv4.ip_local_port_range=30000 60000' > f
    - printf 'net.ipv4.ip_forward=1\r\n; a=b\nnet.ipv4.ip_forward=0\nnet.nowhere=\n' > target; ln -s target f
  always:
    sysctl_file: [/w/f]
    name: [net.ipv4.ip_forward, " net.ipv4.ip_forward", net.ipv4.ip_local_port_range, net.nowhere]
    value: [1, "0", true, "30000  60000", "1", null, ""]
  sometimes: {state: [absent], reload: [false], sysctl_set: [true], ignoreerrors: [true]}
