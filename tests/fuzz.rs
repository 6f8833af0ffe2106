//! Feeds mutated input to each parser that reads a host's or a user's bytes. None may panic,
//! overflow its stack or hang.
//!
//! `TINE_FUZZ_SECONDS` keeps each going for that long, and `TINE_FUZZ_SEED` draws other inputs. A
//! long run writes each input to `target/tmp/fuzz-NAME` first, so that it is there after a crash.
//! What a run finds belongs at the end of the samples.

use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;
use std::{env, fs, panic};

use fastrand::Rng;
use tine::config::Config;
use tine::error::Result;
use tine::inventory::{self, Inventory};
use tine::loader::Loader;
use tine::playbook::key_value;
use tine::template::{Engine, Lookup, Plugins, Templar};
use tine::value::{Dict, Origin, Str, Value};
use tine::{action, connection, dict, yaml};
use tine_payload::protocol::{self, Envelope, Reply};
use tine_utils::call::{ModuleNotes, Reason};
use tine_utils::configparser::Ini;
use tine_utils::pattern::{Flags, Glob, Pattern};

const QUICK_ROUNDS: usize = 400;

/// What tends to upset a parser, between spaces.
const IRRITANTS: &str = "\0 \r \n \t \\ ' \" { } [ ] ( ) {{ }} {% %} {# : , - = # ! & * | % ~ . ? é \u{feff} \u{10ffff} \u{2028} \
    0 -1 255 65536 9223372036854775807 -9223372036854775808 1e999 \\u \\x \\N{";

fn mutate(random: &mut Rng, samples: &[Vec<u8>]) -> Vec<u8> {
    let piece = |random: &mut Rng, bytes: &[u8]| {
        let start = random.usize(..=bytes.len());
        start..bytes.len().min(start + random.usize(..24))
    };
    let irritants: Vec<&str> = IRRITANTS.split(' ').chain([" "]).collect();
    let mut input = samples[random.usize(..samples.len())].clone();
    for _ in 0..random.usize(1..5) {
        let (mut place, other) = (
            piece(random, &input),
            &samples[random.usize(..samples.len())],
        );
        let new = match random.u8(..20) {
            0..4 => Vec::new(),
            4..6 => vec![random.u8(..)],
            6..13 => irritants[random.usize(..irritants.len())].into(),
            13..19 => other[piece(random, other)].to_vec(),
            _ => input[place.clone()].repeat(random.usize(2..400)),
        };
        place.end = [place.start, place.end.min(place.start + 1), place.end][random.usize(..3)];
        input.splice(place, new);
    }
    input
}

fn fuzz(name: &str, samples: &[impl AsRef<[u8]>], parse: impl Fn(&[u8])) {
    let setting = |variable| {
        env::var(variable)
            .ok()
            .map(|number| number.parse::<u64>().unwrap())
    };
    let (seconds, mut random) = (
        setting("TINE_FUZZ_SECONDS"),
        Rng::with_seed(setting("TINE_FUZZ_SEED").unwrap_or(1)),
    );
    let samples: Vec<Vec<u8>> = samples
        .iter()
        .map(|sample| sample.as_ref().to_vec())
        .collect();
    let (start, latest) = (
        Instant::now(),
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fuzz-{name}")),
    );
    // Opening it anew for each input would wait for the disk.
    let latest = seconds.map(|_| fs::File::create(latest).unwrap());
    let goes_on = |round: &usize| {
        seconds.map_or(*round < QUICK_ROUNDS, |seconds| {
            start.elapsed().as_secs() < seconds
        })
    };
    let (as_they_are, mutated) = (
        samples.iter().rev().take(20).cloned(),
        (0..).take_while(goes_on),
    );
    for input in as_they_are.chain(mutated.map(|_| mutate(&mut random, &samples))) {
        if let Some(file) = &latest {
            file.write_all_at(&input, 0)
                .and_then(|()| file.set_len(input.len() as u64))
                .unwrap();
        }
        let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| parse(&input)));
        assert!(
            outcome.is_ok(),
            "{name} panicked on {:?}",
            String::from_utf8_lossy(&input)
        );
    }
}

