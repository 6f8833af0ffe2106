//! The manual's links lead somewhere, and its table has each of tine's own settings.

use std::fs;
use std::path::{Path, PathBuf};

use tine::config::Setting;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> impl Iterator<Item = PathBuf> {
    let matches = |pattern| glob::glob(&format!("{ROOT}/{pattern}")).unwrap();
    ["*.md", "docs/*.md"]
        .into_iter()
        .flat_map(matches)
        .map(Result::unwrap)
}

/// The names that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let headings = text.lines().filter_map(|line| line.strip_prefix('#'));
    let anchor = |heading: &str| {
        let words = heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-");
        words.replace(
            |letter: char| !letter.is_alphanumeric() && letter != '-',
            "",
        )
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split_once(')'));

        for (link, _) in links.filter(|(link, _)| !link.starts_with("https:")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            if !target.exists() || !(anchor.is_empty() || anchors(&target).contains(&anchor.into()))
            {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn each_setting_of_tines_own_is_in_the_table() {
    let page = fs::read_to_string(format!("{ROOT}/docs/settings.md")).unwrap();
    let definitions = Setting::ALL.iter().map(|setting| setting.definition());
    let own: Vec<_> = definitions
        .filter_map(|it| Some((it.ini.strip_prefix("tine.")?, it.env)))
        .collect();

    assert!(!own.is_empty());
    for (key, variable) in own {
        assert!(
            page.contains(&format!("| `{key}` | `{variable}` |")),
            "{key}"
        );
    }
}
