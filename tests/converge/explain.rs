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
    let ended = project.run(&format!("explain {line}"));
    assert_eq!(ended.code, 0, "{}", ended.stderr);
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
    assert_eq!(explain(&project, "h1 port site.yml")[0], "port = 11");
    assert_eq!(explain(&project, "h1 port")[2..], all[9..14]);
}

#[test]
fn earlier_tasks_count_as_far_as_they_can_be_foreseen() {
    let lines = explain(&project(), "h1 port site.yml --task Late");
    assert_eq!(lines[..2], ["port = 14", "wins more.yml:1 set_fact 14"]);
    assert_eq!(
        lines.last().unwrap(),
        "The task 'Probe' at more.yml:2 may set it in a run."
    );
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
    for name in ["pin", "inline", "url", "nested", "other", "read", "beaten"] {
        assert!(
            !explain(&project, &format!("h1 {name}"))
                .concat()
                .contains("424242"),
            "{name}"
        );
        assert!(
            explain(&project, &format!("h1 {name} --show-vaulted"))
                .concat()
                .contains("424242"),
            "{name}"
        );
    }
    assert_eq!(explain(&project, "h1 beaten")[0], "beaten = 2");
}
