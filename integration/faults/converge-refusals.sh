# The controller and a Docker container are not rebooted, and a host that does not come back keeps the next batch up.
playbook <<'YAML'
- {hosts: all, serial: 1, gather_facts: false, tasks: [ping: ]}
YAML
for k in 1 2; do
  on $k 'touch /run/reboot-required; printf "#!/bin/sh\ntouch /var/tmp/asked\nsystemctl stop ssh\n" >/usr/local/sbin/shutdown; chmod 755 /usr/local/sbin/shutdown'
done

install_tine 1
on 1 'cat >play.yml' <play.yml
on 1 'umask 077; cat >key' <"$key"
for way in 'localhost, -c local' 'h1, --private-key key'; do
  on 1 "ANSIBLE_HOST_KEY_CHECKING=0 tine apply play.yml --reboot --json -i $way || test \$? = 4" >last
  reports '[it["message"] for it in report["hosts"].values()] == ["It is the controller."] and report["exit_code"] == 4'
done

verb apply
on 2 'echo docker >/run/systemd/container; echo docker >/run/host/container-manager' || on 2 'mount --bind /run/systemd/container /run/host/container-manager'
run 4 --reboot --json --limit h2
reports 'h2["status"] == "reboot_refused" and "docker" in h2["message"]'
shows 1 'find /var/tmp -name asked' ''

run 4 --reboot --reboot-timeout 3 --json
reports '(h1["status"], h2["status"]) == ("unreachable", "reboot_required")'
shows 2 'find /var/tmp -name asked' ''