fn fuzz_text(name: &str, samples: &[impl AsRef<[u8]>], parse: impl Fn(Str)) {
    fuzz(name, samples, |bytes| {
        parse(Str::trusted(
            &*String::from_utf8_lossy(bytes),
            Origin::new("fuzz"),
        ))
    });
}

/// Some of the shorter inputs of a recording.
fn recorded(path: &str) -> Vec<String> {
    let recording = fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/recorded")
            .join(path),
    )
    .unwrap();
    let inputs = recording
        .lines()
        .map(|line| serde_json::from_str::<(String, String)>(line).unwrap().0);
    inputs.filter(|input| input.len() < 400).collect()
}

/// A mutated template must not run commands or read files.
struct NoLookups;

impl Plugins for NoLookups {
    fn lookup(&self, _: &Lookup) -> Option<Result<Vec<Value>>> {
        Some(Ok(Vec::new()))
    }

    fn lookup_names(&self) -> Vec<&str> {
        Vec::new()
    }
}

fn engine() -> Arc<Engine> {
    let config = Arc::new(Config::from_file(None).unwrap());
    Engine::new(
        config.clone(),
        Arc::new(Loader::new(config, Default::default())),
        Arc::new(NoLookups),
    )
}

#[test]
fn frames() {
    let replies = [
        Reply::Heartbeat,
        Reply::Want(vec!["src".into()]),
        Reply::Chunk(vec![7; 300]),
        Reply::Done(Envelope::of("{}")),
        Reply::Done(Envelope {
            notes: all_notes(),
            ..Envelope::of("{}")
        }),
    ];
    fuzz(
        "frames",
        &replies.map(|reply| protocol::encode(&reply).unwrap()),
        |bytes| {
            let mut arrived = bytes.to_vec();
            while let Ok(Some(reply)) = protocol::take::<Reply>(&mut arrived) {
                assert!(protocol::encode(&reply).unwrap().len() <= bytes.len());
            }
        },
    );
}

fn all_notes() -> ModuleNotes {
    ModuleNotes {
        unsupported: Some("a manager".into()),
        is_logged: true,
        cause: Some("b".into()),
        reason: Some(Reason::NotFound),
        interpreter: Some("/p".into()),
        junk: None,
    }
}

#[test]
fn replies() {
    let samples = [
        r#"{"changed": true, "rc": -1, "stdout": "a\r\nb\ud83d\ude00", "stderr": null, "results": 1.5e3, "_ansible_no_log": false}"#,
        r#"{"ansible_facts": {"a": [{"__ansible_type": "t", "value": [NaN]}]}, "ansible_stats": {"data": {"n": 1}}, "add_host": {}}"#,
        r#"{"failed": 1, "exception": {"event": {"msg": "a", "chain": {"event": {"msg": "b"}}}}}"#,
        r#"{"warnings": ["w"], "deprecations": [{"event": {"msg": "d"}, "deprecator": {"resolved_name": "a.b.c"}, "date": 1}]}"#,
    ];
    fuzz("replies", &samples, |bytes| {
        let envelope = Envelope {
            result: bytes.to_vec(),
            notes: all_notes(),
        };
        let Ok(outcome) =
            action::read_reply(envelope, Default::default()).map(|reply| reply.outcome)
        else {
            return;
        };
        assert!(
            !outcome
                .data
                .keys()
                .any(|key| key.to_text().starts_with("_ansible_")
                    || key.as_str() == Some("add_host"))
        );
    });
}

#[test]
fn yaml_documents() {
    fuzz_text("yaml", &recorded("yaml.jsonl"), |text| {
        yaml::load_json_or_yaml(&text, &Origin::new("fuzz"), yaml::Options::default()).ok();
    });
}

