//! A request and its answer, whatever carries them.

use std::io::{self, Read};

use serde_json::{Map, Value};
use ureq::http::{HeaderMap, StatusCode};

use super::auth::parameter;
use super::cookies::Jar;
use super::url::Url;
use crate::paths;
use crate::report::Report;

choices! {
    /// Which redirects to follow. `Urllib2` is Python's own rule.
    pub enum Redirects { Urllib2 = "urllib2", All = "all", No = "no", None = "none", Safe = "safe", Yes = "yes" }
}

#[derive(Clone, Default)]
pub enum Body {
    #[default]
    Empty,
    Bytes(Vec<u8>),
    File(String),
}

#[derive(Clone, Default)]
pub struct Request {
    pub url: String,
    pub method: String,
    pub headers: Map<String, Value>,
    pub body: Body,
    pub user: Option<String>,
    pub timeout: i64,
    pub redirects: Redirects,
    pub ca_path: Option<String>,
    pub unix_socket: Option<String>,
    /// A file that need not be sent again unless the server has a newer one.
    pub copy_at: Option<String>,
    /// The answer is meant for a file.
    pub is_download: bool,
}

impl Request {
    pub fn get(url: &str) -> Self {
        Self {
            url: url.to_owned(),
            method: "GET".to_owned(),
            timeout: 10,
            is_download: true,
            ..Self::default()
        }
    }

    pub fn expects_body(&self) -> bool {
        ["POST", "PUT", "PATCH"].contains(&self.method.as_str())
    }

    /// Turns this into the request that a redirect asks for, if it is to be followed.
    pub fn follow(&mut self, response: &Response) -> Option<()> {
        let (status, is_safe) = (
            response.status?.as_u16(),
            ["GET", "HEAD"].contains(&self.method.as_str()),
        );
        let location = response
            .header("location")
            .filter(|_| matches!(status, 301..=303 | 307 | 308))?;
        let follows = match self.redirects {
            Redirects::All | Redirects::Yes => true,
            Redirects::No | Redirects::None => false,
            Redirects::Safe => is_safe,
            Redirects::Urllib2 => is_safe || self.method == "POST" && status <= 303,
        };
        let target = Url::parse(&self.url).join(&location.replace(' ', "%20"));
        self.url =
            Some(target).filter(|target| follows && target.to_lowercase().starts_with("http"))?;
        if self.redirects == Redirects::Urllib2 {
            // Even after HEAD, which is how check mode comes to see a file that has moved.
            self.method = "GET".to_owned();
        }
        if status <= 303 {
            self.body = Body::Empty;
            self.headers.retain(|name, _| {
                !["content-length", "content-type", "transfer-encoding"]
                    .contains(&name.to_lowercase().as_str())
            });
            if self.method == "POST" || status != 301 && self.method != "HEAD" {
                self.method = "GET".to_owned();
            }
        }
        Some(())
    }
}

/// An answer, or the reason why none came.
pub struct Response {
    /// Only HTTP has one.
    pub status: Option<StatusCode>,
    pub url: String,
    pub headers: HeaderMap,
    pub cookies: Jar,
    pub body: Box<dyn Read>,
    pub problem: Option<String>,
}

impl Response {
    pub fn new(url: &str, body: impl Read + 'static) -> Self {
        let (headers, body) = (HeaderMap::new(), Box::new(body));
        Self {
            status: None,
            url: url.to_owned(),
            headers,
            cookies: Jar::default(),
            body,
            problem: None,
        }
    }

    pub fn failed(url: &str, problem: String) -> Self {
        Self {
            problem: Some(problem),
            ..Self::new(url, io::empty())
        }
    }

    pub fn has_come(&self) -> bool {
        self.problem.is_none()
    }

    pub fn is_success(&self) -> bool {
        self.has_come() && self.status.is_none_or(|status| status.is_success())
    }

    /// The status as results give it.
    pub fn code(&self) -> Option<i64> {
        self.status
            .map(|status| status.as_u16().into())
            .or((!self.has_come()).then_some(-1))
    }

    pub fn message(&self) -> String {
        match (
            &self.problem,
            self.status.filter(|status| !status.is_success()),
        ) {
            (Some(problem), _) => problem.clone(),
            (_, Some(status)) => {
                format!(
                    "HTTP Error {}: {}",
                    status.as_u16(),
                    status.canonical_reason().unwrap_or_default()
                )
            }
            _ => format!(
                "OK ({} bytes)",
                self.header("content-length")
                    .as_deref()
                    .unwrap_or("unknown")
            ),
        }
    }

    /// Every value of a header, joined.
    pub fn header(&self, name: &str) -> Option<String> {
        let values: Vec<_> = self
            .headers
            .get_all(name)
            .iter()
            .map(|value| String::from_utf8_lossy(value.as_bytes()))
            .collect();
        (!values.is_empty()).then(|| values.join(", "))
    }

    pub fn all_headers(&self) -> Report {
        self.headers
            .keys()
            .map(|name| (name.as_str().replace('-', "_"), self.header(name.as_str())))
            .collect()
    }

    /// The name that the server suggests, without any folder.
    pub fn file_name(&self) -> Option<String> {
        let name = paths::basename(parameter(&self.header("content-disposition")?, "filename")?)
            .to_owned();
        Some(name).filter(|name| !["", ".", ".."].contains(&name.as_str()))
    }
}
