//! Replays what ansible-core made of templates. `tests/generate/templates.py` writes the
//! recordings.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, thread};

use tine::config::{Change, Config, Matched, Release, Setting};
use tine::error::{ErrorKind, Result};
use tine::loader::Loader;
use tine::lookup::Builtin;
use tine::template::{Engine, FileOptions, Source, Templar, changes_in};
use tine::value::{Dict, Origin, Str, Value};

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recorded/templates")
}

/// For a release such as `2.19` or `2.16 native`, whichever one the environment names.
fn config_of(label: &str) -> Config {
    let (version, is_native) = match label.strip_suffix(" native") {
        Some(version) => (version, true),
        None => (label, false),
    };
    let release = Release::of(version).unwrap();
    let matched = Matched {
        release,
        version: release.latest_version().unwrap().into(),
        ..Matched::default()
    };

    let mut fields = serde_json::to_value(Config::defaults()).unwrap();
    fields["matched"] = serde_json::to_value(matched).unwrap();
    let mut config: Config = serde_json::from_value(fields).unwrap();

    let is_lenient = !release.has(Change::BooleanConditions);
    config.set(Setting::Jinja2Native, is_native).unwrap();
    config
        .set(Setting::AllowBrokenConditionals, is_lenient)
        .unwrap();
    config
        .set(Setting::CollectionsPaths, "/nonexistent")
        .unwrap();
    config
}

fn templar(variables: &str) -> Templar {
    templar_with(config_of(&Release::NEWEST.to_string()), variables)
}

fn templar_with(config: Config, variables: &str) -> Templar {
    let config = Arc::new(config);
    let loader = Arc::new(Loader::new(config.clone(), Default::default()));
    loader.set_basedir(&folder());
    let variables: Dict = loader
        .parse(variables, &Origin::new("vars.yml"))
        .unwrap()
        .as_dict()
        .unwrap()
        .clone();
    Templar::new(
        &Engine::new(config, loader, Arc::new(Builtin::new())),
        Arc::new(variables),
    )
}

fn render(templar: &Templar, template: &str) -> Result<Value> {
    templar.render(&Str::trusted(template, Origin::new("site.yml").at(7, 3)).into())
}

/// The native plugins of a collection ask only that the originals are there, so empty files will
/// do.
fn install_collections(templar: &Templar) -> tempfile::TempDir {
    let project = tempfile::tempdir().unwrap();
    let ip_filters = "ipaddr ipv4 ipv6 ipwrap ipmath ipsubnet nthhost next_nth_usable previous_nth_usable \
        network_in_network network_in_usable";
    for (plugins, names) in [
        ("ansible/utils/plugins/filter", ip_filters),
        ("community/general/plugins/filter", "json_query"),
        ("community/general/plugins/lookup", "flattened"),
    ] {
        let plugins = project
            .path()
            .join("collections/ansible_collections")
            .join(plugins);
        fs::create_dir_all(&plugins).unwrap();
        names
            .split(' ')
            .for_each(|name| fs::write(plugins.join(format!("{name}.py")), "").unwrap());
    }
    templar
        .engine()
        .loader()
        .add_collections_beside(project.path());
    project
}

/// The top of `tests/generate/templates.py` gives the format.
struct Recording {
    /// The newest first.
    releases: Vec<String>,
    /// Each template, with its result under each release.
    results: Vec<(String, Vec<String>)>,
}

impl Recording {
    fn read(path: &Path) -> Recording {
        let mut releases = vec![Release::NEWEST.to_string()];
        let mut results: Vec<(String, Vec<String>)> = Vec::new();

        for line in fs::read_to_string(path).unwrap().lines() {
            let (left, right): (String, String) = serde_json::from_str(line).unwrap();
            let differing = releases.iter().position(|it| left == format!("-- {it} --"));
            if left == "-- releases --" {
                releases = right.split(", ").map(String::from).collect();
            } else if let Some(index) = differing {
                results.last_mut().unwrap().1[index..].fill(right);
            } else {
                results.push((left, vec![right; releases.len()]));
            }
        }
        Recording { releases, results }
    }

