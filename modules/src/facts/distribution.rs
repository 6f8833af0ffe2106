//! Which distribution the host runs: a first guess from `os-release`, refined by the first release
//! file that is recognised.

use tine_utils::os::process::ask;
use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::Report;

use super::{setting, value};
use crate::module::Context;

const OS_RELEASE: &str = "/etc/os-release";

/// Looks at a file's text, and if it is of this variety, returns what it adds to the guess.
type Reader = fn(&str, &Report) -> Option<Report>;

const RELEASE_FILES: &[(&str, &str, Reader)] = &[
    ("/etc/altlinux-release", "Altlinux", |text, _| {
        by_first_word(text, "ALT")
    }),
    ("/etc/oracle-release", "OracleLinux", |text, _| {
        by_first_word(text, "Oracle Linux")
    }),
    ("/etc/slackware-version", "Slackware", |text, _| {
        Some(report!("version": text.strip_prefix("Slackware ")?))
    }),
    ("/etc/centos-release", "CentOS", centos),
    ("/etc/redhat-release", "UnionTech", uniontech),
    ("/etc/redhat-release", "RedHat", |text, _| {
        by_first_word(text, "Red Hat")
    }),
    ("/etc/openwrt_release", "OpenWrt", openwrt),
    (OS_RELEASE, "Amazon", amazon),
    ("/etc/alpine-release", "Alpine", |text, _| {
        Some(report!("version": text))
    }),
    ("/etc/arch-release", "Archlinux", |_, _| {
        Some(Report::default())
    }),
    (OS_RELEASE, "Archlinux", |text, _| {
        text.contains("Arch Linux").then(Report::default)
    }),
    (OS_RELEASE, "SUSE", suse),
    (OS_RELEASE, "UnionTech", uniontech),
    (OS_RELEASE, "Debian", debian),
    ("/etc/lsb-release", "Debian", debian),
    ("/usr/lib/os-release", "ClearLinux", clear_linux),
    (OS_RELEASE, "Flatcar", |text, _| {
        (field(text, "ID")? == "flatcar").then(Report::default)
    }),
    (OS_RELEASE, "NA", unknown),
];

const FAMILIES: &[(&str, &str)] = &[
    (
        "RedHat",
        "RHEL,Fedora,CentOS,Scientific,SLC,Ascendos,CloudLinux,PSBM,OracleLinux,OVS,OEL,Amazon,Virtuozzo,\
         XenServer,Alibaba,EulerOS,openEuler,AlmaLinux,Rocky,TencentOS,EuroLinux,Kylin Linux Advanced Server",
    ),
    (
        "Debian",
        "Ubuntu,Raspbian,Neon,KDE neon,Linux Mint,SteamOS,Devuan,Kali,Cumulus Linux,Pop!_OS,Parrot,Pardus GNU/Linux,\
         Uos,Deepin,OSMC",
    ),
    (
        "Suse",
        "SuSE,SLES,SLED,openSUSE,openSUSE Tumbleweed,SLES_SAP,SUSE_LINUX,openSUSE Leap",
    ),
    ("Archlinux", "Antergos,Manjaro"),
    ("Mandrake", "Mandriva"),
    ("Gentoo", "Funtoo"),
    ("ClearLinux", "Clear Linux OS,Clear Linux Mix"),
];

/// Distributions that were families of their own before a change.
const LATER_MEMBERS: &[(&str, &str, Change)] = &[
    ("RedHat", "Amzn,MIRACLE", Change::AmznIsRedHat),
    ("RedHat", "UnionTech", Change::UnionTechIsRedHat),
    ("Debian", "Linux Mint Debian Edition", Change::LmdeIsDebian),
    (
        "Debian",
        "Univention Corporate Server",
        Change::UniventionIsDebian,
    ),
    ("Suse", "ALP-Dolomite", Change::AmznIsRedHat),
    ("Suse", "SL-Micro", Change::SlMicroIsSuse),
    ("Suse", "openSUSE MicroOS", Change::LmdeIsDebian),
];

/// A word in the release file, and the name that it stands for.
const DEBIAN_KIN: &[(&str, &str)] = &[
    ("Debian", "Debian"),
    ("Raspbian", "Debian"),
    ("Ubuntu", "Ubuntu"),
    ("SteamOS", "SteamOS"),
    ("Kali", "Kali"),
    ("Parrot", "Parrot"),
    ("Devuan", "Devuan"),
    ("Cumulus", "Cumulus Linux"),
    ("Mint", "Linux Mint"),
    ("UOS", "Uos"),
    ("uos", "Uos"),
    ("Deepin", "Deepin"),
    ("deepin", "Deepin"),
    ("LMDE", "Linux Mint Debian Edition"),
];

