//! Which changes between releases may give a template or a condition another meaning, as far as its
//! parse can tell.

mod result;

use super::syntax::tree::{Applied, Argument, Expr, Statement, Template};
use super::syntax::walk::{Node, walk};
use super::{Engine, Source, Syntax, is_template};
use crate::config::Change;
use crate::loader::short_name;
use crate::value::{Str, Value};

#[derive(Debug, PartialEq)]
pub struct Affected {
    pub change: Change,
    /// Within the text, counted from 1.
    pub line: u32,
}

/// [`Source::Expression`] stands for a condition. Text that is not well formed has no changes, and
/// the release that is being matched plays no part.
pub fn changes_in(engine: &Engine, text: &Str, source: Source) -> Vec<Affected> {
    let parse = |source| engine.parse(text, source, &Syntax::default()).ok();
    let is_condition = source == Source::Expression;

    let (template, of_whole) = match source {
        _ if is_condition && text.trim().is_empty() => (None, Some(Change::BooleanConditions)),
        _ if is_condition
            && is_template(text)
            && let Some(template) = parse(Source::Inline) =>
        {
            (Some(template), Some(Change::ConditionsAreExpressions))
        }
        _ if !is_condition && !is_template(text) => (None, None),
        _ => {
            let template = parse(source);
            let change = template.as_ref().and_then(|it| of_result(it, source));
            (template, change)
        }
    };

    let mut found = Vec::from_iter(of_whole.map(|change| Affected { change, line: 1 }));
    if let Some(template) = template {
        walk(&template.body, &mut |node, line| {
            for change in of_node(node) {
                let affected = Affected {
                    change: *change,
                    line,
                };
                if !found.contains(&affected) {
                    found.push(affected);
                }
            }
        });
    }
    found
}

fn of_result(template: &Template, source: Source) -> Option<Change> {
    let only_output = match &template.body[..] {
        [only] if let Statement::Output(expr) = &only.statement => Some(expr),
        _ => None,
    };

    match source {
        Source::Expression => only_output
            .is_some_and(result::is_no_boolean)
            .then_some(Change::BooleanConditions),
        Source::Inline => (only_output.is_some_and(result::is_number)
            || result::may_be_data_or_nothing(&template.body))
        .then_some(Change::NativeValues),
        Source::File | Source::Included => None,
    }
}

fn of_node(node: Node) -> &'static [Change] {
    match node {
        Node::Name(name) if name == "vars" => &[Change::VarsDeprecated],
        Node::Name(name) if is_fact(name) => &[Change::TopLevelFactsDeprecated],
        Node::Filter(subject, filter) => of_filter(subject, filter),
        Node::Test(test) if short_name(&test.name) == "regex" => {
            match argument(&test.arguments, 3, "match_type").and_then(constant_text) {
                None | Some("search" | "match" | "fullmatch") => &[],
                Some(_) => &[Change::StrictMatchType],
            }
        }
        Node::Lookup(name, arguments) => match short_name(name) {
            "first_found" => &[
                Change::FirstFoundSkipsFiles,
                Change::FirstFoundFollowsAction,
            ],
            "password" if arguments.iter().any(asks_to_encrypt) => &[Change::SaltsAreEncoded],
            _ => &[],
        },
        Node::Name(_) | Node::Test(_) => &[],
    }
}

fn of_filter(subject: Option<&Expr>, filter: &Applied) -> &'static [Change] {
    let given = |place, name| argument(&filter.arguments, place, name).is_some();

    match short_name(&filter.name) {
        "password_hash" if given(1, "salt") => &[Change::SaltsAreEncoded],
        "to_yaml" | "to_nice_yaml" if !given(usize::MAX, "vault_behavior") => {
            &[Change::YamlDecryptsVaults]
        }
        "strftime" => {
            let format = subject.and_then(constant_text).unwrap_or_default();
            let has = |field| format.split("%%").any(|part| part.contains(field));
            match has("%f") || has("%Z") || (has("%z") && !given(1, "utc")) {
                true => &[Change::StrftimeOfDatetime],
                false => &[],
            }
        }
        "union" | "intersect" | "difference" | "symmetric_difference" => {
            &[Change::UnorderedSetFilters]
        }
        _ => &[],
    }
}

/// `place` does not count the subject of a filter or a test.
fn argument<'a>(arguments: &'a [Argument], place: usize, name: &str) -> Option<&'a Expr> {
    let is_wanted = |(index, argument): (usize, &'a Argument)| match argument {
        Argument::Positional(value) if index == place => Some(value),
        Argument::Named(given, value) if *given == name => Some(value),
        _ => None,
    };
    arguments.iter().enumerate().find_map(is_wanted)
}

fn constant_text(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Constant(Value::Str(text)) | Expr::Embedded(text) => Some(text),
        _ => None,
    }
}

fn asks_to_encrypt(argument: &Argument) -> bool {
    fn is_in_term(term: &Expr) -> bool {
        match term {
            Expr::Concat(parts) => parts.iter().any(is_in_term),
            Expr::Arithmetic(_, left, right) => is_in_term(left) || is_in_term(right),
            other => constant_text(other).is_some_and(|text| text.contains("encrypt=")),
        }
    }

    match argument {
        Argument::Named(name, _) => *name == "encrypt",
        Argument::Positional(term) => is_in_term(term),
        Argument::Spread(_) | Argument::SpreadNamed(_) => false,
    }
}

/// Many other variables start with `ansible_` too, so only the facts that `setup` is known for count.
fn is_fact(name: &str) -> bool {
    const WHOLE: &str = "apparmor architecture cmdline date_time device_links devices dns domain \
        env fqdn hostname interfaces lo lsb lvm machine machine_id mounts nodename os_family \
        pkg_mgr proc_cmdline python python_version service_mgr uptime_seconds user_dir user_gecos \
        user_gid user_id user_shell user_uid";
    const STARTS: &str = "all_ipv bios_ board_ chassis_ default_ipv distribution effective_ kernel \
        memfree_ memory_ memtotal_ processor product_ real_ selinux ssh_host_key_dsa \
        ssh_host_key_e ssh_host_key_rsa swap system userspace_ virtualization_";

    name.strip_prefix("ansible_").is_some_and(|fact| {
        WHOLE.split(' ').any(|whole| fact == whole)
            || STARTS.split(' ').any(|start| fact.starts_with(start))
    })
}
