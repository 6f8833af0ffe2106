//! `urllib.parse`, which cuts a URL up without judging or normalising it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use crate::error::{Error, Result};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'_')
    .remove(b'.')
    .remove(b'-')
    .remove(b'~');

pub fn quote_path(text: &str) -> String {
    const RESERVED_IN_PATH: &AsciiSet = &RESERVED.remove(b'/');
    percent_encode(text.as_bytes(), RESERVED_IN_PATH).to_string()
}

pub fn quote_plus(text: &str) -> String {
    percent_encode(text.as_bytes(), RESERVED)
        .to_string()
        .replace("%20", "+")
}

pub fn unquote_plus(text: &str) -> String {
    percent_decode_str(&text.replace('+', " "))
        .decode_utf8_lossy()
        .into_owned()
}

pub struct Parts {
    pub scheme: String,
    pub netloc: String,
    pub path: String,
    pub query: String,
    pub fragment: String,
}

pub fn split(url: &str) -> Result<Parts> {
    let url = url
        .trim_start_matches(|c| c <= ' ')
        .replace(['\t', '\r', '\n'], "");
    let is_scheme = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphabetic())
            && word
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    let (scheme, rest) = url
        .split_once(':')
        .filter(|(scheme, _)| is_scheme(scheme))
        .unwrap_or(("", &url));
    let (netloc, rest) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len())),
        None => ("", rest),
    };
    if netloc.contains('[') != netloc.contains(']') {
        fail!("Invalid IPv6 URL");
    }
    let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    Ok(Parts {
        scheme: scheme.to_lowercase(),
        netloc: netloc.into(),
        path: path.into(),
        query: query.into(),
        fragment: fragment.into(),
    })
}

impl Parts {
    /// The user's name and password.
    pub fn login(&self) -> (Option<&str>, Option<&str>) {
        let login = self.netloc.rsplit_once('@').map(|(login, _)| login);
        login
            .and_then(|login| login.split_once(':'))
            .map_or((login, None), |(user, password)| {
                (Some(user), Some(password))
            })
    }

    fn host_and_port(&self) -> (&str, &str) {
        let address = self.netloc.rsplit('@').next().unwrap_or_default();
        match address
            .split_once('[')
            .and_then(|(_, bracketed)| bracketed.split_once(']'))
        {
            Some((host, rest)) => (host, rest.split_once(':').map_or("", |(_, port)| port)),
            None => address.split_once(':').unwrap_or((address, "")),
        }
    }

    pub fn hostname(&self) -> Option<String> {
        let host = self.host_and_port().0;
        let (name, zone) = host.split_at(host.find('%').unwrap_or(host.len()));
        (!host.is_empty()).then(|| name.to_lowercase() + zone)
    }

    pub fn port(&self) -> Result<Option<u32>> {
        let port = Some(self.host_and_port().1).filter(|port| !port.is_empty());
        let parse = |port: &str| {
            port.parse::<u16>()
                .map(u32::from)
                .map_err(|_| Error::general(format!("'{port}' is not a port")))
        };
        port.map(parse).transpose()
    }
}
