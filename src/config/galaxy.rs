//! The sections `[galaxy_server.NAME]`, whose names the setting `server_list` gives.

use super::{Config, Definition, Kind, Setting, Source};
use crate::error::Result;
use crate::value::Value;

const OPTIONS: [(&str, Kind); 10] = [
    ("url", Kind::Text),
    ("username", Kind::Text),
    ("password", Kind::Text),
    ("token", Kind::Text),
    ("auth_url", Kind::Text),
    ("api_version", Kind::Integer),
    ("validate_certs", Kind::Bool),
    ("client_id", Kind::Text),
    ("client_secret", Kind::Text),
    ("timeout", Kind::Integer),
];

pub type ServerOption = (Definition, Value, Source);

impl Config {
    /// Each server's name and options.
    pub fn galaxy_servers(&self) -> Result<Vec<(String, Vec<ServerOption>)>> {
        let option = |server: &str, (key, kind): (&'static str, Kind)| {
            // A command asks once, for a few servers.
            let env = format!("ANSIBLE_GALAXY_SERVER_{server}_{key}")
                .to_uppercase()
                .leak();
            let definition = Definition {
                env,
                ini: format!("galaxy_server.{server}.{key}").leak(),
                ..Definition::new(key, kind)
            };
            Ok(match self.resolve(&definition)? {
                (_, Source::Default) if key == "timeout" => (
                    definition,
                    self.get(Setting::GalaxyServerTimeout).clone(),
                    Source::Default,
                ),
                (value, source) => (definition, value, source),
            })
        };
        let server = |name: &str| {
            Ok((
                name.into(),
                OPTIONS
                    .into_iter()
                    .map(|it| option(name, it))
                    .collect::<Result<_>>()?,
            ))
        };
        self.words(Setting::GalaxyServerList).map(server).collect()
    }
}
