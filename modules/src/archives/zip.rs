//! Zip archives. `unzip` cannot compare, so each member is held against its file here.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;

use chrono::{NaiveDateTime, TimeDelta};
use nix::unistd::{getgid, getuid};
use tine_utils::args::Given;
use tine_utils::os::accounts;
use tine_utils::os::clock::Zone;
use tine_utils::os::process::{Program, ask, which};
use tine_utils::release::Change;
use tine_utils::report::{Failure, Result};

use super::{Survey, Unarchive, any_of};
use crate::files::attributes::{gid_of, uid_of};
use crate::files::mode;
use crate::module::{Context, current_umask};

struct Member<'a> {
    name: &'a str,
    /// `d`, `L` or `f`, as in the itemized diff.
    kind: char,
    mode: u32,
    size: u64,
    modified: i64,
    checksum: u32,
}

/// `None` if the file is no zip archive, or there is no `unzip`.
pub fn survey(
    options: &Unarchive,
    source: &str,
    dest: &str,
    context: &Context,
) -> Result<Option<Survey>> {
    let Some((unzip, checksums)) = which("unzip").zip(ask("unzip", &["-qq", "-v", source])) else {
        return Ok(None);
    };

    let details = ask("unzip", &["-Z", "-T", "-s", "--h", "--t", source]).unwrap_or_default();
    let is_included = any_of(&options.include);
    let is_excluded = any_of(&options.exclude);
    let is_wanted = |member: &Member| {
        (options.include.is_empty() || is_included(member.name)) && !is_excluded(member.name)
    };

    let zone = Zone::local();
    let has_summer =
        !context.has(Change::ZipTimesAreStandard) || context.has(Change::ZipTimesKnowSummer);
    let timestamp_of = |time| match has_summer {
        true => zone.timestamp_of(time),
        false => in_standard_time(time, &zone),
    };
    let lines = details.lines().zip(checksums.lines());
    let listed: Option<Vec<Member>> = lines
        .map(|lines| Member::parse(lines, timestamp_of))
        .collect();
    let listed = listed
        .filter(|listed| !listed.is_empty())
        .ok_or_else(|| failure!("Cannot read what unzip lists for {source}"))?;

    let mut itemized = String::new();
    let mut members = Vec::new();
    let mut skipped = options.exclude.clone();
    let _owners = accounts::Memory::on();
    for member in listed.into_iter().filter(is_wanted) {
        let path = format!("{dest}/{}", member.name);
        members.push(member.name.to_owned());
        let changes = match fs::symlink_metadata(&path) {
            Err(_) => Some(format!(">{}++++++.??", member.kind)),
            Ok(found)
                if options.keep_newer
                    && found.is_file()
                    && member.kind == 'f'
                    && found.mtime() > member.modified =>
            {
                skipped.push(member.name.to_owned());
                None
            }
            Ok(found) => member.compare(&path, &found, options, context)?,
        };
        itemized.extend(changes.map(|changes| format!("{changes} {}\n", member.name)));
    }

    let extract = Program::new(unzip)
        .expanding()
        .arg("-o")
        .args(&options.extra_opts)
        .arg(source)
        .args(&options.include);
    let extract = extract
        .flag("-x", !skipped.is_empty())
        .args(skipped)
        .args(["-d", dest]);

    Ok(Some(Survey {
        handler: "ZipArchive",
        differs: members.is_empty() || !itemized.is_empty(),
        members,
        itemized,
        extract,
    }))
}

/// Of the offsets that the zone has around then, standard time is the least ahead.
fn in_standard_time(time: NaiveDateTime, zone: &Zone) -> i64 {
    let ahead = |time: NaiveDateTime| time.and_utc().timestamp() - zone.timestamp_of(time);
    let around = [-180, -90, 0, 90, 180].map(|days| ahead(time + TimeDelta::days(days)));
    time.and_utc().timestamp() - around.into_iter().min().unwrap_or(0)
}

impl<'a> Member<'a> {
    /// From a line of `unzip -Z -T -s` and the same member's line of `unzip -v`.
    fn parse(
        (details, verbose): (&'a str, &str),
        timestamp_of: impl Fn(NaiveDateTime) -> i64,
    ) -> Option<Self> {
        let [permissions, _, _, size, _, _, time, ..] =
            details.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };

        let name = details.split_once(&format!(" {time} "))?.1;
        let kind = if name.ends_with('/') {
            'd'
        } else if permissions.starts_with('l') {
            'L'
        } else {
            'f'
        };
        let mode = match permissions.get(1..)? {
            unix if unix.len() == 9 => unix.chars().fold(0, |bits, letter| {
                bits << 1 | u32::from("rwxst".contains(letter))
            }),
            dos if kind == 'd' || ["rwx---", "rwxa---"].contains(&dos) => 0o777 & !current_umask(),
            _ => 0o666 & !current_umask(),
        };

        let time = NaiveDateTime::parse_from_str(time, "%Y%m%d.%H%M%S").ok();
        let modified = time.map_or(0, timestamp_of);
        let checksum = u32::from_str_radix(verbose.split_whitespace().nth(6)?, 16).ok()?;
        Some(Self {
            name,
            kind,
            mode,
            size: size.parse().ok()?,
            modified,
            checksum,
        })
    }

    /// What differs, in the style of `rsync --itemize-changes`.
    fn compare(
        &self,
        path: &str,
        found: &Metadata,
        options: &Unarchive,
        context: &Context,
    ) -> Result<Option<String>> {
        let attributes = &options.attributes;
        let kind = self.kind;
        let is_file = found.is_file();
        if !matches!(
            (kind, found.is_dir(), found.is_symlink(), is_file),
            ('d', true, ..) | ('L', _, true, _) | ('f', .., true)
        ) {
            return Ok(Some(format!("c{kind}++++++.??")));
        }

        let asked = attributes.mode.as_ref().map(|wanted| {
            mode::resolve(
                wanted,
                found.mode(),
                found.is_dir(),
                context.has(Change::ModeClausesChain),
            )
        });
        let wanted_mode = asked
            .transpose()
            .map_err(Failure::new)?
            .unwrap_or(self.mode);

        let uid = attributes
            .owner
            .given()
            .and_then(uid_of)
            .unwrap_or(getuid().as_raw());

        let gid = attributes
            .group
            .given()
            .and_then(gid_of)
            .unwrap_or(getgid().as_raw());
        let findings = [
            ('c', is_file && checksum(path).ok() != Some(self.checksum)),
            ('s', is_file && found.len() != self.size),
            (
                't',
                is_file && (found.mtime(), found.mtime_nsec()) != (self.modified, 0),
            ),
            (
                'p',
                kind != 'L' && found.mode() & mode::PERMISSIONS != wanted_mode,
            ),
            if found.gid() == gid {
                ('o', found.uid() != uid)
            } else {
                ('g', true)
            },
        ];

        let letters: String = findings
            .iter()
            .map(|(letter, differs)| if *differs { *letter } else { '.' })
            .collect();
        Ok((letters != ".....").then(|| format!(".{kind}{letters}..??")))
    }
}

fn checksum(path: &str) -> io::Result<u32> {
    let mut reader = flate2::CrcReader::new(File::open(path)?);
    io::copy(&mut reader, &mut io::sink())?;
    Ok(reader.crc().sum())
}
