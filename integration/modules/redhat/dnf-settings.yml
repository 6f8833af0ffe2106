# dnf where the host's own settings have a say.
- start: |
    printf '[main]\nbest=False\ndebuglevel=0\nassumeyes=True\nexclude=epochal, *.i686\n' > /etc/dnf/dnf.conf
    printf '[gone]\nname=gone\nbaseurl=file:///nowhere\nskip_if_unavailable=1\n' > /etc/yum.repos.d/gone.repo
    createrepo_c /srv/rpms/loose; printf '[loose]\nname=loose\nbaseurl=file:///srv/rpms/loose\ngpgcheck=0\nenabled=0\n' > /etc/yum.repos.d/loose.repo
    printf '[main]\nexclude=rival\n' > other.conf
  look: rpm -qa | sort
  steps:
    - package: {name: [alpha-1, stuck, native.x86_64]}
    - dnf: {name: [alpha, stuck, epsilon], state: latest, enablerepo: "loo*"}
    - dnf: {name: [stuck, nowhere], state: latest}
    - dnf: {name: [epochal, letter], disable_excludes: main, releasever: 8, disable_plugin: none, sslverify: false}
    - dnf: {name: rival, conf_file: /w/other.conf}
    - dnf: {name: [alpha-4, native], state: absent}
    - dnf: {name: []}
    - dnf: {name: alpha, autoremove: true, state: latest}
    # The items share one answer of rpm's, until one of them installs or removes what a later one names.
    - {dnf: {name: "{{ item }}"}, loop: [stuck, beta, gamma, weak, letter, [alpha, beta]]}
    - {dnf: {name: "{{ item }}", state: absent}, loop: [nowhere, alpha, beta, "wea*", weak]}