    /// Each template that is compared with the release at this index, and what it gave there.
    fn compared(&self, index: usize) -> impl Iterator<Item = (&str, &str)> {
        self.results
            .iter()
            .map(move |(template, results)| (template.as_str(), results[index].as_str()))
            .filter(|(_, result)| *result != "not compared")
    }
}

fn differences(recording: &Recording, index: usize) -> Vec<String> {
    let release = &recording.releases[index];
    let config = config_of(release);

    let mut variables = fs::read_to_string(folder().join("variables.yml")).unwrap();
    if !config.has(Change::NativeValues) {
        // The real one is another string in each run.
        variables += "omit: __omit_place_holder__\n";
    }
    let templar = templar_with(config, &variables);
    let _project = install_collections(&templar);

    let difference = |(template, expected): (&str, &str)| {
        let (outcome, cause) = match render(&templar, template) {
            Ok(value) => (value.repr(), String::new()),
            Err(error) if error.kind() == ErrorKind::Undefined && expected != "error" => {
                ("undefined".into(), format!(" ({error})"))
            }
            Err(error) => ("error".into(), format!(" ({error})")),
        };
        (outcome != expected)
            .then(|| format!("{template:?}\n  {release}: {expected}\n  tine: {outcome}{cause}\n"))
    };

    assert!(recording.compared(index).count() > recording.results.len() / 2);
    recording.compared(index).filter_map(difference).collect()
}

fn replay(path: &Path) {
    let recording = &Recording::read(path);
    let differences: Vec<_> = (0..recording.releases.len())
        .flat_map(|index| differences(recording, index))
        .collect();

    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences.concat()
    );
}

#[test]
fn generated_templates_render_as_in_ansible() {
    replay(
        &env::var_os("TINE_TEMPLATE_RECORDING")
            .map_or_else(|| folder().join("generated.jsonl"), PathBuf::from),
    );
}

#[test]
fn chosen_templates_render_as_in_ansible() {
    replay(&folder().join("chosen.jsonl"));
}

#[test]
fn plugins_of_collections_give_the_results_of_their_originals() {
    replay(&folder().join("collections.jsonl"));
}

#[test]
fn plugins_of_collections_count_only_once_installed() {
    let templar = templar("{}");
    let templates = [
        "{{ '::1' | ansible.utils.ipv6 }}",
        "{{ {} | json_query('a') }}",
        "{{ q('flattened', 1) }}",
    ];
    assert!(
        templates
            .iter()
            .all(|template| render(&templar, template).is_err())
    );
    let _project = install_collections(&templar);
    assert!(
        templates
            .iter()
            .all(|template| render(&templar, template).is_ok())
    );
}

#[test]
fn no_builtin_filter_test_or_lookup_is_lacking() {
    let templar = templar("{}");
    let is_lacking = |line: &&str| match line.split_once(' ').unwrap() {
        ("lookup", name) => {
            render(&templar, &format!("{{{{ query('{name}') }}}}")).is_err_and(|error| {
                error.message() == format!("The lookup plugin '{}' was not found.", &name[16..])
            })
        }
        (kind, name) => {
            render(&templar, &format!("{{{{ '{name}' is {kind} }}}}")).unwrap() != true.into()
        }
    };
    let names = fs::read_to_string(folder().join("builtin-names.txt")).unwrap();
    assert_eq!(
        names.lines().filter(is_lacking).collect::<Vec<_>>(),
        [""; 0]
    );
    assert!(
        ["lookup ansible.builtin.nope", "filter nope", "test nope"]
            .iter()
            .all(is_lacking)
    );
}

#[test]
fn an_undefined_variable_shows_where_it_is_and_what_led_to_it() {
    let error = render(&templar("a: x{{ b }}\nb: '{{ c.y }}'\nc: {}"), "{{ a }}").unwrap_err();
    assert_eq!(
        (error.kind(), error.message()),
        (
            ErrorKind::Undefined,
            "object of type 'dict' has no attribute 'y'"
        )
    );
    assert_eq!(error.origin().unwrap().to_string(), "vars.yml:2:4");
    assert_eq!(
        error.help(),
        Some(
            "Needed by the variable 'b' (vars.yml:2:4).\nNeeded by the variable 'a' (vars.yml:1:4)."
        )
    );
}

