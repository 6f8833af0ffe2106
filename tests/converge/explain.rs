//! `tine explain`

use crate::Project;

const SITE: &str = "\
- name: Web
  hosts: web
  vars: {port: 8}
  vars_files: [first.yml, second.yml]
  roles: [base, app]
  tasks:
    - vars: {port: 12}
      block:
        - {name: Inner, debug: {}, vars: {port: 13}}
    - include_tasks: more.yml
";

fn project() -> Project {
    let project = Project::new();
    project.write("hosts", "[web]\nh1 port=5\nh1 port=6\n[web:vars]\nport=2\n");
    let files = [
        ("roles/base/defaults/main.yml", 0),
        ("roles/app/defaults/main.yml", 1),
        ("group_vars/all.yml", 3),
        ("group_vars/web.yml", 4),
        ("host_vars/h1.yml", 7),
        ("first.yml", 9),
        ("second.yml", 10),
        ("roles/app/vars/main.yml", 11),
    ];
    files
        .iter()
        .for_each(|(file, port)| project.write(file, &format!("---\nport: {port}\n")));
    project.write("roles/app/tasks/main.yml", "- {name: Install, debug: {}}");
    project.write(
        "more.yml",
        "- set_fact: {port: 14}\n- {name: Probe, command: date, register: port}\n- {name: Late, debug: {}}",
    );
    project.write("site.yml", SITE);
    project
}

/// Its lines, with single spaces.
fn explain(project: &Project, line: &str) -> Vec<String> {
    ending_with(0, project, line)
}