pub fn collect(context: &Context) -> Report {
    let os = value(OS_RELEASE)
        .or_else(|| value("/usr/lib/os-release"))
        .unwrap_or_default();
    let mut facts = guess(&os);

    let is_known = |variety: &str| variety != "UnionTech" || context.has(Change::UnionTechIsRedHat);
    for (path, variety, read) in RELEASE_FILES
        .iter()
        .filter(|(_, variety, _)| is_known(variety))
    {
        // Arch's file counts by being there.
        let is_flag = *path == "/etc/arch-release";
        let text = if is_flag {
            paths::is_file(path).then(String::new)
        } else {
            value(path)
        };
        if let Some(found) = text.and_then(|text| read(&text, &facts)) {
            facts.merge(report!("name": variety, "file_path": path, "file_variety": variety));
            facts.merge(if is_flag {
                found
            } else {
                found.with("file_parsed", true)
            });
            break;
        }
    }
    let name = facts
        .get("name")
        .and_then(|name| name.as_str())
        .unwrap_or_default()
        .to_owned();
    let later = LATER_MEMBERS
        .iter()
        .filter(|(.., change)| context.has(*change));
    let family = FAMILIES
        .iter()
        .copied()
        .chain(later.map(|(family, members, _)| (*family, *members)))
        .find(|(_, members)| members.split(',').any(|member| member == name));
    let full_key = |key: &str| {
        if key == "name" {
            "distribution".to_owned()
        } else {
            format!("distribution_{key}")
        }
    };
    let mut facts: Report = facts
        .into_iter()
        .map(|(key, value)| (full_key(&key), value))
        .collect();
    facts.set(
        "os_family",
        family.map_or(name.as_str(), |(family, _)| family),
    );

    if context.has(Change::CpeAndPathFacts) {
        facts.set(
            "distribution_cpe_name",
            field(&os, "CPE_NAME").filter(|name| !name.is_empty()),
        );
    }
    facts
}

pub fn fact(name: &str, context: &Context) -> String {
    collect(context)
        .get(name)
        .and_then(|fact| fact.as_str())
        .unwrap_or_default()
        .to_owned()
}

fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    setting(text, '=', name)
}

fn in_parentheses(text: &str) -> Option<&str> {
    Some(text.split_once('(')?.1.split_once(')')?.0)
}

/// A line such as `CentOS Linux release 7.9.2009 (Core)`, from the first file that has one.
fn release_line() -> Option<(String, String)> {
    ["centos", "fedora", "oracle", "redhat", "rocky"]
        .into_iter()
        .find_map(|id| Some((id.to_owned(), value(format!("/etc/{id}-release"))?)))
}

fn guess(os: &str) -> Report {
    let (file_id, line) = release_line().unwrap_or_default();
    let id = field(os, "ID").unwrap_or(&file_id).to_lowercase();
    let in_line = line
        .split_whitespace()
        .find(|word| word.starts_with(|letter: char| letter.is_ascii_digit()));
    let is_like_debian =
        id == "debian" || field(os, "ID_LIKE").is_some_and(|like| like.contains("debian"));
    let debian_version = value("/etc/debian_version").filter(|_| is_like_debian);
    let mut versions = [field(os, "VERSION_ID"), in_line, debian_version.as_deref()]
        .into_iter()
        .flatten();
    let version = match id.as_str() {
        "debian" => versions
            .rev()
            .max_by_key(|version| version.matches('.').count())
            .map(str::to_owned),
        "centos" => in_line
            .or(versions.next())
            .map(|version| version.split('.').take(2).collect::<Vec<_>>().join(".")),
        _ => versions.next().map(str::to_owned),
    };
    let version = version
        .or_else(|| lsb_field("release"))
        .unwrap_or_else(|| "NA".to_owned());
    let in_version = field(os, "VERSION")
        .and_then(in_parentheses)
        .filter(|name| !name.contains(char::is_numeric));
    let release = field(os, "VERSION_CODENAME")
        .or(field(os, "UBUNTU_CODENAME"))
        .or(in_version)
        .map(str::to_owned);
    let release = release
        .or_else(|| lsb_field("codename"))
        .or(in_parentheses(&line).map(str::to_owned));
    let name = id
        .split_at_checked(1)
        .map_or("OtherLinux".to_owned(), |(first, rest)| {
            first.to_uppercase() + rest
        });
    report! {
        "name": name, "release": release.as_deref().unwrap_or("NA"),
        "version": version, "major_version": version.split('.').next(),
    }
}

/// The variety if the text has its mark, and otherwise a rebuild that goes by the first word.
fn by_first_word(text: &str, mark: &str) -> Option<Report> {
    Some(if text.contains(mark) {
        report!("file_search_string": mark)
    } else {
        report!("name": text.split_whitespace().next())
    })
}

fn centos(text: &str, _: &Report) -> Option<Report> {
    let stream = text
        .contains("CentOS Stream")
        .then(|| report!("release": "Stream"));
    stream.or_else(|| {
        text.contains("TencentOS Server")
            .then(|| report!("name": "TencentOS"))
    })
}

