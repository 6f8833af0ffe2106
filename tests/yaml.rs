//! Replays what ansible-core made of YAML documents. `tests/generate/corpus.py` writes the
//! recordings.

use std::path::{Path, PathBuf};
use std::{env, fs};

use tine::value::Origin;
use tine::yaml;

#[test]
fn documents_load_as_in_ansible() {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recorded/yaml.jsonl");
    let recording =
        fs::read_to_string(env::var_os("TINE_YAML_RECORDING").map_or(own, PathBuf::from)).unwrap();
    let difference = |line| {
        let (text, expected): (String, String) = serde_json::from_str(line).unwrap();
        let loaded =
            yaml::load_json_or_yaml(&text, &Origin::new("test.yml"), yaml::Options::default());
        let outcome = loaded.as_ref().map_or("error".into(), |value| value.repr());
        let shared = outcome
            .chars()
            .zip(expected.chars())
            .take_while(|(ours, theirs)| ours == theirs)
            .count();
        let from_there = |text: &str| {
            text.chars()
                .skip(shared.saturating_sub(40))
                .take(120)
                .collect::<String>()
        };
        let (ours, theirs, cause) = (from_there(&outcome), from_there(&expected), loaded.err());
        (outcome != expected).then(|| {
            format!(
                "{:.200}\n  ansible: {theirs}\n  tine:    {ours} {cause:?}\n",
                line
            )
        })
    };
    let differences: Vec<_> = recording.lines().filter_map(difference).collect();
    assert!(recording.lines().count() > 0);
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences.concat()
    );
}