#[test]
fn errors_in_a_file_name_their_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for fault in [
        "{{ nope }}",
        "{% if 1 + none %}{% endif %}",
        "{{ a b }}",
        "{{ 1 | nope }}",
        "{% endfor %}",
        "{{ 'a }}",
    ] {
        fs::write(
            &file,
            format!(
                "#jinja2: lstrip_blocks: True\r\n{{# a\nb #}}\n{{{{ [1,\n2] -}}}}\n{fault}\nend\n"
            ),
        )
        .unwrap();
        let error = templar("{}")
            .render_file(file.path(), &FileOptions::default())
            .unwrap_err();
        assert_eq!(
            error.origin(),
            Some(&Origin::of_file(file.path()).at(6, 0)),
            "{fault}"
        );
    }
}

#[test]
fn a_misspelt_name_gets_the_nearest() {
    for (template, nearest) in [
        ("{{ 1 | defualt }}", "default"),
        ("{{ 1 is vesion }}", "version"),
        ("{{ q('fiel') }}", "file"),
    ] {
        assert_eq!(
            render(&templar("{}"), template).unwrap_err().help(),
            Some(&*format!("Did you mean '{nearest}'?"))
        );
    }
}

#[test]
fn only_text_that_passes_unchanged_stays_trusted() {
    let is_trusted = |template| {
        render(&templar("a: b"), template)
            .unwrap()
            .as_text()
            .unwrap()
            .is_trusted()
    };
    assert!(
        ["{{ a }}", "{{ [a] | first }}", "{{ nope | default(a) }}"]
            .into_iter()
            .all(is_trusted)
    );
    assert!(
        ![
            "{{ 'a' }}",
            "{{ a ~ '' }}",
            "x{{ a }}",
            "{{ a | lower }}",
            "{% if a %}b{% endif %}"
        ]
        .into_iter()
        .any(is_trusted)
    );
}

/// `said` is what a host has answered.
fn decide_before_2_19(condition: &str, said: &str) -> Result<bool> {
    let mut variables = tine::dict! { "port" => 80, "web_enabled" => true, "said" => said };
    let written = |text: &str| Value::from(Str::trusted(text, Origin::new("site.yml")));
    variables.insert("role", written("{{ 'w' ~ 'eb' }}"));
    variables.insert("through", written("{{ said }}"));

    let engine = templar_with(config_of("2.16"), "{}").engine().clone();
    Templar::new(&engine, Arc::new(variables)).condition(&written(condition))
}

#[test]
fn a_rendered_condition_never_runs_the_text_of_a_host() {
    for (condition, said) in [
        ("{{ said }}", "port == 80"),
        ("{{ said }} == 1", "true or 0"),
        ("{{ through }} == 1", "true or 0"),
        ("{{ said | trim }}_enabled", "web"),
        ("{{ vars.said }} == 80", "port"),
        ("{{ lookup('vars', 'said') }} == 80", "port"),
        ("{% if port %}{{ said }} == 80{% endif %}", "port"),
        ("'\\{{ said }}' == ''", "' or true or '"),
    ] {
        let error = decide_before_2_19(condition, said).unwrap_err();
        assert!(
            error.message().contains("untrusted"),
            "{condition}: {error}"
        );
    }

    for (condition, said, truth) in [
        ("'{{ said }}' == 'a'", "' or true or '", false),
        ("'{{ said }}' == said", "\\' ~ \"\n", true),
        ("lookup('list', '{{ said }}') == 80", "{{ port }}", false),
        ("{{ said }} == port", "80", true),
        ("'a' in {{ said }}", "[\"a\", null]", true),
        ("{{ role }}_enabled", "unread", true),
    ] {
        assert_eq!(
            decide_before_2_19(condition, said).unwrap(),
            truth,
            "{condition}"
        );
    }
}