fn uniontech(text: &str, _: &Report) -> Option<Report> {
    let has_release_line = ["UnionTech OS Server release", "UOS Server release"]
        .iter()
        .any(|mark| text.contains(mark));
    let is_platform = field(text, "PLATFORM_ID").is_some_and(|id| id.starts_with("platform:uel"));
    if !has_release_line && !is_platform {
        return None;
    }

    let after_word = text.split_once("release ").map(|(_, rest)| rest);
    let release = field(text, "VERSION_CODENAME").or_else(|| in_parentheses(after_word?));
    let version = field(text, "VERSION_ID").or_else(|| after_word?.split_whitespace().next());
    let major = version.and_then(|version| version.split('.').next());

    let facts = [
        ("release", release),
        ("version", version),
        ("major_version", major),
    ];
    Some(
        facts
            .into_iter()
            .filter(|(_, value)| value.is_some())
            .collect(),
    )
}

fn openwrt(text: &str, _: &Report) -> Option<Report> {
    let fields = [
        ("version", "DISTRIB_RELEASE"),
        ("release", "DISTRIB_CODENAME"),
    ]
    .into_iter();
    let quoted = fields.filter(|(_, name)| text.contains(&format!("{name}=\"")));
    text.contains("OpenWrt").then(|| {
        quoted
            .filter_map(|(key, name)| Some((key, field(text, name)?)))
            .collect()
    })
}

fn amazon(text: &str, _: &Report) -> Option<Report> {
    let version = field(text, "VERSION_ID").filter(|_| text.contains("Amazon"))?;
    let (major, minor) = version.split_once('.').unwrap_or((version, "NA"));
    Some(report!("version": version, "major_version": major, "minor_version": minor))
}

fn suse(text: &str, _: &Report) -> Option<Report> {
    let lower = Some(text.to_lowercase()).filter(|lower| lower.contains("suse"))?;
    let product = paths::real("/etc/products.d/baseproduct");
    let name = match (field(text, "VARIANT_ID"), paths::basename(&product)) {
        (Some("server-sap" | "sles-sap"), _) | (None, "SLES_SAP.prod") => "SLES_SAP",
        (Some("transactional"), _) | (None, "SL-Micro.prod") => "SL-Micro",
        _ => field(text, "NAME").unwrap_or("SUSE"),
    };
    let service_pack = field(text, "VERSION_ID").map(|version| version.split('.').nth(1));
    let release = match service_pack {
        Some(pack) if lower.contains("open") => Some(pack.unwrap_or("")),
        Some(pack) if lower.contains("enterprise") => Some(pack.unwrap_or("0")),
        _ => None,
    };
    Some(
        release
            .map(|release| ("release", release))
            .into_iter()
            .chain([("name", name)])
            .collect(),
    )
}

fn debian(text: &str, _: &Report) -> Option<Report> {
    let (_, name) = DEBIAN_KIN.iter().find(|(mark, _)| text.contains(mark))?;
    let mut facts = report!("name": name);
    let release = match *name {
        "Debian" | "Devuan" => field(text, "PRETTY_NAME").and_then(in_parentheses),
        "Kali" | "Parrot" => field(text, "DISTRIB_RELEASE"),
        "Cumulus Linux" => field(text, "VERSION"),
        _ => None,
    };
    if let Some(release) = release {
        facts.set("release", release);
    }
    let point_release = value("/etc/debian_version").filter(|_| *name == "Debian");
    if let Some(minor) = point_release
        .as_deref()
        .and_then(|version| version.split('.').nth(1))
    {
        facts.set("minor_version", minor);
    }
    Some(facts)
}

fn clear_linux(text: &str, _: &Report) -> Option<Report> {
    let name = field(text, "NAME").filter(|name| name.contains("Clear Linux"))?;
    Some(report!("name": name, "release": field(text, "ID")))
}

fn unknown(text: &str, guess: &Report) -> Option<Report> {
    let version = field(text, "VERSION")
        .filter(|_| guess.get("version").is_some_and(|version| version == "NA"));
    Some(
        [("name", field(text, "NAME")), ("version", version)]
            .into_iter()
            .filter(|(_, value)| value.is_some())
            .collect(),
    )
}

fn lsb_field(name: &str) -> Option<String> {
    Some(lsb().get(name)?.as_str()?.to_owned())
}

pub fn lsb() -> Report {
    const FIELDS: [(&str, &str, &str); 4] = [
        ("id", "Distributor ID", "DISTRIB_ID"),
        ("description", "Description", "DISTRIB_DESCRIPTION"),
        ("release", "Release", "DISTRIB_RELEASE"),
        ("codename", "Codename", "DISTRIB_CODENAME"),
    ];
    let (answer, file) = (
        ask("lsb_release", &["-a"]),
        value("/etc/lsb-release").unwrap_or_default(),
    );
    let find = |label, variable| {
        answer
            .as_ref()
            .map_or(field(&file, variable), |answer| setting(answer, ':', label))
    };
    let major = find("Release", "DISTRIB_RELEASE").and_then(|release| release.split('.').next());
    let fields = FIELDS
        .iter()
        .filter_map(|(key, label, variable)| Some((*key, find(label, variable)?)));
    fields
        .chain(major.map(|major| ("major_release", major)))
        .collect()
}