fn ending_with(code: i32, project: &Project, line: &str) -> Vec<String> {
    let ended = project.run(&format!("explain {line}"));
    assert_eq!(ended.code, code, "{line}: {}{}", ended.stdout, ended.stderr);
    ended
        .stdout
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

#[test]
fn every_definition_is_listed_in_order_of_precedence() {
    let project = project();
    let all = [
        "port = \"15\"",
        "wins <CLI option '-e'> extra vars \"15\"",
        "loses site.yml:9 task vars 13",
        "loses site.yml:7 block vars 12",
        "loses roles/app/vars/main.yml:2 role vars 11",
        "loses second.yml:2 vars_files 10",
        "loses first.yml:2 vars_files 9",
        "loses site.yml:3 play vars 8",
        "loses host_vars/h1.yml:2 host_vars of h1 7",
        "loses hosts:3 inventory, the host 6",
        "loses hosts:2 inventory, the host 5",
        "loses group_vars/web.yml:2 group_vars of web 4",
        "loses group_vars/all.yml:2 group_vars of all 3",
        "loses hosts:5 inventory, group web 2",
        "loses roles/app/defaults/main.yml:2 role defaults 1",
        "loses roles/base/defaults/main.yml:2 role defaults 0",
    ];
    assert_eq!(
        explain(&project, "h1 port site.yml --task Inner -e port=15"),
        all
    );
    assert_eq!(
        explain(&project, "h1 port site.yml Web --task 'app : Install'")[2..],
        all[5..]
    );
    assert_eq!(
        explain(&project, "h1 port site.yml --task 'app : Install'")[0],
        "port = 11"
    );
    assert_eq!(explain(&project, "h1 port")[2..], all[9..14]);
}

#[test]
fn what_only_a_run_can_tell_is_not_given_as_a_value() {
    let lines = ending_with(1, &project(), "h1 port site.yml --task Late");
    assert!(lines[0].starts_with("port cannot be told"));
    assert_eq!(lines[1], "leads more.yml:1 set_fact 14");
    assert_eq!(
        lines.last().unwrap(),
        "'Probe' at more.yml:2 may have a part in it."
    );
}

const ROLE: &str = "\
- include_vars: '{{ item }}'
  with_first_found: ['{{ ansible_facts.system }}.yml', default.yml]
- set_fact: {packages: '{{ __packages }}'}
  when: packages is not defined
- set_fact: {sum: '{{ sum | default(0) + item }}'}
  loop: [1, 2]
- {command: echo real, check_mode: false, changed_when: false, register: real}
- {command: echo skipped, register: skipped}
- set_fact: {of_real: '{{ real.stdout }}', dice: '{{ 6 | random }}'}
- set_fact: {of_skipped: '{{ skipped.stdout }}'}
- {include_vars: other.yml, when: real.rc == 0}
- {name: Configure, copy: {content: x, dest: '/etc/{{ service }}.conf'}}
- {name: Tune, lineinfile: {path: '/etc/{{ item }}.conf', line: y, create: true}, loop: [a, daemon], when: real.rc == 0}
- {name: Never, file: {path: /etc/daemon.conf, state: absent}, when: false}
- {name: Look, stat: {path: /etc/daemon.conf}}
";

fn with_role() -> Project {
    let project = Project::new();
    project.write(
        "ansible.cfg",
        "[defaults]\ninventory = hosts\nfact_caching = jsonfile\nfact_caching_connection = facts\n",
    );
    project.write(
        "site.yml",
        "- {hosts: h1, gather_subset: min, tasks: [include_role: {name: app}]}",
    );
    project.write("roles/app/tasks/main.yml", ROLE);
    project.write(
        "roles/app/defaults/main.yml",
        "{service: default, other: default, web: {port: '{{ sum }}', token: '{{ of_real }}'}}",
    );
    project.write(
        "roles/app/vars/Linux.yml",
        "{service: daemon, __packages: [a, b]}",
    );
    project.write("roles/app/vars/default.yml", "{}");
    project.write("roles/app/vars/other.yml", "{other: other}");
    project
}

#[test]
fn a_role_is_followed_from_cached_facts_or_in_a_run() {
    let project = with_role();
    let value = |line: &str| explain(&project, &format!("h1 {line}")).remove(0);
    let cannot_tell =
        |line: &str| ending_with(1, &project, &format!("h1 {line}"))[0].contains("cannot be told");

    assert!(cannot_tell("service site.yml") && cannot_tell("packages site.yml"));
    assert_eq!(project.run("run h1 -m setup -a gather_subset=min").code, 0);
    for way in ["", "--run"] {
        assert_eq!(
            value(&format!("service site.yml {way}")),
            "service = \"daemon\""
        );
        assert_eq!(
            value(&format!("packages[1] site.yml {way}")),
            "packages[1] = \"b\""
        );
        assert_eq!(value(&format!("web.port site.yml {way}")), "web.port = 3");
        assert!(cannot_tell(&format!("of_skipped site.yml {way}")));
    }

    assert!(
        ["web", "of_real", "other", "dice"]
            .iter()
            .all(|it| cannot_tell(&format!("{it} site.yml")))
    );
    assert_eq!(value("web.token site.yml --run"), "web.token = \"real\"");
    assert_eq!(
        value("other site.yml --run --task Tune"),
        "other = \"other\""
    );
}

#[test]
fn callbacks_steer_and_guard_a_run() {
    let project = Project::with_tasks(&["debug: {}"]);
    project.write("group_vars/all.yml", "stage: test");
    project.write(
        "callback_plugins/stage.py",
        "\
import os, sys
from ansible.plugins.callback import CallbackBase

class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = 'aggregate'

    def v2_playbook_on_play_start(self, play):
        if os.path.exists('frozen'):
            sys.exit(7)
        play.get_variable_manager().extra_vars['stage'] = 'live'
",
    );

    let unsure = "A callback in Python may change it. --run finds out.";
    assert!(explain(&project, "h1 stage site.yml").contains(&unsure.into()));
    assert_eq!(
        explain(&project, "h1 stage site.yml --run")[0],
        "stage = \"live\""
    );
    project.write("frozen", "");
    assert!(ending_with(7, &project, "h1 stage site.yml --run").is_empty());
}

#[test]
fn the_tasks_that_manage_a_file_are_named() {
    let project = with_role();
    assert_eq!(
        explain(&project, "h1 --path /etc/daemon.conf --run"),
        [
            "'app : Configure' at roles/app/tasks/main.yml:12 manages it, with copy.",
            "'app : Tune' at roles/app/tasks/main.yml:13 manages it, with lineinfile.",
        ]
    );
    assert_eq!(
        explain(&project, "h1 --path /etc/daemon.conf site.yml"),
        [
            "'app : Configure' at roles/app/tasks/main.yml:12 manages it, with copy.",
            "'app : Tune' at roles/app/tasks/main.yml:13 may manage it, with lineinfile.",
        ]
    );
    ending_with(1, &project, "h1 --path /srv/other");
}

#[test]
fn what_is_not_there_is_an_error() {
    let project = project();
    for (line, words) in [
        ("h1 prot", "'port'"),
        ("h2 port", "no host"),
        ("h1 port site.yml --task Iner", "'Inner'"),
    ] {
        let ended = project.run(&format!("explain {line}"));
        assert!(
            ended.code == 1 && ended.stderr.contains(words),
            "{line}: {}",
            ended.stderr
        );
    }
}

#[test]
fn vaulted_values_stay_hidden_unless_asked_for() {
    let project = Project::new();
    project.write(
        "ansible.cfg",
        "[defaults]\ninventory = hosts\nvault_password_file = password\n",
    );
    project.write("password", "open");
    project.write("group_vars/all/vault.yml", "pin: 424242\nbeaten: 424242\n");
    project.write("secret.txt", "424242");
    assert_eq!(
        project
            .run("vault encrypt group_vars/all/vault.yml secret.txt")
            .code,
        0
    );
    let inline = project
        .run("vault encrypt_string 424242 --name inline")
        .stdout;
    let derived = "url: 'x{{ pin }}'\nnested: ['{{ inline }}']\nother: '{{ hostvars.h2.pin }}'\nread: \"{{ lookup('file', 'secret.txt') }}\"";
    project.write(
        "host_vars/h1.yml",
        &format!("{inline}\n{derived}\nbeaten: '{{{{ 1 + 1 }}}}'\n"),
    );
    project.write(
        "site.yml",
        "- {hosts: h1, tasks: [set_fact: {set: '{{ url | reverse | reverse }}'}, set_fact: {twice: '{{ set }}'}]}",
    );
    for name in [
        "pin", "inline", "url", "nested", "other", "read", "beaten", "set", "twice",
    ] {
        assert!(
            !explain(&project, &format!("h1 {name} site.yml"))
                .concat()
                .contains("424242"),
            "{name}"
        );
        assert!(
            explain(&project, &format!("h1 {name} site.yml --show-vaulted"))
                .concat()
                .contains("424242"),
            "{name}"
        );
    }
    assert_eq!(explain(&project, "h1 beaten")[0], "beaten = 2");
}