#[test]
fn templates() {
    let (engine, text) = (engine(), include_str!("recorded/templates/variables.yml"));
    let variables = engine
        .loader()
        .parse(text, &Origin::new("variables.yml"))
        .unwrap();
    let templar = Templar::new(&engine, Arc::new(variables.as_dict().unwrap().clone()));
    let mut samples = [
        recorded("templates/chosen.jsonl"),
        recorded("templates/generated.jsonl"),
    ]
    .concat();
    // These are slow on purpose, or look at the machine.
    samples.retain(|sample| {
        !["password_hash", "vault", "glob"]
            .iter()
            .any(|word| sample.contains(word))
    });
    fuzz_text("templates", &samples, |text| {
        // A long chain of filters takes its time to reach the limit on the size of a text.
        if text.matches('|').count() < 16 {
            templar.render(&text.into()).ok();
        }
    });
}

#[test]
fn configuration_files() {
    let samples = [
        "[defaults]\nforks = 5 ; five\n# note\nroles_path: a:\n  b\n\n[DEFAULT]\nbare\n[ssh_connection]\na=%(b)s\n",
    ];
    fuzz_text("configuration", &samples, |text| {
        drop(Ini::parse(&text, &Origin::new("fuzz")))
    });
}

#[test]
fn inventories() {
    let samples = [
        "lone:22 a=1 b='x y' c=\"[1, {'k': (2,)}]\" # note\n[web]\nw[01:03:2].example [::1]:2222\ndb-[a:c]\n",
        "[web]\nw\n[all:children]\nweb\n[web:vars]\nport = 0x50\nansible_group_priority=2\n[up:children]\nweb\n",
    ];
    let (engine, folder) = (engine(), tempfile::tempdir().unwrap());
    let path = folder.path().join("hosts.ini").display().to_string();
    fuzz("inventories", &samples, |bytes| {
        fs::write(&path, bytes).unwrap();
        let (extra_vars, cached_facts) = (Dict::new(), Box::new(|_: &str| Ok(Dict::new())));
        let context = inventory::Context {
            engine: engine.clone(),
            extra_vars,
            cached_facts,
            use_cache: false,
            keeps_provenance: false,
        };
        Inventory::load(std::slice::from_ref(&path), context).ok();
    });
}

#[test]
fn host_patterns() {
    let samples = [
        "all:!web:&db",
        "web[0:1],db[-1],w*",
        "~(w|d)\\d+$",
        "[::1]:22,w[1-2]",
        "web[1:]:!w?",
    ];
    let groups = dict! { "all" => Value::from_iter(["w1", "w2", "d1"]), "web" => Value::from_iter(["w1", "w2"]) };
    let config = Config::from_file(None).unwrap();
    fuzz_text("host-patterns", &samples, |text| {
        drop(inventory::select_among(&groups, &[text], &config))
    });
}

#[test]
fn regular_expressions_and_globs() {
    let samples = [
        r"(?i)^(?P<a>[\w.-]+?)\s*=(?!x)(b|\d{1,3})*(?P=a)\Z",
        r"(?x) [^]\\a-f] \1 (?<=a)\N{DIGIT ONE}",
        r"\g<1>\0[!a-]*?",
    ];
    fuzz_text("regular-expressions", &samples, |text| {
        Glob::new(&text).matches("a.b");
        Pattern::new(&text, Flags::default())
            .and_then(|pattern| pattern.sub(&text, "a.b = 12a.b", 0))
            .ok();
    });
}

#[test]
fn key_value_arguments() {
    let samples = [
        r#"a=1 b="two \"words\"" c={{ d | e('f g') }} {% if x %}h{% endif %}"#,
        "echo \\\n 'a=\\x41\\u00e9' chdir=/ \\=b",
    ];
    fuzz_text("key-value", &samples, |text| {
        for is_command in [false, true] {
            key_value::parse(&text, is_command).ok();
        }
    });
}

#[test]
fn known_hosts() {
    let samples = [
        "*.corp,!db.corp,[w?b]:22 ssh-rsa AAAA note\n@revoked |1|c2FsdA==|aGFzaA== t AAAA\n@cert-authority * t AA==\n",
    ];
    fuzz_text("known-hosts", &samples, |text| {
        assert!(connection::known_keys(&text, "app.corp").len() <= text.lines().count());
    });
}
