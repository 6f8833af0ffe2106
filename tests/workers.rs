//! The processes of a run: workers are really forked, as many as `--forks` says, and none outlives
//! the run.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::{Command, Output};

/// A lookup runs in the worker, so the parent of its shell is that worker.
const TELL_WORKER: &str = r#"debug: {msg: "worker {{ lookup('pipe', 'echo $PPID') }} "}"#;

/// Each tells of the Python in which it runs: its process, and the plugin host's.
const PLUGINS: [(&str, &str); 2] = [
    (
        "filter_plugins",
        "import os\nclass FilterModule:\n  def filters(self):\n    \
         return {'own': lambda name: getattr(os, name)()}\n",
    ),
    (
        "lookup_plugins",
        "import os\nfrom ansible.plugins.lookup import LookupBase\nclass LookupModule(LookupBase):\n  \
         def run(self, terms, **_):\n    return [getattr(os, terms[0])()]\n",
    ),
];

fn run(hosts: usize, tasks: &[&str], args: &[&str], env: &[(&str, &str)]) -> (u32, Output) {
    let folder = tempfile::tempdir().unwrap();
    let tasks: String = tasks.iter().map(|task| format!("  - {task}\n")).collect();
    fs::write(
        folder.path().join("site.yml"),
        format!("- hosts: all\n  gather_facts: false\n  tasks:\n{tasks}"),
    )
    .unwrap();
    for (kind, code) in PLUGINS.iter().filter(|_| tasks.contains("own")) {
        fs::create_dir(folder.path().join(kind)).unwrap();
        fs::write(folder.path().join(kind).join("own.py"), code).unwrap();
    }
    let inventory: String = (1..=hosts).map(|number| format!("h{number},")).collect();
    let child = Command::new(env!("CARGO_BIN_EXE_tine"))
        .args(["playbook", "site.yml", "-c", "local", "-i", &inventory])
        .args(args)
        .env("HOME", folder.path())
        .envs(env.iter().copied())
        .current_dir(folder.path())
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    (child.id(), child.wait_with_output().unwrap())
}

fn workers(output: &Output) -> BTreeSet<u32> {
    let text = String::from_utf8_lossy(&output.stdout);
    text.split("\"worker ")
        .skip(1)
        .map(|rest| rest.split(' ').next().unwrap().parse().unwrap())
        .collect()
}

#[test]
fn there_are_as_many_workers_as_forks_but_no_more_than_hosts() {
    for (hosts, forks, expected) in [(8, "1", 1), (8, "3", 3), (8, "8", 8), (2, "50", 2)] {
        let (controller, output) =
            run(hosts, &[TELL_WORKER, TELL_WORKER], &["--forks", forks], &[]);
        let workers = workers(&output);
        assert_eq!(workers.len(), expected, "{hosts} hosts, {forks} forks");
        assert!(!workers.contains(&controller));
    }
}

#[test]
fn no_worker_outlives_the_run() {
    let (_, output) = run(3, &[TELL_WORKER], &[], &[]);
    // A process closes its files, and so its queue, a moment before it is gone.
    let has_files = |pid: &u32| {
        fs::read_dir(Path::new("/proc").join(pid.to_string()).join("fd"))
            .is_ok_and(|it| it.count() > 0)
    };
    assert_eq!(workers(&output).len(), 3);
    assert!(!workers(&output).iter().any(has_files));
}

#[test]
fn past_the_cap_a_worker_carries_several_busy_hosts() {
    // Each host waits until all four have begun, which they only can if all four run at once.
    let meet = "{shell: 'touch at-{{ inventory_hostname }}; until [ $(ls at-* | wc -l) = 4 ]; do sleep 0.05; done', timeout: 60}";
    let (_, output) = run(
        4,
        &[meet, TELL_WORKER],
        &["--forks", "4"],
        &[("TINE_MAX_WORKERS", "2")],
    );
    assert!(output.status.success());
    assert_eq!(workers(&output).len(), 2);
}

#[test]
fn a_worker_that_dies_fails_its_own_task_and_is_replaced() {
    let die = r#"{debug: {msg: "{{ lookup('pipe', 'kill -KILL $PPID') }}"}, when: inventory_hostname == 'h1', throttle: 1}"#;
    let check = "assert: {that: kept == inventory_hostname}";
    let (_, output) = run(
        4,
        &["set_fact: {kept: '{{ inventory_hostname }}'}", die, check],
        &["--forks", "2"],
        &[],
    );
    let text = String::from_utf8_lossy(&output.stdout);
    assert_eq!(output.status.code(), Some(2));
    assert_eq!(
        (
            text.matches("failed=1").count(),
            text.matches("ok=2 ").count()
        ),
        (1, 3),
        "{text}"
    );
}

/// The processes that an expression names, on each of so many hosts.
fn processes(hosts: usize, forks: &str, expression: &str) -> BTreeSet<u32> {
    let task = format!(r#"debug: {{msg: "worker {{{{ {expression} }}}} "}}"#);
    let (_, output) = run(hosts, &[&task], &["--forks", forks], &[]);
    assert!(output.status.success());
    workers(&output)
}

#[test]
fn all_workers_share_one_plugin_host() {
    assert_eq!(processes(8, "8", "lookup('own', 'getppid')").len(), 1);
    assert_eq!(processes(8, "8", "'getppid' | own").len(), 1);
}

#[test]
fn a_lookup_gets_a_fork_for_each_task_and_a_filter_does_not() {
    assert_eq!(processes(40, "1", "lookup('own', 'getpid')").len(), 40);
    assert!((1..10).contains(&processes(40, "1", "'getpid' | own").len()));
}

#[test]
fn a_plugin_host_that_dies_is_replaced() {
    let tell = r#"debug: {msg: "worker {{ lookup('own', 'getppid') }} "}"#;
    let kill = r#"{shell: "kill -KILL {{ lookup('own', 'getppid') }}; sleep 0.5", run_once: true}"#;
    let (_, output) = run(3, &[tell, kill, tell], &[], &[]);

    assert!(output.status.success());
    assert_eq!(workers(&output).len(), 2);
}

#[test]
fn a_list_that_grows_in_a_loop_is_not_kept_once_for_each_step() {
    let kilobytes = |items: usize| {
        let append = format!(
            r#"{{set_fact: {{users: "{{{{ users | default([]) + [{{'uid': item}}] }}}}"}}, loop: "{{{{ range({items}) | list }}}}"}}"#
        );
        let peak = r#"debug: {msg: "worker {{ lookup('pipe', 'grep VmHWM /proc/$PPID/status').split()[1] }} "}"#;
        let (_, output) = run(1, &[&append, peak], &[], &[]);
        workers(&output).pop_first().unwrap()
    };

    // A copy for each step would be two million values.
    assert!(kilobytes(2000) < kilobytes(1) + 20_000);
}
