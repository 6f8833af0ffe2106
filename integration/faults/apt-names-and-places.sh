# apt refuses a release and a name that it does not know, even for what is installed, and sources go where apt reads them.
printf '[ssh_connection]\npipelining = true\n' >ansible.cfg
on 1 'mkdir /srv/sources; mv /etc/apt/sources.list /srv/main.list
  echo "Dir::Etc { sourcelist \"/srv/main.list\"; sourceparts \"/srv/sources\"; };" >/etc/apt/apt.conf.d/places'
playbook <<'YAML'
- hosts: h1
  gather_facts: false
  become: true
  tasks:
    - {apt: {name: bash, default_release: unknown}, register: result, failed_when: result is success}
    - {apt: {name: "bash:any"}, register: result, failed_when: result is success}
    - {apt: {name: "python3:any"}}
    - {apt: {name: "bash:native"}}
    - {apt: {name: "less:any", state: absent}}
    - apt_repository: {repo: "deb [trusted=yes] copy:/srv/repo ./", update_cache: false}
    - apt_repository: {repo: "deb copy:/srv/other ./", filename: other, update_cache: false}
YAML
run 0
recap 1 changed=1
shows 1 'find /srv/sources /etc/apt/sources.list.d -type f' /srv/sources/other.list
