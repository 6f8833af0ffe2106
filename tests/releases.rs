//! Writes the manual's table of releases, and checks that the one on file is current.

use std::path::Path;

use tine::config::Change;

const HEADING: &str = "## What each release has changed\n";

const INTRODUCTION: &str = "
Each line holds from its release on. tine follows all of them, in both directions.
`TINE_RECORD=1 cargo test --test releases` writes this section from tine's table.

| Since | Change |
|---|---|
";

#[test]
fn the_manual_lists_every_change() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/releases.md");
    let on_file = std::fs::read_to_string(&path).unwrap();
    let (prose, _) = on_file.split_once(HEADING).unwrap();

    let row = |change: Change| format!("| {} | {} |\n", change.since(), change.what());
    let rows: String = Change::all().map(row).collect();
    let page = [prose, HEADING, INTRODUCTION, &rows].concat();

    if std::env::var_os("TINE_RECORD").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), page);
}
