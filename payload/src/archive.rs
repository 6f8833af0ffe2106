//! The payload of a task: one zip that holds `task.json` and the small files that the task brings
//! along.

use std::io::{self, Cursor, Read, Write};

use serde::{Deserialize, Serialize};
use tine_utils::call::Task;
use tine_utils::os::discovery::Discovery;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

const JOB_FILE: &str = "task.json";

/// A module's task, and the circumstances in which it runs.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub task: Task,
    pub environment: Vec<(String, String)>,
    pub background: Option<AsyncJob>,
    pub foreign: Option<Foreign>,
    /// For a native module, the Python that Ansible would run it with, if one is named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub named_python: Option<Vec<String>>,
    /// The same if none is: the one that has been discovered, or how to find it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unnamed_python: Option<Interpreter>,
    /// A Python to start meanwhile, for a later task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub early_python: Option<Interpreter>,
    /// The soft limit on open files, if it is to be changed.
    pub open_files: Option<u64>,
    /// Whether a command's output is sent as it comes, besides being in the result.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_watched: bool,
}

/// The attachment that holds a [`Foreign::Program`].
pub const PROGRAM: &str = "program";

/// A module that is not native.
#[derive(Serialize, Deserialize)]
pub enum Foreign {
    /// `core` and `bundle` name zips of code by their hashes. The runner asks for those that it
    /// lacks.
    Python {
        interpreter: Interpreter,
        core: String,
        bundle: String,
        module: String,
    },
    /// `arguments` is the text of the file that it is given.
    Program {
        interpreter: Interpreter,
        arguments: Option<String>,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Interpreter {
    Command(Vec<String>),
    Discovered(Discovery),
}

/// The `async` keyword: the task outlives the connection and leaves its result in a file.
#[derive(Serialize, Deserialize)]
pub struct AsyncJob {
    pub seconds: u64,
    /// Where the job file goes. It may start with `~`.
    pub folder: String,
}

pub struct Payload {
    pub job: Job,
    /// Attachments by name. The runner asks for any other when the module needs it.
    pub files: Vec<(String, Vec<u8>)>,
}

impl Payload {
    pub fn pack(&self) -> io::Result<Vec<u8>> {
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        archive.start_file(JOB_FILE, stored)?;
        archive.write_all(&serde_json::to_vec(&self.job)?)?;
        for (name, content) in &self.files {
            archive.start_file(format!("files/{name}"), stored)?;
            archive.write_all(content)?;
        }
        Ok(archive.finish()?.into_inner())
    }

    pub fn unpack(packed: &[u8]) -> io::Result<Payload> {
        let mut archive = ZipArchive::new(Cursor::new(packed))?;
        let mut members = Vec::new();
        for index in 0..archive.len() {
            let mut member = archive.by_index(index)?;
            let mut content = Vec::new();
            member.read_to_end(&mut content)?;
            members.push((
                String::from_utf8_lossy(member.name_raw()).into_owned(),
                content,
            ));
        }

        let job = members
            .iter()
            .find(|(name, _)| name == JOB_FILE)
            .ok_or(io::ErrorKind::InvalidData)?;
        let job = serde_json::from_slice(&job.1)?;

        let attachment =
            |(name, content): (String, _)| Some((name.strip_prefix("files/")?.to_owned(), content));
        Ok(Payload {
            job,
            files: members.into_iter().filter_map(attachment).collect(),
        })
    }
}
