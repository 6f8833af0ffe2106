# A package file for a second architecture gets its libraries for that architecture.
printf '[ssh_connection]\npipelining = true\n' >ansible.cfg
on 1 'cd /srv/repo; : >Packages; dpkg --add-architecture i386
  make() { d=/var/tmp/$1$2; mkdir -p $d/DEBIAN
    printf "Package: $1\nVersion: 1\nArchitecture: $2\nMaintainer: nobody\nDescription: test\n$3\n" >$d/DEBIAN/control; dpkg-deb -b $d $1-$2.deb
    { cat $d/DEBIAN/control; printf "Filename: ./%s\nSize: %s\nSHA256: %s\n\n" $1-$2.deb $(stat -c %s $1-$2.deb) $(sha256sum <$1-$2.deb | cut -c-64); } >>${4:-Packages}; }
  make libthing amd64 "Multi-Arch: same"; make libthing i386 "Multi-Arch: same"
  make libplug amd64 "Multi-Arch: same\nProvides: plug"; make libplug i386 "Multi-Arch: same\nProvides: plug"
  make tool amd64 "Multi-Arch: foreign"; make tool i386 "Multi-Arch: foreign"; make data all "Multi-Arch: foreign"
  make app i386 "Depends: libthing, tool, data\nConflicts: bash:i386" /dev/null; make player i386 "Depends: libplug (>= 1), plug" /dev/null
  apt-get -qq update; apt-get -qqy install libthing libplug'
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  become: true
  tasks:
    - apt: {deb: /srv/repo/app-i386.deb}
    - apt: {deb: /srv/repo/player-i386.deb}
YAML
run 0
shows 1 'dpkg-query -W -f "\${Status}" app:i386' 'install ok installed'
shows 1 'dpkg-query -W -f "\${Architecture} " tool libplug:i386 player:i386' 'i386 i386 amd64 '
