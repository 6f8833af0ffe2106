//! How one request reaches its server: the host's certificates, proxies and time limits.

use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use ureq::config::Config;
use ureq::http::Uri;
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Proxy};

use super::message::Request;
use super::unix_socket::UnixSocket;
use super::url::Url;
use crate::args::Given;
use crate::os::names;
use crate::paths;
use crate::report::{AtPath, Result};

args! {
    pub struct Transport {
        pub use_proxy: bool = true,
        pub validate_certs: bool = true,
        #[path] pub client_cert: Option<String>,
        #[path] pub client_key: Option<String>,
        pub ciphers: Option<Vec<String>>,
        pub use_gssapi: bool = false,
    }
}

/// Where distributions keep the authorities that they trust.
const BUNDLES: [&str; 5] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
    "/usr/lib/ssl/cert.pem",
];
const FOLDERS: [&str; 3] = ["/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/ansible"];
/// ureq has room for no more.
const MOST_ADDRESSES: usize = 16;

impl Transport {
    pub fn plain(validate_certs: bool) -> Self {
        Self {
            use_proxy: true,
            validate_certs,
            ..Self::default()
        }
    }

    /// Why the request has to go through `curl`, if it must.
    pub fn beyond_rustls(&self, url: &Url) -> Option<&'static str> {
        let has_ciphers = self
            .ciphers
            .as_ref()
            .is_some_and(|ciphers| !ciphers.is_empty());
        match url.scheme.to_lowercase().as_str() {
            "ftp" => Some("ftp URLs"),
            "https" if has_ciphers => Some("the option ciphers"),
            "http" | "https" if self.use_gssapi => Some("the option use_gssapi"),
            _ => None,
        }
    }

    pub fn agent(&self, request: &Request) -> Result<Agent> {
        let url = &Url::parse(&request.url);
        let limit = Some(Duration::from_secs(
            request.timeout.clamp(1, u32::MAX.into()).unsigned_abs(),
        ));
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .allow_non_standard_methods(true)
            .accept("")
            .accept_encoding("identity")
            .timeout_connect(limit)
            .timeout_per_read(limit)
            .timeout_per_write(limit)
            .proxy(self.proxy(url)?.filter(|_| request.unix_socket.is_none()))
            .tls_config(self.tls(url, request.ca_path.as_deref())?);
        Ok(match request.unix_socket.clone() {
            Some(path) => UnixSocket {
                path,
                timeout: limit,
            }
            .agent(config.build()),
            None => Agent::with_parts(config.build(), DefaultConnector::default(), HostResolver),
        })
    }

    fn proxy(&self, url: &Url) -> Result<Option<Proxy>> {
        let proxy = self.proxy_address(url).map(|address| Proxy::new(&address));
        proxy
            .transpose()
            .map_err(|_| failure!("{}_proxy is no valid URL", url.scheme))
    }

    pub fn proxy_address(&self, url: &Url) -> Option<String> {
        let setting = |name: &str| {
            env::var(name)
                .or_else(|_| env::var(name.to_uppercase()))
                .unwrap_or_default()
        };
        let covers = |entry: &str| {
            let entry = entry.trim().trim_start_matches('.').to_lowercase();
            let is_within = |name: &str| {
                name.to_lowercase() == entry || name.to_lowercase().ends_with(&format!(".{entry}"))
            };
            entry == "*" || is_within(url.host()) || is_within(url.authority)
        };
        let address = setting(&format!("{}_proxy", url.scheme.to_lowercase()));
        let applies =
            self.use_proxy && !address.is_empty() && !setting("no_proxy").split(',').any(covers);
        applies.then_some(address)
    }

    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but keeps the runner small and quick to build"
    )]
    fn tls(&self, url: &Url, ca_path: Option<&str>) -> Result<TlsConfig> {
        let needs_roots = self.validate_certs && url.scheme.eq_ignore_ascii_case("https");
        let roots = match ca_path {
            _ if !needs_roots => Vec::new(),
            Some(path) => certificates(&fs::read(path).at(path)?),
            None => trusted_by_host(),
        };
        Ok(TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .disable_verification(!self.validate_certs)
            .root_certs(RootCerts::new_with_certs(&roots))
            .client_cert(
                self.client_cert
                    .given()
                    .map(|path| self.identity(path))
                    .transpose()?,
            )
            .build())
    }

    fn identity(&self, path: &str) -> Result<ClientCert> {
        let key_path = self.client_key.given().unwrap_or(path);
        let key = PrivateKey::from_pem(&fs::read(key_path).at(key_path)?)
            .map_err(|error| failure!("{key_path}: {error}"))?;
        Ok(ClientCert::new_with_certs(
            &certificates(&fs::read(path).at(path)?),
            key,
        ))
    }
}

/// Knows every name that the host's own programs know.
#[derive(Debug)]
struct HostResolver;

impl Resolver for HostResolver {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> std::result::Result<ResolvedSocketAddrs, ureq::Error> {
        DefaultResolver::default()
            .resolve(uri, config, timeout)
            .or_else(|error| {
                let port = uri
                    .port_u16()
                    .unwrap_or(if uri.scheme_str() == Some("https") {
                        443
                    } else {
                        80
                    });
                let found = uri
                    .host()
                    .and_then(|host| names::by_other_services(host, port))
                    .ok_or(error)?;
                let mut addresses = self.empty();
                found
                    .into_iter()
                    .take(MOST_ADDRESSES)
                    .for_each(|address| addresses.push(address));
                Ok(addresses)
            })
    }
}

fn trusted_by_host() -> Vec<Certificate<'static>> {
    let bundle = env::var("SSL_CERT_FILE").ok().or_else(|| {
        BUNDLES
            .into_iter()
            .find(|path| paths::exists(path))
            .map(Into::into)
    });
    let folders = env::var("SSL_CERT_DIR")
        .into_iter()
        .chain(FOLDERS.map(Into::into));
    let loose = folders.flat_map(|folder| {
        paths::list(&folder)
            .into_iter()
            .map(move |name| paths::join(&folder, &name))
    });
    let files = bundle
        .into_iter()
        .chain(loose.filter(|path| path.ends_with(".pem") || path.ends_with(".crt")));
    files
        .filter_map(|path| fs::read(path).ok())
        .flat_map(|pem| certificates(&pem))
        .collect()
}

fn certificates(pem: &[u8]) -> Vec<Certificate<'static>> {
    let items = parse_pem(pem).map_while(std::result::Result::ok);
    items
        .filter_map(|item| {
            if let PemItem::Certificate(certificate) = item {
                Some(certificate)
            } else {
                None
            }
        })
        .collect()
}
