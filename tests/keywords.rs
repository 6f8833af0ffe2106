//! Every keyword that ansible-core documents is taken wherever it may stand, and refused elsewhere.

use std::fs;
use std::process::Command;

/// A playbook in which `KEYWORD` belongs to this kind of object. Any other key of a role is its
/// parameter.
const OWNERS: [(&str, &str); 5] = [
    ("Play", "- {hosts: all, KEYWORD}"),
    ("Role", "- {hosts: all, roles: [{role: web, KEYWORD}]}"),
    (
        "Block",
        "- {hosts: all, tasks: [{block: [ping: ], KEYWORD}]}",
    ),
    ("Task", "- {hosts: all, tasks: [{ping: , KEYWORD}]}"),
    ("Handler", "- {hosts: all, handlers: [{ping: , KEYWORD}]}"),
];

fn sample(keyword: &str, kind: &str) -> &'static str {
    match (keyword, kind) {
        ("block", _) => "[ping: ]",
        ("hosts" | "register", _) => "all",
        (_, "list") => "[]",
        (_, "dict" | "class") => "{}",
        (_, "string") => "linear",
        _ => "1",
    }
}

#[test]
fn keywords_are_taken_exactly_where_ansible_takes_them() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("roles/web")).unwrap();
    let loads = |playbook: String| {
        fs::write(folder.path().join("site.yml"), playbook).unwrap();
        let mut tine = Command::new(env!("CARGO_BIN_EXE_tine"));
        tine.args(["playbook", "--syntax-check", "site.yml"])
            .current_dir(folder.path())
            .output()
            .unwrap()
            .status
            .success()
    };
    let mut wrong = Vec::new();
    for line in include_str!("recorded/keywords.txt").lines().skip(1) {
        let [keyword, kind, owners @ ..] = &line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        for (owner, playbook) in OWNERS {
            let is_allowed = owners.contains(&owner);
            // With `block` a task is a block, and `action` takes the place of the module.
            if (owner == "Role" && !is_allowed)
                || (*keyword == "block" && owner != "Play" && !is_allowed)
            {
                continue;
            }
            let playbook = if *keyword == "action" {
                playbook.replace("ping: , ", "")
            } else {
                playbook.into()
            };
            if loads(playbook.replace("KEYWORD", &format!("{keyword}: {}", sample(keyword, kind))))
                != is_allowed
            {
                wrong.push(format!("{keyword} of a {owner}"));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}
