//! The table in which dnf5 shows a transaction.

use crate::packages::rpm::Package;

/// Below such a row is a line with the old reason and the new.
const REASON_CHANGE: &str = "Reason Change";

#[derive(PartialEq)]
pub struct Item {
    /// In Ansible's word.
    pub action: &'static str,
    pub package: Package,
}

/// There is none if any of it is unclear. What comes is listed before what goes, as in Ansible.
pub fn read(output: &str) -> Option<Vec<Item>> {
    let Some((table, _)) = output.split_once("\nTransaction Summary:\n") else {
        return output.contains("Nothing to do.").then(Vec::new);
    };

    let mut rows = table.lines().skip_while(|it| !it.starts_with("Package "));
    rows.next()?;
    let (mut items, mut section) = (Vec::new(), None);
    for line in rows.filter(|line| !line.is_empty()) {
        if !line.starts_with(' ') {
            section = action_under(line.trim_end())?;
            continue;
        }

        let (action, name, arch, version) =
            match (section, &line.split_whitespace().collect::<Vec<_>>()[..]) {
                (None, _) => continue,
                (Some(REASON_CHANGE), words) if words.contains(&"->") => continue,
                (_, &["replacing", name, arch, version, ..]) if line.starts_with("  ") => {
                    ("Removed", name, arch, version)
                }
                (Some(action), &[name, arch, version, _repository, _size, _unit]) => {
                    (action, name, arch, version)
                }
                _ => return None,
            };
        let package = Package::installed(name, version, arch)?;
        let item = Item { action, package };
        if !items.contains(&item) {
            items.push(item);
        }
    }

    items.sort_by_key(|item| item.action == "Removed");
    Some(items)
}

/// A heading that is known has no action if its rows are no packages of the transaction.
fn action_under(heading: &str) -> Option<Option<&'static str>> {
    let (verb, what) = heading.split_once([' ', ':'])?;
    Some(match (verb, what) {
        ("Skipping", _) | (_, "groups:" | "environmental groups:" | "groups dependencies:") => None,
        ("Installing" | "Upgrading", _) => Some("Installed"),
        ("Downgrading", "") => Some("Downgrade"),
        ("Changing", "reason:") => Some(REASON_CHANGE),
        ("Removing", _) => Some("Removed"),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: &str = "Package Arch Version Repository Size\n\
        Upgrading:\n both x86_64 0:2-1 base 12.0 MiB\n   replacing both x86_64 0:1-1 <unknown> 2.0   B\n\
        Downgrading:\n back noarch 2:1-1 base 2.0   B\n\
        Skipping packages with broken dependencies:\n stuck noarch 2-1 base 2.0   B\n\
        Installing groups:\n Greek Letters\n\nTransaction Summary:\n Upgrading: 1 package\n";

    fn lines(table: &str) -> Option<Vec<String>> {
        let line = |item: Item| format!("{} {}", item.action, item.package);
        Some(read(table)?.into_iter().map(line).collect())
    }

    #[test]
    fn only_packages_that_come_or_go_count() {
        let expected = [
            "Installed both-2-1.x86_64",
            "Downgrade back-2:1-1.noarch",
            "Removed both-1-1.x86_64",
        ];
        assert_eq!(lines(TABLE).unwrap(), expected);
    }

    #[test]
    fn an_unclear_table_is_refused() {
        for (clear, unclear) in [
            ("Downgrading", "Reinstalling"),
            (" base 12", " 12"),
            ("Summary", ""),
        ] {
            assert_eq!(lines(&TABLE.replace(clear, unclear)), None);
        }
    }
}
