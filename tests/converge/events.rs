//! `--events-ndjson` and `--on`

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::{HOLD, Project, conforming};

const HOOKS: &str = "--on 'playbook.applied=cat >applied; echo noise >&2' --on 'playbook.failed=cat >failed; false'";

fn names(events: &[Value]) -> Vec<&str> {
    events
        .iter()
        .map(|event| {
            event["event"]
                .as_str()
                .unwrap()
                .trim_start_matches("playbook.")
        })
        .collect()
}

#[test]
fn applied_follows_a_converged_apply_alone_and_failed_any_other_exit() {
    let project = Project::with_tasks(&[
        "file: {path: made, state: directory}",
        "assert: {that: fine | default(true)}",
    ]);
    let cases = [
        ("check site.yml", 0, ["op.step", "op.done"]),
        ("check site.yml --fail-on-drift", 5, ["op.done", "failed"]),
        ("apply site.yml --var fine=false", 1, ["op.done", "failed"]),
        ("apply site.yml other", 2, ["op.error", "failed"]),
        ("apply site.yml", 0, ["op.done", "applied"]),
    ];
    for (line, code, end) in cases {
        let ended = project.run(&format!("{line} --events-ndjson --json {HOOKS}"));
        let (events, report) = (conforming(&ended.stderr), &conforming(&ended.stdout)[0]);
        let (names, last) = (names(&events), events.last().unwrap());
        assert_eq!(
            (ended.code, &names[..2], &names[names.len() - 2..]),
            (code, &["op.start", "op.phase"][..], &end[..])
        );
        assert_eq!(&last["report"], report);
        for hook in ["applied", "failed"] {
            let received = project
                .has(hook)
                .then(|| conforming(&project.read(hook)).remove(0));
            assert_eq!(
                received.as_ref(),
                Some(last).filter(|_| end[1] == hook),
                "{line}"
            );
            std::fs::remove_file(project.path(hook)).ok();
        }
    }
}

#[test]
fn nothing_but_events_reaches_their_stream() {
    let project = Project::with_tasks(&[
        "debug: {msg: \"{{ lookup('pipe', 'echo stray >&2; sleep 0.2') }}\"}",
        "command: {cmd: echo live, executable: ignored}",
        "{command: 'false', retries: 1, delay: 0, ignore_errors: true}",
        "{command: sleep 1.5, async: 60, poll: 1}",
    ]);
    let mut run = project.tine("apply site.yml -l h1 --events-ndjson --stream -v");
    let ended = crate::Ended::from(run.env("ANSIBLE_VERBOSE_TO_STDERR", "1").output().unwrap());
    let events = conforming(&ended.stderr);
    for topic in ["stray", "warning", "stdout", "retry", "wait"] {
        assert!(
            events.iter().any(|event| event["topic"] == topic),
            "{topic}"
        );
    }
    assert!(ended.stdout.contains("PLAY RECAP"));
}

#[test]
fn events_arrive_while_a_task_is_running() {
    let project = Project::with_tasks(&[HOLD]);
    let mut child = project
        .tine("apply site.yml -l h1 --events-ndjson")
        .spawn()
        .unwrap();
    let mut events = BufReader::new(child.stderr.take().unwrap()).lines();
    let mut next_step = || {
        let mut all = events
            .by_ref()
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        all.find(|event| event["event"] == "playbook.op.step")
            .map(|it| json!([it["host"], it["task"], it["status"]]))
    };
    assert_eq!(next_step(), Some(json!(["h1", "Hold", "started"])));
    project.write("go", "");
    assert_eq!(next_step(), Some(json!(["h1", "Hold", "changed"])));
    assert!(child.wait().unwrap().success());
}
