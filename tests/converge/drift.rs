//! What `check` reports, and what `apply` does about it.

use serde_json::json;

use crate::{Project, each, statuses};

const WRITE: &str =
    r#"{name: Write, copy: {content: "port = {{ port | default(80) }}\n", dest: shared.conf}}"#;

#[test]
fn check_groups_hosts_with_the_same_change_and_apply_closes_the_drift() {
    let project = Project::with_tasks(&[WRITE, "group_by: {key: all_of_them}"]);
    project.write("host_vars/h2.yml", "port: 8080");
    project.write("shared.conf", "port = 1\n");
    let report = project.report("check site.yml", 0);
    assert_eq!(
        each(&report["changes"], "hosts"),
        json!([["h1", "h3"], ["h2"]])
    );
    assert!(
        report["changes"][1]["diff"]
            .as_str()
            .unwrap()
            .ends_with("-port = 1\n+port = 8080\n")
    );
    assert_eq!(
        (&report["status"], &report["changes"][0]["source"]),
        (&json!("drifted"), &json!("site.yml:5"))
    );

    let text = project.run("check site.yml --fail-on-drift");
    assert_eq!(
        (text.code, text.stdout.matches("+port = 80\n").count()),
        (5, 1),
        "{}",
        text.stdout
    );
    assert!(text.stdout.contains("  on h1, h3\n") && !text.stdout.contains("TASK ["));
    assert!(
        project
            .run("check site.yml -v")
            .stdout
            .contains("TASK [Write]")
    );
    assert_eq!(
        project.report("apply site.yml --check", 0)["operation"],
        "check"
    );
    assert_eq!(project.read("shared.conf"), "port = 1\n");

    assert_eq!(
        statuses(&project.report("apply site.yml --limit h1", 0)),
        ["converged"]
    );
    assert_eq!(
        project.report("check site.yml --fail-on-drift --limit h1,h3", 0)["status"],
        "converged"
    );
}

#[test]
fn a_task_that_cannot_foresee_its_result_is_unknown() {
    let project = Project::with_tasks(&[
        "{name: Command, command: date, register: probe}",
        "{name: Dependent, file: {path: x, state: touch}, when: probe.stdout != ''}",
        "{name: Raw, raw: date}",
        "{name: Items, shell: date, loop: [1, 2], when: item == 2}",
        "{name: Unwanted, command: date, when: false}",
        "{name: Empty, command: date, loop: []}",
        "{name: Quiet, debug: {verbosity: 3}}",
        "{name: Done, command: {cmd: date, creates: hosts}}",
        "{name: Done too, script: {cmd: hosts, creates: hosts}}",
    ]);
    let report = project.report("check site.yml --fail-on-drift", 0);
    assert_eq!(
        each(&report["unknown"], "task"),
        json!(["Command", "Dependent", "Raw", "Items"])
    );
    assert_eq!(
        (statuses(&report), &report["hosts"]["h1"]["unknown"]),
        (vec!["unknown"; 3], &json!(4))
    );
    assert_eq!(report["status"], "unknown");
}

#[test]
fn no_log_keeps_a_secret_out_of_everything() {
    let project = Project::with_tasks(&[
        "{copy: {content: '{{ item }}', dest: out}, loop: ['{{ secret }}'], no_log: true}",
        "{shell: 'echo {{ secret }} >&2; false', no_log: true, check_mode: false}",
    ]);
    let ended = project.run("check site.yml --var secret=tangerine --stream --events-ndjson");
    assert_eq!(ended.code, 1);
    assert!(!(ended.stdout + &ended.stderr).contains("tangerine"));
}

#[test]
fn only_a_failure_that_stands_gives_1() {
    let project = Project::with_tasks(&[
        "{block: [{name: Rescued, fail: {}}], rescue: [debug: {}]}",
        "{name: Ignored, fail: {}, ignore_errors: true}",
        "{name: Fatal, shell: 'echo why >&2; false', when: inventory_hostname == 'h2'}",
    ]);
    let report = project.report("apply site.yml", 1);
    assert_eq!(statuses(&report), ["converged", "failed", "converged"]);
    assert_eq!(
        each(&report["failures"], "message"),
        json!(["The command exited with a non-zero return code.\nwhy"])
    );
    assert_eq!(
        project.report("apply site.yml --limit h1", 0)["hosts"]["h1"]["failed"],
        0
    );
}

#[test]
fn an_include_that_fails_in_a_loop_is_a_failure() {
    let project = Project::with_tasks(&["{include_tasks: '{{ item }}.yml', loop: [absent]}"]);
    let report = project.report("check site.yml", 1);
    assert_eq!(
        (statuses(&report), each(&report["failures"], "hosts")),
        (vec!["failed"; 3], json!([["h1", "h2", "h3"]]))
    );
}

#[test]
fn a_result_that_asks_for_a_reboot_gives_3() {
    let project = Project::with_tasks(&["{patch: {}, when: inventory_hostname == 'h3'}"]);
    project.write(
        "library/patch",
        "#!/bin/sh\necho '{\"changed\": false, \"reboot_required\": true}'\n",
    );
    assert_eq!(
        statuses(&project.report("apply site.yml", 3)),
        ["converged", "converged", "reboot_required"]
    );
    assert_eq!(
        project.report("check site.yml", 0)["hosts"]["h3"]["reboot_required"],
        true
    );
}

#[test]
fn one_play_is_chosen_by_its_name() {
    let project = Project::new();
    let play = |name| {
        format!("- {{name: {name}, hosts: h1, tasks: [file: {{path: {name}, state: touch}}]}}\n")
    };
    project.write("site.yml", &(play("first") + &play("second")));
    assert_eq!(project.report("apply site.yml second", 0)["play"], "second");
    assert!(project.has("second") && !project.has("first"));
    assert_eq!(
        project.report("apply site.yml third", 2)["errors"][0]["help"],
        "Its plays are: first, second"
    );
}

#[test]
fn variables_rank_as_extra_variables_do_in_the_order_given() {
    let project = Project::with_tasks(&[
        "{copy: {content: '{{ [a, b, c, d, e] | to_json }}', dest: out}, vars: {a: 0}}",
    ]);
    let line = "apply site.yml -l h1 --var a=3 --var b=1 -e b=later -e c=earlier --var c=1.10 --var 'd=[x, 0755]' \
        --var 'e={{ a + 1 }}'";
    project.report(line, 0);
    assert_eq!(
        project.read("out"),
        r#"[3, "later", "1.10", ["x", "0755"], 4]"#
    );
}
