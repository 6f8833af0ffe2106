//! `wait_for`: waits for a port, a file, some text in either, or just for a while.

use std::fs;
use std::io::{ErrorKind, Read};
use std::net::{IpAddr, TcpStream};
use std::thread::sleep;
use std::time::{Duration, Instant};

use tine_utils::args::Given;
use tine_utils::os::names;
use tine_utils::pattern::{Flags, Pattern};
use tine_utils::report::{Failure, Report, Result};
use tine_utils::{errno, paths};

use crate::host::regex;
use crate::module::{Context, Module, Plan};

choices! {
    enum State { Absent = "absent", Drained = "drained", Present = "present", Started = "started", Stopped = "stopped" }
}

args! {
    pub struct WaitFor {
        host: String = "127.0.0.1",
        timeout: i64 = 300,
        connect_timeout: i64 = 5,
        delay: i64 = 0,
        port: Option<i64>,
        active_connection_states: Vec<String> =
            ["ESTABLISHED", "FIN_WAIT1", "FIN_WAIT2", "SYN_RECV", "SYN_SENT", "TIME_WAIT"],
        #[path] path: Option<String>,
        search_regex: Option<String>,
        state: State = "started",
        exclude_hosts: Option<Vec<String>>,
        sleep: i64 = 1,
        msg: Option<String>,
    }
}

/// The kernel numbers these from 1.
const TCP_STATES: [&str; 6] = [
    "ESTABLISHED",
    "SYN_SENT",
    "SYN_RECV",
    "FIN_WAIT1",
    "FIN_WAIT2",
    "TIME_WAIT",
];

fn seconds(count: i64) -> Duration {
    Duration::from_secs(count.clamp(0, u32::MAX.into()).unsigned_abs())
}

impl Module for WaitFor {
    const SUPPORTS_CHECK_MODE: bool = false;

    fn check_support(&self) -> Result<()> {
        regex::check_support(&self.search_regex)
    }

    fn plan(&self, _: &Context) -> Result<Plan<'_>> {
        let flags = Flags {
            multiline: true,
            ascii: true,
            ..Flags::default()
        };
        let pattern = self
            .search_regex
            .as_ref()
            .map(|source| Pattern::new(source, flags))
            .transpose();
        let pattern = pattern.map_err(|error| failure!("Invalid regular expression: {error}"))?;
        self.check_options()
            .map_err(|failure| failure.with("elapsed", 0))?;

        Ok(Plan::unforeseen(Report::default(), move |_| {
            self.wait_and_report(pattern.as_ref())
        }))
    }
}

impl WaitFor {
    fn wait_and_report(&self, pattern: Option<&Pattern>) -> Result<Report> {
        let mut report = report! {
            "state": self.state, "port": self.port, "search_regex": self.search_regex,
            "match_groups": [], "match_groupdict": {}, "path": self.path,
        };
        let start = Instant::now();

        sleep(seconds(self.delay));
        let outcome = self.wait(start + seconds(self.timeout), pattern, &mut report);
        let elapsed = start.elapsed().as_secs();
        outcome.map_err(|failure| {
            self.msg
                .given()
                .map_or(failure, Failure::new)
                .with("elapsed", elapsed)
        })?;
        Ok(report.with("elapsed", elapsed))
    }

    fn port(&self) -> Option<i64> {
        self.port.filter(|port| *port != 0)
    }

    fn check_options(&self) -> Result<()> {
        let has_path = self.path.given().is_some();
        let state = self.state;
        if has_path && self.port().is_some() {
            bail!("port and path parameter can not both be passed to wait_for");
        }
        if has_path && matches!(state, State::Stopped | State::Drained) {
            bail!("state={state} should only be used for checking a port in the wait_for module");
        }
        if self.exclude_hosts.is_some() && state != State::Drained {
            bail!("exclude_hosts should only be with state=drained");
        }

        match self
            .active_connection_states
            .iter()
            .find(|name| !TCP_STATES.contains(&name.as_str()))
        {
            Some(name) => bail!("unknown active_connection_state ({name}) defined"),
            None if state == State::Drained && self.port.is_none() => {
                bail!("state=drained needs a port")
            }
            None => Ok(()),
        }
    }

    fn wait(
        &self,
        deadline: Instant,
        pattern: Option<&Pattern>,
        report: &mut Report,
    ) -> Result<()> {
        if self.path.given().is_none() && self.port().is_none() {
            sleep(seconds(self.timeout));
            return Ok(());
        }

        while Instant::now() < deadline {
            let is_reached = match (self.state, self.path.given()) {
                (State::Drained, _) => !self.has_connections()?,
                (State::Absent | State::Stopped, Some(path)) => !paths::exists(path),
                (State::Absent | State::Stopped, None) => {
                    self.connect(seconds(self.connect_timeout)).is_none()
                }
                (_, Some(path)) => file_is_ready(path, pattern, report)?,
                (_, None) => self.port_is_ready(deadline, pattern)?,
            };
            if is_reached {
                return Ok(());
            }
            sleep(seconds(self.sleep));
        }
        bail!("Timeout when waiting for {}", self.goal())
    }