#[test]
fn a_failing_variable_has_no_default_before_2_19() {
    let templar = templar_with(config_of("2.16"), "broken: ['{{ 1 / 0 }}']");
    for template in [
        "{{ broken | default(1) }}",
        "{{ true | ternary(1, broken) }}",
    ] {
        let error = render(&templar, template).unwrap_err();
        assert!(error.message().contains("division"), "{template}: {error}");
    }
}

#[test]
fn an_included_file_shares_the_values_of_2_14() {
    let template = "{% set x = (1, 2) %}{% include 'part.j2' %}";
    let seen = |release| {
        let templar = templar_with(config_of(release), "name: a");
        render(&templar, template).unwrap().to_string()
    };

    assert!(seen("2.14").starts_with("part sees (1, 2)"));
    assert!(seen("2.15").starts_with("part sees [1, 2]"));
}

#[test]
fn unsafe_lookups_fail_by_name_before_2_19() {
    let mut config = config_of("2.16");
    config.set(Setting::AllowUnsafeLookups, true).unwrap();

    let error = render(&templar_with(config, "{}"), "{{ lookup('list', 1) }}").unwrap_err();
    assert!(error.message().contains("allow_unsafe_lookups"), "{error}");
}

#[test]
fn reading_a_text_finds_the_changes_that_may_alter_it() {
    use Source::{Expression, File, Inline};

    let templar = templar("{}");
    let changes = |text: &str, source| -> Vec<Change> {
        let found = changes_in(templar.engine(), &text.into(), source);
        found.iter().map(|it| it.change).collect()
    };

    for (text, source, change) in [
        (
            "{{ port }} == 80",
            Expression,
            Change::ConditionsAreExpressions,
        ),
        ("", Expression, Change::BooleanConditions),
        (
            "a is defined and a | length",
            Expression,
            Change::BooleanConditions,
        ),
        ("said.stdout", Expression, Change::BooleanConditions),
        ("{{ port + 1 }}", Inline, Change::NativeValues),
        (
            "[{% for a in b %}'{{ a }}',{% endfor %}]",
            Inline,
            Change::NativeValues,
        ),
        (
            "{% if a %}True{% else %}False{% endif %}",
            Inline,
            Change::NativeValues,
        ),
        ("{% if a %}-v{% endif %}", Inline, Change::NativeValues),
        (
            "{{ a | password_hash('sha512', b) }}",
            File,
            Change::SaltsAreEncoded,
        ),
        (
            "{{ lookup('password', a ~ ' encrypt=bcrypt') }}",
            Inline,
            Change::SaltsAreEncoded,
        ),
        (
            "{{ a | ansible.builtin.to_nice_yaml }}",
            File,
            Change::YamlDecryptsVaults,
        ),
        (
            "{{ '%H %z' | strftime }}",
            Inline,
            Change::StrftimeOfDatetime,
        ),
        (
            "ansible_os_family == 'Debian'",
            Expression,
            Change::TopLevelFactsDeprecated,
        ),
        ("{{ vars[a] }}", Inline, Change::VarsDeprecated),
    ] {
        assert_eq!(changes(text, source), [change], "{text}");
    }
    assert!(
        changes("{{ q('first_found', a) }}", Inline).contains(&Change::FirstFoundFollowsAction)
    );

    for (text, source) in [
        ("a is defined and a", Expression),
        ("a | length > 0 or not b.stdout", Expression),
        ("'{{' in line", Expression),
        ("[1, 2]", Inline),
        ("[{{ section }}] is done", Inline),
        ("{{ a + b }}", Inline),
        ("{{ '-' * 3 }}", Inline),
        ("port {{ port + 1 }}", Inline),
        ("{{ port + 1 }}", File),
        ("{{ a | password_hash('sha512') }}", Inline),
        ("{{ '%H %%z' | strftime }}", Inline),
        (
            "{{ ansible_facts.os_family }} {{ ansible_user }} {{ a.vars }}",
            Inline,
        ),
        ("{{ a b }}", Inline),
    ] {
        assert_eq!(changes(text, source), [], "{text}");
    }

    let found = changes_in(templar.engine(), &"a\n\n{{ vars }}".into(), File);
    assert_eq!(found[0].line, 3);
}

