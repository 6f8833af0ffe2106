//! The local connection and the runner, driven as the executor drives them.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value as Json, json};
use tine::config::{Config, Setting};
use tine::connection::{AsyncJob, HostSettings, ModuleCall, Pool, Target};
use tine::error::{ErrorKind, Result};
use tine::value::Value;

struct Settings<'a>(Config, &'a Path);

impl HostSettings for Settings<'_> {
    fn get(&self, setting: Setting) -> Result<Option<Value>> {
        Ok(Some(self.0.get(setting).clone()))
    }

    fn playbook_dir(&self) -> &Path {
        self.1
    }
}

fn target(folder: &Path, changes: &[(Setting, &str)]) -> Result<Target> {
    let mut config = Config::from_file(None)?;
    for (setting, value) in [&[(Setting::Transport, "local")], changes].concat() {
        config.set(setting, value)?;
    }
    Target::resolve("localhost", &Settings(config, folder))
}

fn shell(script: &str) -> ModuleCall<'static> {
    let args = json!({"argv": ["sh", "-c", script]}).as_object().unwrap().clone();
    ModuleCall::new(tine_modules::Task { module: "command".to_owned(), args, ..Default::default() })
}

fn with_runner(test: impl FnOnce(&dyn Fn(ModuleCall) -> Result<Json>, &Path)) {
    let folder = tempfile::tempdir().unwrap();
    let (pool, target) = (Pool::new(|_| None), target(folder.path(), &[]).unwrap());
    test(&|call| Ok(serde_json::from_slice(&pool.run_module(&target, call)?).unwrap()), folder.path());
}

#[test]
fn tasks_run_in_the_playbooks_folder_and_share_nothing() {
    with_runner(|run, folder| {
        let call = ModuleCall { environment: vec![("ONCE".into(), "set".into())], ..shell("echo $ONCE $PWD") };
        assert_eq!(run(call).unwrap()["stdout"], format!("set {}", folder.display()));
        assert_eq!(run(shell("echo ${ONCE-unset}")).unwrap()["stdout"], "unset");
        assert_eq!(std::fs::read_dir(folder).unwrap().count(), 0);
    });
}

#[test]
fn a_killed_module_fails_its_own_task_alone() {
    with_runner(|run, _| {
        assert_eq!(run(shell("kill -KILL $PPID")).unwrap()["msg"], "The module was killed by SIGKILL.");
        assert_eq!(run(shell("true")).unwrap()["rc"], 0);
    });
}

#[test]
fn a_task_whose_runner_dies_is_not_sent_again() {
    with_runner(|run, folder| {
        let error = run(shell("echo ran >>log; kill -KILL $(cut -d' ' -f4 /proc/$PPID/stat)")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unreachable);
        assert_eq!(run(shell("true")).unwrap()["rc"], 0);
        assert_eq!(std::fs::read_to_string(folder.join("log")).unwrap(), "ran\n");
    });
}

#[test]
fn a_task_past_its_timeout_is_abandoned() {
    with_runner(|run, _| {
        let call = ModuleCall { timeout: Some(Duration::from_millis(200)), ..shell("sleep 5") };
        assert_eq!(run(call).unwrap_err().kind(), ErrorKind::TimedOut);
        assert_eq!(run(shell("echo next")).unwrap()["stdout"], "next");
    });
}

#[test]
fn an_async_task_reports_through_its_job_file() {
    with_runner(|run, folder| {
        for (script, key, expected) in [("echo done", "stdout", "done"), ("sleep 600", "msg", "Timeout exceeded")] {
            let seconds = if key == "stdout" { 600 } else { 1 };
            let background = Some(AsyncJob { seconds, folder: folder.display().to_string() });
            let started = run(ModuleCall { background, ..shell(script) }).unwrap();
            let read = || serde_json::from_slice::<Json>(&std::fs::read(started["results_file"].as_str()?).ok()?).ok();
            while read().unwrap()["finished"] == false {
                std::thread::sleep(Duration::from_millis(20));
            }
            assert_eq!(read().unwrap()[key], expected);
        }
    });
}

#[test]
fn a_command_moves_more_than_a_pipe_holds_in_both_directions() {
    let input = vec![b'x'; 3 << 20];
    let target = target(Path::new("/"), &[]).unwrap();
    let output = Pool::new(|_| None).exec(&target, "tee /dev/stderr; exit 7", &input, None).unwrap();
    assert!(output.rc == 7 && output.stdout == input && output.stderr == input);
}

#[test]
fn what_is_not_supported_fails_by_name() {
    let refusal = |changes: &[_]| target(Path::new("/"), changes).err().unwrap().to_string();
    assert!(refusal(&[(Setting::Transport, "winrm")]).contains("'winrm'"));
    assert!(refusal(&[(Setting::Become, "true"), (Setting::BecomeMethod, "doas")]).contains("'doas'"));
}
