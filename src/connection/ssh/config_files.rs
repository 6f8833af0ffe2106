//! A glance at OpenSSH's configuration files, only to learn whether `ssh -G` must be asked about a host.
//!
//! That costs as much as three logins, and the files of most controllers have nothing to say about most hosts.

use std::path::Path;

use super::matches_patterns;

const MAX_INCLUDE_DEPTH: usize = 16;

/// What stock and hardened files set for every host, and what is taken from here without asking.
pub const STOCK_KEYWORDS: [&str; 6] =
    ["sendenv", "hashknownhosts", "gssapiauthentication", "ciphers", "macs", "kexalgorithms"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Influence {
    /// Nothing but stock keywords.
    Stock,
    /// The same for all hosts that have this influence.
    Shared,
    Particular,
}

struct Line {
    /// In lower case.
    keyword: String,
    words: Vec<String>,
    /// The patterns of the enclosing `Host` lines.
    conditions: Vec<Vec<String>>,
}

pub struct ConfigFiles(Vec<Line>);

impl ConfigFiles {
    pub fn read(home: &Path) -> ConfigFiles {
        let mut files = ConfigFiles(Vec::new());
        for (folder, name) in [(&*home.join(".ssh"), "config"), (Path::new("/etc/ssh"), "ssh_config")] {
            files.read_file(&folder.join(name), (home, folder), &[], 0);
        }
        files
    }

    /// `roots` are the folders that `~` and relative names in an `Include` start from.
    fn read_file(&mut self, path: &Path, roots: (&Path, &Path), outer: &[Vec<String>], depth: usize) {
        let mut conditions = outer.to_vec();
        for text in String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).lines().map(str::trim) {
            if text.is_empty() || text.starts_with('#') {
                continue;
            }
            let (keyword, rest) = text.split_once([' ', '\t', '=']).unwrap_or((text, ""));
            let words = shlex::split(rest.trim_start_matches([' ', '\t', '='])).unwrap_or_default();
            match keyword.to_ascii_lowercase().as_str() {
                "host" => conditions = [outer, &[words]].concat(),
                "include" if depth < MAX_INCLUDE_DEPTH && !rest.contains(['%', '$']) => {
                    for word in &words {
                        let pattern = word.strip_prefix("~/").map_or_else(|| roots.1.join(word), |it| roots.0.join(it));
                        for file in glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten() {
                            self.read_file(&file, roots, &conditions, depth + 1);
                        }
                    }
                }
                keyword => {
                    if keyword == "match" {
                        conditions = outer.to_vec();
                    }
                    self.0.push(Line { keyword: keyword.to_owned(), words, conditions: conditions.clone() });
                }
            }
        }
    }

    fn lines_for(&self, host: &str) -> impl Iterator<Item = &Line> {
        let holds = |patterns: &Vec<String>| matches_patterns(host, patterns.iter().map(String::as_str));
        self.0.iter().filter(move |line| line.conditions.iter().all(holds))
    }

    pub fn influence(&self, host: &str) -> Influence {
        self.lines_for(host).map(Line::influence).max().unwrap_or(Influence::Stock)
    }

    /// All words given for a keyword, in the order in which OpenSSH reads them.
    pub fn words(&self, host: &str, keyword: &str) -> Vec<String> {
        self.lines_for(host).filter(|line| line.keyword == keyword).flat_map(|line| line.words.clone()).collect()
    }
}

impl Line {
    fn influence(&self) -> Influence {
        let is_for_all = self.conditions.iter().flatten().all(|pattern| pattern == "*");
        let names_the_host = self.words.iter().any(|word| word.contains('%'))
            || matches!(self.keyword.as_str(), "match" | "include" | "hostname" | "canonicalizehostname");
        let withdraws_variables = self.keyword == "sendenv" && self.words.iter().any(|word| word.starts_with('-'));
        if !is_for_all || names_the_host {
            Influence::Particular
        } else if STOCK_KEYWORDS.contains(&self.keyword.as_str()) && !withdraws_variables {
            Influence::Stock
        } else {
            Influence::Shared
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn influence(files: &[(&str, &str)], host: &str) -> Influence {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        let mut config = ConfigFiles(Vec::new());
        config.read_file(&folder.path().join("config"), (folder.path(), folder.path()), &[], 0);
        config.influence(host)
    }

    #[test]
    fn only_lines_that_reach_a_host_count() {
        let config = [("config", "Host github.com *.corp !db.corp\n  User git\nHost *\n  SendEnv LANG\n")];
        assert_eq!(influence(&config, "web1"), Influence::Stock);
        assert_eq!(influence(&config, "db.corp"), Influence::Stock);
        assert_eq!(influence(&config, "web.corp"), Influence::Particular);
        assert_eq!(influence(&[("config", "User=admin")], "web1"), Influence::Shared);
    }

    #[test]
    fn what_cannot_be_judged_here_is_left_to_ssh() {
        assert_eq!(influence(&[("config", "Host other\nMatch exec true\n Port 2")], "web1"), Influence::Particular);
        assert_eq!(
            influence(&[("config", "Include *.conf"), ("a.conf", "Host web?\nPort 2")], "web1"),
            Influence::Particular
        );
        assert_eq!(influence(&[("config", "Include config")], "web1"), Influence::Particular);
    }
}