    fn goal(&self) -> String {
        let address = format!("{}:{}", self.host, self.port.unwrap_or_default());
        match (self.state, self.path.given(), self.search_regex.given()) {
            (State::Drained, ..) => format!("{address} to drain"),
            (State::Absent | State::Stopped, Some(path), _) => format!("{path} to be absent."),
            (State::Absent | State::Stopped, None, _) => format!("{address} to stop."),
            (_, path, Some(search)) => {
                format!("search string {search} in {}", path.unwrap_or(&address))
            }
            (_, Some(path), None) => format!("file {path}"),
            (_, None, None) => address,
        }
    }

    fn connect(&self, patience: Duration) -> Option<TcpStream> {
        let addresses = names::addresses(&self.host, self.port?.try_into().ok()?).ok()?;
        addresses
            .iter()
            .find_map(|address| TcpStream::connect_timeout(address, patience).ok())
    }

    fn port_is_ready(&self, deadline: Instant, pattern: Option<&Pattern>) -> Result<bool> {
        let left = || deadline.saturating_duration_since(Instant::now());
        let stream = self.connect(seconds(self.connect_timeout).min(left()));
        let (mut stream, pattern) = match (stream, pattern) {
            (Some(stream), Some(pattern)) => (stream, pattern),
            (stream, _) => return Ok(stream.is_some()),
        };

        let mut heard = Vec::new();
        let mut chunk = [0; 4096];
        while let Ok(length @ 1..) = stream
            .set_read_timeout(Some(left()))
            .and_then(|()| stream.read(&mut chunk))
        {
            heard.extend(&chunk[..length]);
            if pattern.is_found(&String::from_utf8_lossy(&heard))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn has_connections(&self) -> Result<bool> {
        let own = addresses_of(&self.host)?;
        let excluded = self
            .exclude_hosts
            .iter()
            .flatten()
            .map(|host| addresses_of(host))
            .collect::<Result<Vec<_>>>()?;
        let counts = |line: &str| {
            let [_, local, remote, state, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
            else {
                return None;
            };

            let (local, port) = endpoint(local)?;
            let (remote, _) = endpoint(remote)?;
            let state = TCP_STATES.get(usize::from_str_radix(state, 16).ok()?.checked_sub(1)?)?;
            let is_own = |own: &IpAddr| {
                *own == local || own.is_unspecified() && (own.is_ipv6() || local.is_ipv4())
            };

            let is_active = self
                .active_connection_states
                .iter()
                .any(|active| active == state);
            let is_excluded = excluded.iter().any(|addresses| addresses.contains(&remote));
            Some(Some(port) == self.port && is_active && own.iter().any(is_own) && !is_excluded)
        };

        let mut tables = ["/proc/net/tcp", "/proc/net/tcp6"]
            .into_iter()
            .filter_map(paths::read);
        Ok(tables.any(|table| table.lines().any(|line| counts(line) == Some(true))))
    }
}

fn file_is_ready(path: &str, pattern: Option<&Pattern>, report: &mut Report) -> Result<bool> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        Err(error) => bail!("Failed to stat {path}, {}", errno::strerror(&error)),
        Ok(_) => {}
    }

    let Some(pattern) = pattern else {
        return Ok(true);
    };

    let Some(text) = paths::read(path) else {
        return Ok(false);
    };

    let Some(found) = pattern.search(&text)? else {
        return Ok(false);
    };

    report.set(
        "match_groups",
        (1..=pattern.groups())
            .map(|number| found.group(number))
            .collect::<Vec<_>>(),
    );

    let named = pattern
        .group_names()
        .fold(Report::default(), |named, (name, at)| {
            named.with(name, found.group(at))
        });
    report.set("match_groupdict", named);
    Ok(true)
}

fn addresses_of(host: &str) -> Result<Vec<IpAddr>> {
    let addresses = names::addresses(host, 0).map_err(|error| failure!("{host}: {error}"))?;
    Ok(addresses.iter().map(|address| address.ip()).collect())
}

/// An address and port as `/proc/net/tcp` prints them: words in the machine's byte order.
fn endpoint(text: &str) -> Option<(IpAddr, i64)> {
    let (address, port) = text.split_once(':')?;
    let words = hex::decode(address).ok()?;
    let bytes: Vec<u8> = words
        .as_chunks()
        .0
        .iter()
        .flat_map(|word| u32::from_be_bytes(*word).to_ne_bytes())
        .collect();
    let address = <[u8; 4]>::try_from(&bytes[..])
        .map(IpAddr::from)
        .or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));

    Some((
        address.ok()?.to_canonical(),
        i64::from_str_radix(port, 16).ok()?,
    ))
}
