//! No option makes a native module fall back to ansible-core's, whatever its value, but for the
//! few modules that say in the manual what they leave to it.

use std::io::{self, Read, Write};

use serde_json::{Map, Value, json};
use tine_modules::MODULES;
use tine_utils::args::{Param, Type};
use tine_utils::call::{Link, Task};
use tine_utils::os::process::which;
use tine_utils::paths;

/// These find out only as they work whether they can do as Ansible does.
const REFUSING_LATE: [&str; 6] = [
    "apt_key",
    "dnf",
    "dnf5",
    "iptables",
    "mount_facts",
    "rpm_key",
];

struct NoLink;

impl Link for NoLink {
    fn receive(&mut self, _: &str, _: &mut dyn Write) -> io::Result<()> {
        unreachable!("an enquiry moves no file")
    }

    fn send(&mut self, _: &mut dyn Read) -> io::Result<()> {
        unreachable!("an enquiry moves no file")
    }
}

fn refusal(module: &str, args: Map<String, Value>) -> Option<String> {
    let task = Task {
        module: module.into(),
        args,
        check_mode: true,
        ..Task::default()
    };
    tine_modules::refusal(&task, &mut NoLink)?.notes.unsupported
}

fn values_of(option: &Param) -> Vec<Value> {
    match option.kind {
        _ if !option.choices.is_empty() => {
            option.choices.iter().map(|choice| json!(choice)).collect()
        }
        Type::Bool => vec![json!(true), json!(false)],
        Type::Int | Type::Float => vec![json!(1)],
        Type::Dict => vec![json!({})],
        _ => [
            "https://localhost/",
            "ftp://localhost/",
            "ppa:a/b",
            "cp437",
            "HIGH",
            "rpm",
        ]
        .map(Value::from)
        .into(),
    }
}

#[test]
fn no_option_falls_back() {
    let lacks = |program: &&str| which(program).is_none();
    let lacking_file = Some("/etc/locale.gen").filter(|file| !paths::exists(file));
    let excuses: Vec<_> = ["curl", "iconv"]
        .into_iter()
        .filter(lacks)
        .chain(lacking_file)
        .map(|it| format!("without {it}"))
        .collect();

    for spec in MODULES
        .iter()
        .filter(|it| !REFUSING_LATE.contains(&it.name))
    {
        let options = spec.arguments().options;
        let required = options.iter().filter(|option| option.required);
        let least: Map<_, _> = required
            .map(|option| (option.name.to_owned(), values_of(option).remove(0)))
            .collect();

        for (option, value) in options
            .iter()
            .flat_map(|it| values_of(it).into_iter().map(move |value| (it, value)))
        {
            let mut args = least.clone();
            args.insert(option.name.clone(), value.clone());
            let cause = refusal(spec.name, args)
                .filter(|cause| !excuses.iter().any(|excuse| cause.contains(excuse)));
            assert_eq!(cause, None, "{} with {}={value}", spec.name, option.name);
        }
    }
}

/// Only a job in the background makes an enquiry.
#[test]
fn a_task_that_may_be_refused_late_is_no_job() {
    let arguments = [
        json!({"id": "DEADBEEF"}),
        json!({"name": "http://localhost/a.rpm"}),
        json!({"list": "a"}),
        json!({"chain": "A"}),
        json!({}),
        json!({"key": "http://localhost/a"}),
    ];
    for (module, args) in REFUSING_LATE.into_iter().zip(arguments) {
        let cause = refusal(module, serde_json::from_value(args).unwrap());
        assert!(cause.unwrap().contains("background"), "{module}");
    }
}

#[test]
fn another_package_manager_does() {
    let args = json!({"name": "hello", "use": "zypper"})
        .as_object()
        .unwrap()
        .clone();
    assert!(refusal("package", args).unwrap().contains("zypper"));
}

/// The first test only asks the modules. This one shows that they have no other place in which to
/// change their minds.
#[test]
fn a_refusal_comes_only_from_what_the_host_lacks() {
    let sources = glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/**/src/**/*.rs"))
        .unwrap()
        .map(Result::unwrap);
    let refusing = sources.filter(|path| {
        std::fs::read_to_string(path)
            .unwrap()
            .contains("Failure::unsupported(")
    });
    let of_late_refusers = [
        "/apt/key.rs",
        "/dnf/config.rs",
        "/dnf/listing.rs",
        "/dnf/mod.rs",
        "/dnf/options.rs",
        "/dnf/v4/",
        "/dnf/v5/",
        "/iptables/",
        "/mount_facts.rs",
        "/rpm/",
    ];
    let names: Vec<_> = refusing
        .filter(|path| {
            !of_late_refusers
                .iter()
                .any(|it| paths::text(path).contains(it))
        })
        .map(|path| {
            paths::text(&path)
                .rsplit("/src/")
                .next()
                .unwrap()
                .to_owned()
        })
        .collect();
    assert_eq!(
        names,
        [
            "host/charset.rs",
            "host/regex.rs",
            "lib.rs",
            "module/context.rs",
            "module/mod.rs",
            "module/spec.rs",
            "network/mod.rs",
            "system/locale_gen.rs",
            "system/mount/mod.rs",
            "http/curl.rs"
        ]
    );
}
