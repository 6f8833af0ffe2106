//! The runner's program as it is sent to a host: the one built into tine, or one for another kind
//! of machine.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};
use std::path::PathBuf;

use sha2::{Digest, Sha256};
use zip::{CompressionMethod, ZipArchive};

use crate::error::{Error, Result};
use crate::process::system;

static EMBEDDED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runner.zip"));

pub struct Image {
    /// What `uname -sm` prints where this program runs.
    pub machine: String,
    pub sha256: String,
    pub size: u64,
    content: Content,
}

enum Content {
    Plain(Cow<'static, [u8]>),
    /// The embedded zip's member as it lies there.
    Deflated {
        stream: &'static [u8],
        crc32: u32,
    },
}

const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3];

impl Image {
    pub fn embedded() -> Result<Image> {
        let mut archive = ZipArchive::new(Cursor::new(EMBEDDED)).map_err(damaged)?;
        let member = archive.by_index_raw(0).map_err(damaged)?;
        let start = member
            .data_start()
            .ok_or_else(|| damaged("its member has no data"))? as usize;
        let stream = &EMBEDDED[start..][..member.compressed_size() as usize];

        let content = match member.compression() {
            CompressionMethod::Stored => Content::Plain(stream.into()),
            _ => Content::Deflated {
                stream,
                crc32: member.crc32(),
            },
        };

        Ok(Image {
            machine: env!("TINE_RUNNER_MACHINE").to_owned(),
            sha256: env!("TINE_RUNNER_SHA256").to_owned(),
            size: member.size(),
            content,
        })
    }

    /// Looks for a file such as `tine-runner-linux-aarch64`, in the `configured` folder, the
    /// user's, and the release's.
    pub fn for_machine(machine: &str, configured: Option<&PathBuf>) -> Result<Image> {
        // The host chose this text, so nothing of it may lead to another folder.
        let name = format!(
            "tine-runner-{}",
            machine
                .to_lowercase()
                .replace(|c: char| !c.is_alphanumeric() && c != '_', "-")
        );

        let data = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from);
        let data = data
            .or_else(|| Some(std::env::home_dir()?.join(".local/share")))
            .map(|data| data.join("tine"));
        let shipped = system::own_program()
            .ok()
            .and_then(|it| Some(it.parent()?.parent()?.join("share/tine")));
        let folders = || configured.into_iter().chain(&data);

        let path = folders()
            .chain(&shipped)
            .map(|folder| folder.join(&name))
            .find(|path| path.is_file());
        let path = path.ok_or_else(|| {
            if !machine.starts_with("Linux ") {
                return super::no_runner(format_args!(
                    "runners are for Linux, and this is a {machine:?} machine"
                ));
            }

            let searched = folders()
                .map(|folder| folder.display().to_string())
                .collect::<Vec<_>>()
                .join(" or ");
            let advice = if configured.is_none() {
                "; TINE_RUNNER_DIR names another folder"
            } else {
                ""
            };
            super::no_runner(format_args!(
                "a {machine:?} machine needs {name}, which is not in {searched}{advice}"
            ))
        })?;

        let program = std::fs::read(&path).map_err(|error| Error::io(&path, &error))?;
        Ok(Image {
            machine: machine.to_owned(),
            sha256: hex::encode(Sha256::digest(&program)),
            size: program.len() as u64,
            content: Content::Plain(program.into()),
        })
    }

    pub fn plain(&self) -> Result<Cow<'_, [u8]>> {
        if let Content::Plain(program) = &self.content {
            return Ok(Cow::Borrowed(program));
        }
        let inflate = || -> io::Result<_> {
            let mut program = Vec::with_capacity(self.size as usize);
            ZipArchive::new(Cursor::new(EMBEDDED))?
                .by_index(0)?
                .read_to_end(&mut program)?;
            Ok(program.into())
        };
        inflate().map_err(damaged)
    }

    /// The pieces of a gzip file, which every gzip reads, unlike a zip. There are none if the
    /// program is not packed.
    pub fn gzip_pieces(&self) -> Vec<Cow<'_, [u8]>> {
        let Content::Deflated { stream, crc32 } = self.content else {
            return Vec::new();
        };
        let trailer = [crc32, self.size as u32].map(u32::to_le_bytes).concat();
        vec![GZIP_HEADER[..].into(), stream.into(), trailer.into()]
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::general(format!("The runner inside tine is damaged: {cause}"))
}
