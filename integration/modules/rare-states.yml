# States that real servers get into, and that the drawn combinations do not reach.
- start: |
    echo old > target; chown deploy target; chmod 750 target; mkdir d; echo part > d/1
    for name in a b c e; do ln -s target $name; done
    echo new > program; chmod 711 program; touch -d 2020-01-01 program
  look: find . -printf '%p %y %m %u\n' | sort; find . ! -newermt 2021-01-01 | sort
  steps:
    - get_url: {url: "http://127.0.0.1:8000/packed", dest: /w/a}
    - uri: {url: "http://127.0.0.1:8000/packed", dest: /w/b}
    - assemble: {src: /w/d, dest: /w/c}
    - copy: {src: /w/program, dest: /w/e, remote_src: true}
    - copy: {src: /w/program, dest: /w/fresh, remote_src: true}
    - copy: {content: "Linux\n", dest: /proc/sys/kernel/ostype}
- start: |
    mkdir o; python3 -c 'import zipfile as z
    with z.ZipFile("dos.zip", "w") as out:
        for name in "run.bat", "read.me":
            member = z.ZipInfo(name); member.create_system, member.external_attr = 0, 0x20; out.writestr(member, "x")'
  steps:
    - unarchive: {src: /w/dos.zip, dest: /w/o, remote_src: true}
- start: |
    build() { mkdir -p p/DEBIAN; printf "Package: $1\nVersion: $2\nArchitecture: all\nMaintainer: t\nDescription: t\n$3" > p/DEBIAN/control; SOURCE_DATE_EPOCH=1 dpkg-deb -b p $1$2.deb; }
    build base 1; build base 2; build needy 1 'Depends: base (= 1)\n'; build folded 1 'Depends: libc6,\n tree\n'
    for name in one two; do build $name 1 'Provides: mailer\nConflicts: mailer\nReplaces: mailer\n'; done
    build heir 1 'Conflicts: one\nReplaces: one\n'
    dpkg -i base1.deb needy1.deb one1.deb
    mkdir /srv/phased; build slow 1; mv slow1.deb /srv/phased; cd /srv/phased
    { dpkg-deb -f slow1.deb; echo "Filename: ./slow1.deb"; echo "Size: $(stat -c %s slow1.deb)"; echo "SHA256: $(sha256sum < slow1.deb | cut -c-64)"; echo 'Phased-Update-Percentage: 10'; } > Packages
    echo 'deb [trusted=yes] copy:/srv/phased ./' > /etc/apt/sources.list.d/phased.list; apt-get update
  look: dpkg-query -W -f '${Package} ${Version} ${Status}\n' base folded tree one two heir slow
  steps:
    - apt: {deb: /w/base2.deb}
    - apt: {deb: /w/folded1.deb}
    - apt: {deb: /w/two1.deb}
    - apt: {deb: /w/heir1.deb}
    - apt: {name: slow=1}
# Names that only a module of the host's name service knows.
- start: apt-get -qy install libnss-myhostname
  look: "true"
  steps:
    - wait_for: {host: web.localhost, port: 8000, timeout: 2}
    - uri: {url: "http://web.localhost:8000/echo", method: DELETE, body: why}
- start: echo 'Defaults umask=0077' > /etc/sudoers.d/umask
  look: stat -c %a /etc/cron.d/t
  steps:
    - cron: {name: job, job: run, user: root, cron_file: t}
# The order of interfaces differs between the twins, so each is held against its own /sys.
- start: for n in 5 4 3 2 1; do ip link add br$n address 02:00:00:00:00:0$n type bridge; ip addr add 10.9.$n.1/24 brd + metric 100 dev br$n; done
  look: "true"
  steps:
    - setup: {gather_subset: ["!all", "!min", network, devices], filter: [interfaces, all_ipv4_addresses, devices, br1]}
    - shell:
        cmd: test "$(cat)" = "$(ls -U /sys/class/net | sed -n 's/^br//p' | xargs) $(ls -U /sys/block | xargs)"
        stdin: >-
          {{ ansible_all_ipv4_addresses | select('match', '10.9') | map('split', '.') | map(attribute=2) | join(' ') }}
          {{ ansible_devices | join(' ') }}
    - shell: {cmd: 'echo "$LANG,$LC_CTYPE"; printf é | wc -m'}
