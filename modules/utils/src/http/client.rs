//! A request from start to end: authentication, redirects, cookies and compression.

use std::fs::{self, File};
use std::io::{self, Read};
use std::time::SystemTime;

use chrono::{DateTime, Utc};
use percent_encoding::{AsciiSet, utf8_percent_encode};
use ureq::http::{self, HeaderMap, HeaderName, HeaderValue};

use super::auth::Login;
use super::cookies::Jar;
use super::curl;
use super::message::{Body, Request, Response};
use super::transport::Transport;
use super::url::{Url, unquote};
use crate::args::Given;
use crate::report::{AtPath, Result};
use crate::value::str_repr;
use crate::{errno, repr};

pub const MOST_REDIRECTS: usize = 10;
/// Python sends these as they are, and ureq refuses them.
const UNSAFE_IN_URLS: &AsciiSet = &AsciiSet::EMPTY.add(b'"').add(b'<').add(b'>').add(b'`');

args! {
    /// The options that `uri` and `get_url` share.
    pub struct Client {
        pub force: bool = false,
        http_agent: String = "ansible-httpget",
        #[no_log] #[aliases("password")] url_password: Option<String>,
        force_basic_auth: bool = false,
        unredirected_headers: Vec<String> = Vec::<String>::new(),
        pub decompress: bool = true,
        use_netrc: bool = true,
        transport: Transport,
    }
}

impl Client {
    pub fn plain(validate_certs: bool) -> Self {
        let transport = Transport::plain(validate_certs);
        Self {
            http_agent: "ansible-httpget".into(),
            decompress: true,
            use_netrc: true,
            transport,
            ..Self::default()
        }
    }

    pub const FALLS_BACK_FOR: &str = "on a host without `curl`: `ciphers`, `use_gssapi`, `ftp:` URLs, and servers whose \
        ciphers or certificates only OpenSSL accepts";

    pub fn check_support(&self, address: &str) -> Result<()> {
        self.transport
            .beyond_rustls(&Url::parse(address))
            .map(curl::find)
            .transpose()
            .map(drop)
    }

    pub fn send(&self, mut request: Request) -> Result<Response> {
        let address = request.url.clone();
        let url = Url::parse(&address);
        match url.scheme.to_lowercase().as_str() {
            "http" | "https" => request.url = url.without_credentials(),
            "file" => return Ok(open_file(&url)),
            "ftp" => request.url = address.trim().to_owned(),
            "" => {
                return Err(report!("url": address, "status": -1)
                    .fail(format!("unknown url type: '{address}'")));
            }
            other => {
                return Ok(Response::failed(
                    &address,
                    refusal(format!("unknown url type: {other}")),
                ));
            }
        }

        let (login, unasked) = match self.logins(&request, &url) {
            Ok(logins) => logins,
            Err(failure) => {
                return Ok(Response::failed(
                    &address,
                    format!("An unknown error occurred: {failure}"),
                ));
            }
        };
        self.add_headers(&mut request, unasked);

        let mut cookies = Jar::default();
        for _ in 0..=MOST_REDIRECTS {
            let mut response = self.exchange(&request, None, &mut cookies)?;
            let current = Url::parse(&request.url);
            if let Some(scheme) = unknown_scheme(&response).filter(|_| login.is_some()) {
                let message = format!(
                    "AbstractDigestAuthHandler does not support the following scheme: '{scheme}'"
                );
                return Err(report!("url": url.masked(), "status": -1).fail(message));
            }
            if let Some(login) = login
                .as_ref()
                .filter(|_| response.code() == Some(401) && current.authority == url.authority)
                && let Some(challenge) = response.header("www-authenticate")
                && let Some(answer) = login.answer(&challenge, &request.method, &current)
            {
                response = self.exchange(&request, Some(answer), &mut cookies)?;
            }

            if request.follow(&response).is_none() {
                return Ok(self.decompressed(Response {
                    cookies,
                    ..response
                }));
            }

            request.headers.retain(|name, _| {
                !self
                    .unredirected_headers
                    .iter()
                    .any(|kept| kept.eq_ignore_ascii_case(name))
            });
        }

        Ok(Response::failed(
            &address,
            refusal("the redirects lead to an infinite loop"),
        ))
    }

