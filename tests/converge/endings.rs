//! Runs that are refused, stopped, or end before their playbook does.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::{Ended, HOLD, Project, TINE, conforming, each, statuses, wait_until};

#[test]
fn a_second_run_is_refused_and_a_killed_run_leaves_no_lock() {
    let project = Project::with_tasks(&[HOLD]);
    let mut first = project.tine("apply site.yml -l h1").spawn().unwrap();
    wait_until(|| project.has("held-h1"));
    let report = project.report("check site.yml", 4);
    assert_eq!(statuses(&report), ["busy", "incomplete", "incomplete"]);
    let message = report["errors"][0]["message"].as_str().unwrap();
    assert!(
        message.contains(&format!("(process {}) has held it since 20", first.id())),
        "{message}"
    );
    project.report("check site.yml -l h2", 0);
    first.kill().and_then(|()| first.wait()).unwrap();
    wait_until(|| project.run("check site.yml").code == 0);
}

#[test]
fn the_hosts_are_free_when_a_hook_runs() {
    let project = Project::with_tasks(&["debug: {}"]);
    project.report(
        &format!("apply site.yml --on 'playbook.applied={TINE} check site.yml && touch free'"),
        0,
    );
    assert!(project.has("free"));
}

#[test]
fn the_time_limit_names_what_was_still_running() {
    let project = Project::with_tasks(&[HOLD, "file: {path: later, state: touch}"]);
    let report = project.report(
        "apply site.yml -l h2 --time-limit 3 --on 'playbook.failed=touch go; sleep 1'",
        4,
    );
    assert_eq!(
        (&report["status"], each(&report["still_running"], "task")),
        (&json!("timed_out"), json!(["Hold"]))
    );
    assert!(project.has("go") && !project.has("later"));
}

#[test]
fn an_interrupted_run_reports() {
    let project = Project::with_tasks(&[HOLD]);
    let child = project
        .tine("apply site.yml -l h1 --events-ndjson")
        .spawn()
        .unwrap();
    wait_until(|| project.has("held-h1"));
    kill(Pid::from_raw(child.id() as i32), Signal::SIGTERM).unwrap();
    let ended = Ended::from(child.wait_with_output().unwrap());
    assert_eq!(
        (
            ended.code,
            &conforming(&ended.stderr).pop().unwrap()["event"]
        ),
        (99, &json!("playbook.failed"))
    );
    assert!(ended.stdout.contains("Still running on h1"));
}

#[test]
fn an_early_end_is_explained_with_the_handlers_that_never_ran() {
    let project = Project::new();
    let cases = [
        (
            "any_errors_fatal: true",
            "the task 'Break' failed on h1, and any_errors_fatal is set",
            "h1, h2, h3",
        ),
        (
            "max_fail_percentage: 10",
            "33% of a batch failed in the play 'all', which is over max_fail_percentage",
            "h1, h2, h3",
        ),
        (
            "serial: 1",
            "no hosts were left in a batch of the play 'all'",
            "h1",
        ),
    ];
    std::os::unix::fs::symlink(TINE, project.path("ansible-playbook")).unwrap();
    for (keyword, reason, hosts) in cases {
        let tasks = "[{command: date, notify: topic}, {name: Break, fail: {}, when: inventory_hostname == 'h1'}]";
        let handlers = "[{name: Restart, listen: topic, debug: {}}, {name: Idle, debug: {}}]";
        project.write(
            "site.yml",
            &format!("- {{hosts: all, gather_facts: no, {keyword}, tasks: {tasks}, handlers: {handlers}}}"),
        );
        let words = format!(
            "The run ended early: {reason}.\nThese handlers were notified and never ran:\n  Restart: {hosts}\n"
        );
        let as_ansible = Ended::from(
            project
                .program("./ansible-playbook")
                .arg("site.yml")
                .output()
                .unwrap(),
        );
        assert_eq!((as_ansible.code, &as_ansible.stderr), (2, &words));
        assert!(
            !as_ansible.stdout.contains("early")
                && project.run("apply site.yml").stdout.contains(&words)
        );
        let report = project.report("apply site.yml", 1);
        assert_eq!(
            (statuses(&report), &report["ended_early"]),
            (vec!["failed", "incomplete", "incomplete"], &json!(reason))
        );
    }
}