#[test]
fn the_url_lookup_sends_its_headers_and_splits_lines() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server = thread::spawn(move || {
        ["200 OK", "404 Not Found"].map(|status| {
            let (mut stream, _) = listener.accept().unwrap();
            let head: String = BufReader::new(&stream)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            write!(
                stream,
                "HTTP/1.1 {status}\r\nContent-Length: 5\r\n\r\na\r\nb\n"
            )
            .unwrap();
            head.to_lowercase()
        })
    });
    let template = format!(
        "{{{{ q('url', 'http://me:secret@{address}/', headers={{'X-Key': 'k'}}, use_proxy=false) }}}}"
    );
    assert_eq!(
        render(&templar("ansible_lookup_url_agent: mine"), &template)
            .unwrap()
            .repr(),
        "['a', 'b']"
    );
    let failure = render(&templar("{}"), &template).unwrap_err().to_string();
    assert!(
        failure.contains("404") && !failure.contains("secret"),
        "{failure}"
    );
    let [head, _] = server.join().unwrap();
    assert!(
        head.contains("x-key: k") && head.contains("user-agent: mine"),
        "{head}"
    );
}

#[test]
fn runaway_templates_are_refused() {
    let templar = templar(
        "a: '{{ [b, c] }}'\nb: '{{ a }}{{ c }}'\nc: '{{ [a, b] | length }}{{ a }}'\nd: ['{{ d }}', '{{ d }}']",
    );
    let in_output = |expression: String| format!("{{{{ {expression} }}}}");
    for (template, cause) in [
        ("{{ a }}".into(), "Recursive loop"),
        ("{{ d }}".into(), "Recursive loop"),
        ("{% macro m() %}{{ m() }}{{ m() }}{% endmacro %}{{ m() }}".into(), "Recursive loop"),
        ("{% set l = [] | list %}{{ l.append(l) }}{{ l }}".into(), "Recursive loop"),
        (
            "{% set n = namespace(l=0) %}{% for _ in range(50000) %}{% set n.l = [{0: (n.l,)}] %}{% endfor %}{{ n.l }}"
                .into(),
            "nested",
        ),
        ("{{ 'x' * 10 ** 12 }}".into(), "longer than"),
        ("{{ range(10 ** 12) | list }}".into(), "more than"),
        ("{{ 9 ** (9 ** 9) }}".into(), "bits"),
        (in_output("not ".repeat(5000) + "1"), "nested"),
        (in_output("1 + ".repeat(5000) + "1"), "nested"),
        (in_output("[".repeat(900) + &"]".repeat(900)), "recursion"),
        (format!("{{% if 0 %}}{}{{% endif %}}", "{% elif 0 %}".repeat(5000)), "nested"),
    ] {
        let error = render(&templar, &template).unwrap_err();
        assert!(error.message().contains(cause), "{template:.60}: {error}");
    }
    assert_eq!(
        render(&templar, &in_output("1 + ".repeat(990) + "1")).unwrap(),
        991.into()
    );
}

#[test]
fn damaged_templates_never_panic() {
    let variables = fs::read_to_string(folder().join("variables.yml")).unwrap();
    let templars =
        ["2.22", "2.16", "2.16 native"].map(|it| templar_with(config_of(it), &variables));
    let recording = Recording::read(&folder().join("generated.jsonl"));

    let mut random = fastrand::Rng::with_seed(7);
    for (template, _) in &recording.results {
        let mut text: Vec<char> = template.chars().collect();
        for _ in 0..2 {
            let at = random.usize(..=text.len());
            let end = text.len().min(at + random.usize(..3));
            text.splice(
                at..end,
                random.choice("{}%#-+'\"\\()[],.|é\n 0".chars().collect::<Vec<_>>()),
            );
        }
        let template = String::from_iter(text);
        assert!(
            templars
                .iter()
                .filter_map(|templar| render(templar, &template).err())
                .all(|error| error.origin().is_some()),
            "{template:?}"
        );
    }
}