    /// The login to give should the server ask for one, and the one to give at once. FTP and
    /// Kerberos have their own ways.
    fn logins(&self, request: &Request, url: &Url) -> Result<(Option<Login>, Option<Login>)> {
        if self.transport.use_gssapi || url.scheme.eq_ignore_ascii_case("ftp") {
            return Ok((None, None));
        }

        let password = self.url_password.clone().unwrap_or_default();
        let login = request
            .user
            .given()
            .map(|user| Login {
                user: user.to_owned(),
                password,
            })
            .or_else(|| Login::in_url(url));

        Ok(match login {
            Some(_) if self.force_basic_auth => (None, login),
            None if self.use_netrc => (None, Login::in_netrc(url.host())?),
            _ => (login, None),
        })
    }

    fn add_headers(&self, request: &mut Request, unasked: Option<Login>) {
        let modified = request.copy_at.as_ref().and_then(|path| {
            fs::metadata(path)
                .ok()
                .filter(fs::Metadata::is_file)?
                .modified()
                .ok()
        });
        let freshness = match modified {
            _ if self.force => Some(("cache-control", "no-cache".to_owned())),
            modified => modified.map(|time| ("if-modified-since", http_date(time))),
        };

        let own = [
            ("user-agent", self.http_agent.clone()),
            ("connection", "close".to_owned()),
        ]
        .into_iter()
        .chain(freshness);

        let given = std::mem::take(&mut request.headers)
            .into_iter()
            .map(|(name, value)| (name.to_lowercase(), value));
        request.headers = own
            .map(|(name, value)| (name.to_owned(), value.into()))
            .chain(given)
            .collect();

        request
            .headers
            .extend(unasked.map(|login| ("authorization".to_owned(), login.basic().into())));
    }

    fn exchange(
        &self,
        request: &Request,
        authorization: Option<String>,
        cookies: &mut Jar,
    ) -> Result<Response> {
        let url = Url::parse(&request.url);
        let headers = header_map(request, authorization, cookies)?;
        let by_curl = curl::Exchange {
            transport: &self.transport,
            request,
            headers,
            password: self.url_password.as_deref(),
        };
        let response = match self.transport.beyond_rustls(&url) {
            Some(need) => by_curl.through(curl::find(need)?)?,
            None => match self.exchange_directly(request, by_curl.headers.clone())? {
                Ok(response) => response,
                Err(error) if may_suit_openssl(&error) => {
                    by_curl.through(curl::find(&format!("this server's TLS ({error})"))?)?
                }
                Err(error) => Response::failed(&request.url, explain(error)),
            },
        };
        cookies.store(&response.headers, &url);
        Ok(response)
    }

    fn exchange_directly(
        &self,
        request: &Request,
        headers: HeaderMap,
    ) -> Result<std::result::Result<Response, ureq::Error>> {
        let agent = self.transport.agent(request)?;
        let address = utf8_percent_encode(&request.url, UNSAFE_IN_URLS).to_string();
        let mut head = http::Request::builder()
            .method(request.method.as_str())
            .uri(address);
        if let Some(own) = head.headers_mut() {
            *own = headers;
        }

        let outcome = match &request.body {
            Body::Empty if !request.expects_body() => {
                head.body(()).map(|request| agent.run(request))
            }
            Body::Empty => head.body("").map(|request| agent.run(request)),
            Body::Bytes(bytes) => head.body(&bytes[..]).map(|request| agent.run(request)),
            Body::File(path) => head
                .body(File::open(path).at(path)?)
                .map(|request| agent.run(request)),
        };

        Ok(outcome
            .unwrap_or_else(|error| Err(error.into()))
            .map(|response| {
                let (head, body) = response.into_parts();
                Response {
                    status: Some(head.status),
                    headers: head.headers,
                    ..Response::new(&request.url, body.into_reader())
                }
            }))
    }

