//! The findings of a check, for people.

use indexmap::IndexMap;

use super::report::{Finding, Findings, Report};
use crate::callback::{Display, Stream, host_list};
use crate::config::Setting;
use crate::event;

/// Without `-v`, a longer label of a loop's item is cut.
const LONGEST_LABEL: usize = 60;

/// Without `-v`, further items that have come to the same are counted.
const MOST_LABELS: usize = 8;

pub fn show(report: &Report, display: &Display) {
    let heading = |text| display.print(&format!("\n{text}"));

    if let Some(moved) = &report.moved {
        for (findings, title, mark) in [
            (&moved.gone, "Expected, but no longer so:", "-"),
            (&moved.new, "New, or different from what was expected:", "+"),
        ] {
            if !findings.0.is_empty() {
                heading(title);
                show_findings(findings, mark, Setting::ColorChanged, display);
            }
        }
        return;
    }

    show_findings(&report.changes, "~", Setting::ColorChanged, display);
    show_findings(&report.unknown, "?", Setting::ColorSkip, display);
    show_findings(&report.failures, "!", Setting::ColorError, display);
    if !report.accepted.0.is_empty() {
        heading("Accepted drift:");
        match event::verbosity() {
            0 => show_findings(
                &without_diffs(&report.accepted),
                "=",
                Setting::ColorOk,
                display,
            ),
            _ => show_findings(&report.accepted, "=", Setting::ColorOk, display),
        }
    }

    if !report.unused_acceptances.is_empty() {
        heading("These entries of accepted drift match no change:");
    }
    for entry in &report.unused_acceptances {
        let source = entry.source.as_deref().unwrap_or_default();
        let line = format!("  {source}: {}", entry.reason);
        display.print_in(Setting::ColorWarn, Stream::Out, &line);
    }
}

/// Hosts that differ only in their diffs come together.
fn without_diffs(findings: &Findings) -> Findings {
    let mut brief = Findings::default();
    for (finding, hosts) in &findings.0 {
        for host in hosts.keys() {
            brief.add(
                Finding {
                    diff: None,
                    ..finding.clone()
                },
                host,
            );
        }
    }
    brief
}

/// Each task stands once, and under it each set of hosts.
fn show_findings(findings: &Findings, mark: &str, colour: Setting, display: &Display) {
    let mut tasks: IndexMap<_, IndexMap<_, Vec<_>>> = IndexMap::new();
    for (finding, hosts) in &findings.0 {
        let by_hosts = tasks.entry((&finding.task, &finding.source)).or_default();
        let hosts = Vec::from_iter(hosts.keys());
        by_hosts.entry(hosts).or_default().push(finding);
    }

    for ((task, source), by_hosts) in tasks {
        let line = format!("{mark} {task}  {}", source.as_deref().unwrap_or_default());
        display.print("");
        display.print_in(colour, Stream::Out, line.trim_end());

        for (hosts, findings) in by_hosts {
            display.print(&format!("  on {}", host_list(hosts)));
            show_items(&findings, display);
        }
    }
}

/// Items that have come to the same share their lines.
fn show_items(findings: &[&Finding], display: &Display) {
    let mut alike: IndexMap<_, Vec<_>> = IndexMap::new();
    for finding in findings {
        let labels = alike.entry((&finding.message, &finding.diff)).or_default();
        labels.extend(finding.item.as_deref());
    }

    for ((message, diff), labels) in alike {
        if !labels.is_empty() {
            display.print(&format!("    {}", name_items(&labels)));
        }
        for line in message.iter().flat_map(|text| text.lines()) {
            display.print(&format!("    {line}"));
        }
        for line in diff.iter().flat_map(|diff| diff.lines()) {
            display.print_diff_line("    ", line);
        }
    }
}

fn name_items(labels: &[&str]) -> String {
    let word = if labels.len() == 1 { "item" } else { "items" };
    if event::verbosity() > 0 {
        return format!("{word}: {}", labels.join(", "));
    }

    let named = Vec::from_iter(labels.iter().take(MOST_LABELS).map(|label| cut(label)));
    match labels.len() - named.len() {
        0 => format!("{word}: {}", named.join(", ")),
        rest => format!("{word}: {} and {rest} more", named.join(", ")),
    }
}

fn cut(label: &str) -> String {
    let first_line = label.lines().next().unwrap_or_default();
    let start: String = first_line.chars().take(LONGEST_LABEL).collect();
    if start.len() < label.trim_end().len() {
        start + "..."
    } else {
        start
    }
}
