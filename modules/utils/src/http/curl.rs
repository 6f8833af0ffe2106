//! One exchange through the host's `curl`, for what takes the host's own libraries: FTP, Kerberos,
//! and the ciphers and certificates that OpenSSL accepts and rustls does not.

use std::fs::File;
use std::io::{self, Write};

use ureq::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};

use super::client::refusal;
use super::message::{Body, Request, Response};
use super::transport::Transport;
use super::url::Url;
use crate::args::Given;
use crate::os::nameless::{file_in_memory, path_of};
use crate::os::process::{Program, which};
use crate::paths::{self, private_folder};
use crate::report::{AtPath, Failure, Result};

const CANNOT_VERIFY: i32 = 60;

/// `need` says what `curl` is needed for.
pub fn find(need: &str) -> Result<Program> {
    which("curl")
        .map(Program::new)
        .ok_or_else(|| Failure::unsupported(format!("{need} on a host without curl")))
}

/// The options travel on standard input, since they may hold secrets.
#[derive(Default)]
struct Options(String);

impl Options {
    fn flag(&mut self, name: &str, wanted: bool) {
        self.0.extend(wanted.then(|| format!("{name}\n")));
    }

    fn set(&mut self, name: &str, value: Option<impl ToString>) {
        let escapes = [("\\", r"\\"), ("\"", "\\\""), ("\n", r"\n"), ("\r", r"\r")];
        let escape = |value: String| {
            escapes
                .iter()
                .fold(value, |value, (from, to)| value.replace(from, to))
        };
        self.0
            .extend(value.map(|value| format!("{name} = \"{}\"\n", escape(value.to_string()))));
    }
}

/// What `curl` reads and writes. Any of it may hold secrets, so only a download, which may be huge,
/// is on a disk.
struct Files {
    sent: File,
    head: File,
    body: File,
}

impl Files {
    fn new(request: &Request) -> io::Result<Self> {
        let mut sent = file_in_memory()?;
        if let Body::Bytes(bytes) = &request.body {
            sent.write_all(bytes)?;
        }
        let body = if request.is_download {
            tempfile::tempfile()?
        } else {
            file_in_memory()?
        };
        Ok(Self {
            sent,
            head: file_in_memory()?,
            body,
        })
    }
}

pub struct Exchange<'a> {
    pub transport: &'a Transport,
    pub request: &'a Request,
    pub headers: HeaderMap,
    pub password: Option<&'a str>,
}

impl Exchange<'_> {
    pub fn through(&self, mut curl: Program) -> Result<Response> {
        let Self {
            request, transport, ..
        } = self;
        let Files { sent, head, body } = Files::new(request).at("a temporary file")?;
        curl = curl.inheriting(&sent).inheriting(&head).inheriting(&body);

        let mut options = self.options();
        match &request.body {
            Body::Empty => options.set("data-binary", request.expects_body().then_some("")),
            Body::File(path) => options.set("data-binary", Some(format!("@{path}"))),
            Body::Bytes(_) => options.set("data-binary", Some(format!("@{}", path_of(&sent)))),
        }
        options.set("dump-header", Some(path_of(&head)));
        options.set(
            "output",
            Some(if self.method() == Some("HEAD") {
                "/dev/null".into()
            } else {
                path_of(&body)
            }),
        );

        // Kerberos shares tickets between programs only through a file that it may replace.
        let folder = transport
            .use_gssapi
            .then(|| private_folder(&std::env::temp_dir()))
            .transpose()?;
        if let (Some(folder), Some(user), Some(password)) =
            (&folder, request.user.given(), self.password)
        {
            let tickets = paths::text(folder.path().join("tickets"));
            let kinit = Program::required("kinit")?
                .env("KRB5CCNAME", &tickets)
                .args(["--", user]);
            kinit.input(format!("{password}\n")).check()?;
            curl = curl.env("KRB5CCNAME", tickets);
        }

        let output = curl
            .args(["--disable", "--config", "-"])
            .untranslated()
            .input(options.0)
            .run()?;
        if !output.succeeded() {
            let label = if output.rc == CANNOT_VERIFY {
                "[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed: "
            } else {
                ""
            };
            let cause = output.stderr.lines().next().unwrap_or_default();
            return Ok(Response::failed(
                &request.url,
                refusal(format!("{label}{cause}")),
            ));
        }

        let length = body.metadata().at("a temporary file")?.len();
        let mut response = Response::new(&request.url, body);
        match parse_head(&paths::read(path_of(&head)).unwrap_or_default()) {
            Some((status, headers)) => {
                (response.status, response.headers) = (Some(status), headers)
            }
            None => drop(response.headers.insert("content-length", length.into())),
        }
        Ok(response)
    }

    /// FTP has none: the file is fetched whatever the method is.
    fn method(&self) -> Option<&str> {
        Some(self.request.method.as_str()).filter(|_| {
            !Url::parse(&self.request.url)
                .scheme
                .eq_ignore_ascii_case("ftp")
        })
    }

    fn options(&self) -> Options {
        let Self {
            request, transport, ..
        } = self;
        let (url, mut options) = (Url::parse(&request.url), Options::default());
        for flag in ["silent", "show-error", "globoff", "path-as-is", "http1.1"] {
            options.flag(flag, true);
        }
        options.set("url", Some(&request.url));
        options.flag("head", self.method() == Some("HEAD"));
        options.set("request", self.method());
        for (name, value) in &self.headers {
            options.set(
                "header",
                Some(format!(
                    "{name}: {}",
                    String::from_utf8_lossy(value.as_bytes())
                )),
            );
        }
        options.set(
            "header",
            (!self.headers.contains_key("accept-encoding")).then_some("accept-encoding: identity"),
        );
        // A header without a value keeps curl from making one up.
        for name in ["accept", "expect", "content-type"] {
            options.set(
                "header",
                (!self.headers.contains_key(name)).then(|| format!("{name}:")),
            );
        }
        for limit in ["connect-timeout", "speed-time"] {
            options.set(limit, Some(request.timeout.max(1)));
        }
        options.set(
            "proxy",
            Some(transport.proxy_address(&url).unwrap_or_default()),
        );
        options.set("unix-socket", request.unix_socket.as_ref());
        options.flag("insecure", !transport.validate_certs);
        options.set("cacert", request.ca_path.as_ref());
        options.set(
            "cert",
            transport
                .client_cert
                .given()
                .map(|path| path.replace(':', r"\:")),
        );
        options.set("key", transport.client_key.given());
        options.set(
            "ciphers",
            transport
                .ciphers
                .as_ref()
                .map(|names| names.join(":"))
                .filter(|it| !it.is_empty()),
        );
        options.flag("negotiate", transport.use_gssapi);
        options.set("user", transport.use_gssapi.then_some(":"));
        options
    }
}

/// The last of the answers that `curl` has had. FTP has none of this form.
fn parse_head(text: &str) -> Option<(StatusCode, HeaderMap)> {
    let mut lines = text.trim_end().rsplit("\r\n\r\n").next()?.lines();
    let status = lines
        .next()?
        .strip_prefix("HTTP/")?
        .split(' ')
        .nth(1)?
        .parse()
        .ok()?;
    let header = |line: &str| {
        let (name, value) = line.split_once(':')?;
        HeaderName::try_from(name)
            .ok()
            .zip(HeaderValue::from_bytes(value.trim().as_bytes()).ok())
    };
    Some((status, lines.filter_map(header).collect()))
}