    fn decompressed(&self, response: Response) -> Response {
        let is_packed = response
            .header("content-encoding")
            .is_some_and(|encoding| encoding.eq_ignore_ascii_case("gzip"));
        if !(self.decompress && is_packed && response.is_success()) {
            return response;
        }

        // The answer to HEAD names an encoding but has no body.
        let mut packed = io::BufReader::new(response.body);
        let is_empty = io::BufRead::fill_buf(&mut packed).is_ok_and(<[u8]>::is_empty);
        let body: Box<dyn Read> = if is_empty {
            Box::new(packed)
        } else {
            Box::new(flate2::bufread::MultiGzDecoder::new(packed))
        };
        Response { body, ..response }
    }
}

/// Python gives up on a server whose first choice is neither of these, whatever else it offers.
fn unknown_scheme(response: &Response) -> Option<&str> {
    let challenge = response
        .headers
        .get("www-authenticate")
        .filter(|_| response.code() == Some(401))?;
    let scheme = challenge.to_str().ok()?.split_whitespace().next()?;
    ["basic", "digest"]
        .iter()
        .all(|known| !scheme.eq_ignore_ascii_case(known))
        .then_some(scheme)
}

fn header_map(
    request: &Request,
    authorization: Option<String>,
    cookies: &Jar,
) -> Result<HeaderMap> {
    let defaults = [
        ("cookie", cookies.header_for(&Url::parse(&request.url))),
        (
            "content-type",
            (!matches!(request.body, Body::Empty))
                .then(|| "application/x-www-form-urlencoded".to_owned()),
        ),
    ];

    let given = request
        .headers
        .iter()
        .map(|(name, value)| (name.as_str(), Some(repr::str(value))));

    let mut headers = HeaderMap::new();
    for (name, value) in defaults
        .into_iter()
        .chain(given)
        .chain([("authorization", authorization)])
    {
        let Some(value) = value else { continue };
        let parsed = HeaderName::try_from(name)
            .ok()
            .zip(HeaderValue::from_bytes(value.as_bytes()).ok());
        let (name, value) = parsed
            .ok_or_else(|| failure!("Invalid header {}", str_repr(name)).with("status", -1))?;
        headers.insert(name, value);
    }
    Ok(headers)
}

fn http_date(time: SystemTime) -> String {
    DateTime::<Utc>::from(time)
        .format("%a, %d %b %Y %T GMT")
        .to_string()
}

fn open_file(url: &Url) -> Response {
    let path = unquote(url.path);
    let address = url.without_credentials();
    match File::open(&path).and_then(|file| Ok((file.metadata()?.len(), file))) {
        Ok((length, file)) => {
            let headers = [(http::header::CONTENT_LENGTH, length.into())]
                .into_iter()
                .collect();
            Response {
                headers,
                ..Response::new(&address, file)
            }
        }
        Err(error) => Response::failed(&address, refusal(errno::os_error(&error, path))),
    }
}

pub fn refusal(reason: impl std::fmt::Display) -> String {
    format!("Request failed: <urlopen error {reason}>")
}

/// Whether the handshake has failed over something that OpenSSL allows. No request has been sent
/// then.
fn may_suit_openssl(error: &ureq::Error) -> bool {
    const SIGNS: [&str; 5] = [
        "CaUsedAsEndEntity",
        "UnsupportedCertVersion",
        "peer is incompatible",
        "alert: HandshakeFailure",
        // It names its host only in its subject.
        "is not valid for any names",
    ];
    SIGNS.iter().any(|sign| error.to_string().contains(sign))
}

/// In Python's words, which playbooks look for.
fn explain(error: ureq::Error) -> String {
    let text = error.to_string();
    match error {
        ureq::Error::Timeout(ureq::Timeout::Connect) => refusal("timed out"),
        ureq::Error::Timeout(_) => "Connection failure: timed out".to_owned(),
        _ if text.contains("invalid peer certificate") => refusal(format!(
            "[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed: {text}"
        )),
        _ if text.contains("Temporary failure in name resolution") => {
            refusal("[Errno -3] Temporary failure in name resolution")
        }
        _ if text.contains("failed to lookup address") || text.contains("host not found") => {
            refusal("[Errno -2] Name or service not known")
        }
        ureq::Error::Io(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
            refusal("[Errno 111] Connection refused")
        }
        ureq::Error::Io(error) => refusal(errno::numbered(&error)),
        _ => format!("An unknown error occurred: {text}"),
    }
}
