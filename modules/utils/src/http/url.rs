//! The parts of a URL, kept as they were written.

use percent_encoding::percent_decode_str;

use crate::paths;

#[derive(Clone, Copy)]
pub struct Url<'a> {
    pub scheme: &'a str,
    pub credentials: Option<&'a str>,
    /// The host and the port.
    pub authority: &'a str,
    pub path: &'a str,
    /// The query and the fragment, with their marks.
    pub rest: &'a str,
}

impl<'a> Url<'a> {
    /// Like Python, it overlooks white space at the ends, such as the newline of a folded text in
    /// YAML.
    pub fn parse(text: &'a str) -> Self {
        let text = text.trim();
        let is_scheme = |(scheme, _): &(&str, &str)| {
            scheme.chars().all(|letter| letter.is_ascii_alphanumeric())
        };
        let (scheme, text) = text.split_once(':').filter(is_scheme).unwrap_or(("", text));
        let (text, rest) = text.split_at(text.find(['?', '#']).unwrap_or(text.len()));
        let (location, path) = text.strip_prefix("//").map_or(("", text), |text| {
            text.split_at(text.find('/').unwrap_or(text.len()))
        });
        let (credentials, authority) = location
            .rsplit_once('@')
            .map_or((None, location), |(user, host)| (Some(user), host));
        Self {
            scheme,
            credentials,
            authority,
            path,
            rest,
        }
    }

    pub fn host(&self) -> &'a str {
        let without_port = self
            .authority
            .rsplit_once(':')
            .filter(|(_, port)| !port.contains(']'));
        without_port.map_or(self.authority, |(host, _)| host)
    }

    pub fn without_credentials(&self) -> String {
        format!(
            "{}://{}{}{}",
            self.scheme, self.authority, self.path, self.rest
        )
    }

    /// The URL as results may show it.
    pub fn masked(&self) -> String {
        let mask = self.credentials.map_or("", |credentials| {
            if credentials.contains(':') {
                "****:****@"
            } else {
                "****@"
            }
        });
        let start = if self.scheme.is_empty() {
            String::new()
        } else {
            format!("{}://", self.scheme)
        };
        format!("{start}{mask}{}{}{}", self.authority, self.path, self.rest)
    }

    /// Where a link on this page leads.
    pub fn join(&self, link: &str) -> String {
        let other = Url::parse(link);
        if !other.scheme.is_empty() {
            return link.to_owned();
        }
        if !other.authority.is_empty() {
            return format!("{}:{link}", self.scheme);
        }
        let path = match other.path {
            "" => self.path.to_owned(),
            path if path.starts_with('/') => path.to_owned(),
            path => {
                let joined = paths::text(paths::normal(format!(
                    "/{}/{path}",
                    paths::dirname(self.path)
                )));
                if joined != "/" && matches!(paths::basename(path), "" | "." | "..") {
                    joined + "/"
                } else {
                    joined
                }
            }
        };
        Url {
            path: &path,
            rest: other.rest,
            ..*self
        }
        .without_credentials()
    }
}

pub fn unquote(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
