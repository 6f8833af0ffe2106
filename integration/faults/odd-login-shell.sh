# Modules, scripts and become work where the login shell is tcsh, and become_exe may name a wrapper.
apt-get download -qq tcsh
on 1 'cat >/root/tcsh.deb; dpkg -i /root/tcsh.deb; usermod -s /usr/bin/tcsh deploy' <tcsh_*.deb
on 1 'printf "#!/bin/sh\necho used >/var/tmp/wrapper\nexec sudo \"\$@\"\n" >/usr/local/bin/wrapper; chmod 755 /usr/local/bin/wrapper'
works 1 deploy
works 1 root --become -e ansible_become_exe=wrapper
shows 1 'cat /var/tmp/wrapper' used
printf '#!/bin/sh\necho "$1 $WORD" >>/var/tmp/said\n' >say
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  environment: {WORD: "it's $1"}
  tasks:
    - script: say 'two words'
    - {script: say root, become: true}
    - raw: echo $shell:t >>/var/tmp/said
YAML
run 0
shows 1 'cat /var/tmp/said' $'two words it\'s $1\nroot it\'s $1\ntcsh'
