//! One exchange through the host's `curl`, for FTP, and for Kerberos, which takes the host's own
//! libraries.

use std::fs::File;
use std::io::{self, BufReader, Seek, Write};

use serde_json::{Map, Value};

use super::fault::Fault;
use super::headers::{Headers, from_latin1};
use super::message::{Body, Request, Response};
use super::transport::Transport;
use super::url::Url;
use super::wire::{Head, header_line};
use crate::args::Given;
use crate::os::nameless::{file_in_memory, path_of};
use crate::os::process::{Program, which};
use crate::paths::{self, private_folder};
use crate::report::{AtPath, Failure, Result};

const CANNOT_VERIFY: i32 = 60;

/// What `curl` is needed for, if it is.
pub fn need(transport: &Transport, url: &Url) -> Option<&'static str> {
    match url.scheme.to_lowercase().as_str() {
        "ftp" => Some("ftp URLs"),
        "http" | "https" if transport.use_gssapi => Some("the option use_gssapi"),
        _ => None,
    }
}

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
        if let Body::Bytes(bytes) | Body::Chunks(bytes) = &request.body {
            sent.write_all(bytes).and_then(|()| sent.rewind())?;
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
    pub headers: Map<String, Value>,
    pub password: Option<&'a str>,
}

impl Exchange<'_> {
    pub fn run(&self) -> std::result::Result<Response, Fault> {
        let mut options = self.options();
        for (name, value) in &self.headers {
            options.set("header", Some(from_latin1(&header_line(name, value)?)));
        }
        // Only a redirect can lead here without `curl`, when it is too late to fall back.
        Program::required("curl")
            .and_then(|curl| self.through(curl, options))
            .map_err(|failure| Fault::Invalid(failure.to_string()))
    }

    fn through(&self, mut curl: Program, mut options: Options) -> Result<Response> {
        let Self {
            request, transport, ..
        } = self;
        let Files { sent, head, body } = Files::new(request).at("a temporary file")?;
        curl = curl.inheriting(&sent).inheriting(&head).inheriting(&body);

        match &request.body {
            Body::Empty => options.set("data-binary", request.expects_body().then_some("")),
            Body::File(path) => options.set("data-binary", Some(format!("@{path}"))),
            Body::Bytes(_) | Body::Chunks(_) => {
                options.set("data-binary", Some(format!("@{}", path_of(&sent))))
            }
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
                Fault::unsent(format!("{label}{cause}")),
            ));
        }

        (&body)
            .rewind()
            .and((&head).rewind())
            .at("a temporary file")?;
        let length = body.metadata().at("a temporary file")?.len();
        let response = Response::new(&request.url, Box::new(body));
        // Kerberos takes several answers, and FTP has none of this form.
        let mut heads = BufReader::new(head);
        Ok(
            match std::iter::from_fn(|| Head::read(&mut heads).ok()).last() {
                Some(head) => response.with_head(head),
                None => Response {
                    headers: Headers::of_length(length),
                    ..response
                },
            },
        )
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
        // A header without a value keeps curl from making one up.
        for name in ["Accept", "Expect", "Content-Type"] {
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
        options.set("cacert", request.ca_path.given());
        options.set(
            "cert",
            transport
                .client_cert
                .given()
                .map(|path| path.replace(':', r"\:")),
        );
        options.set("key", transport.client_key.given());
        options.set("ciphers", transport.cipher_list());
        options.flag("negotiate", transport.use_gssapi);
        options.set("user", transport.use_gssapi.then_some(":"));
        options
    }
}
