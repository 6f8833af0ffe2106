//! A module's call, ready to be sent.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::time::Duration;

use tine_payload::protocol::{Run, Turn};
use tine_payload::{Foreign, Job, Payload};

use super::{Attachment, ModuleCall, Target};
use crate::error::{Error, Result};
use crate::event::{LiveOutput, Work};

/// An attachment up to this size travels in the payload. A larger one costs a round trip, but only
/// if it is needed.
const INLINE_LIMIT: u64 = 64 << 10;

pub struct PackedCall<'a> {
    pub run: Run,
    /// Equal for calls that are the very same. A call that is never observed early has none.
    pub identity: Option<Vec<u8>>,
    /// Those that it will ask rpm about.
    pub packages: Vec<String>,
    pub streamed: HashMap<String, Attachment>,
    pub download: Option<&'a mut dyn Write>,
    pub live: Option<LiveOutput>,
    /// The last byte of a large frame is sent by itself, so that a failure before it is known to
    /// have started nothing.
    pub holds_back_its_end: bool,
    pub may_have_started: bool,
}

impl ModuleCall<'_> {
    /// Whether the host may well be left as if the call had not been made. The module has the last
    /// word on that.
    pub fn may_only_compare(&self) -> bool {
        let task = &self.task;
        let is_guarded = ["creates", "removes"]
            .iter()
            .any(|guard| task.args.contains_key(*guard));
        let runs_command = task.module == "command" && !task.check_mode && !is_guarded;

        self.foreign.is_none()
            && self.background.is_none()
            && !runs_command
            && tine_utils::native::find(&task.module).is_some_and(|module| module.compares)
    }

    fn packages(&self) -> Vec<String> {
        let asks_rpm = tine_utils::native::find(&self.task.module).is_some_and(|it| it.asks_rpm);
        let names = match self.task.args.get("name") {
            Some(serde_json::Value::Array(names)) => names,
            name => name.map(std::slice::from_ref).unwrap_or_default(),
        };
        let names = names.iter().filter(|_| asks_rpm && self.may_only_compare());
        names.filter_map(|it| Some(it.as_str()?.into())).collect()
    }

    pub(super) fn work(&self) -> Work {
        match (&self.foreign, self.task.module.as_str()) {
            (Some(Foreign::Python { .. }), _) => Work::Python,
            (Some(Foreign::Program { .. }), _) | (None, "command") => Work::Command,
            (None, _) => Work::NativeModule,
        }
    }
}

impl<'a> PackedCall<'a> {
    pub fn new(call: ModuleCall<'a>, target: &Target) -> Result<PackedCall<'a>> {
        let may_only_compare = call.may_only_compare();
        let packages = call.packages();
        let ModuleCall {
            task,
            environment,
            attachments,
            download,
            timeout,
            background,
            foreign,
            named_python,
            unnamed_python,
            early_python,
            open_files,
            live,
        } = call;

        // An async task cannot ask for anything later.
        let limit = if background.is_some() {
            u64::MAX
        } else {
            INLINE_LIMIT
        };

        let mut files = Vec::new();
        let mut streamed = HashMap::new();
        let mut room = limit.saturating_mul(4);
        for (name, attachment) in attachments {
            match attachment.size().filter(|size| *size <= limit.min(room)) {
                Some(size) => {
                    room -= size;
                    files.push((name, attachment.into_bytes()?));
                }
                None => {
                    streamed.insert(name, attachment);
                }
            }
        }

        let heartbeat = (target.patience / 6).max(Duration::from_millis(100));
        // Any other module runs to its end, so that it leaves nothing half done.
        let runs_users_command =
            foreign.is_none() && (task.module == "command" || task.args.contains_key("validate"));
        let hangs_up = target.hangs_up && runs_users_command;

        let mut job = Job {
            task,
            environment,
            background,
            foreign,
            named_python,
            unnamed_python: None,
            early_python: None,
            open_files,
            is_watched: live.is_some(),
        };
        let identity = may_only_compare.then(|| serde_json::to_vec(&(&job, timeout)));
        // These make no other call of this one: a Python is the same before and after its discovery.
        job.unnamed_python = unnamed_python;
        job.early_python = early_python;

        Ok(PackedCall {
            identity: identity.transpose().map_err(|it| unsendable(it.into()))?,
            run: Run {
                payload: Payload { job, files }.pack().map_err(unsendable)?,
                timeout,
                heartbeat,
                hangs_up,
                turn: Turn::First,
                longest_age: None,
                later_packages: Vec::new(),
            },
            packages,
            streamed,
            download,
            live,
            holds_back_its_end: false,
            may_have_started: false,
        })
    }
}

impl Attachment {
    /// How much it counts against the limit for the payload.
    fn size(&self) -> Option<u64> {
        match self {
            Attachment::Bytes(bytes) => Some(bytes.len() as u64),
            Attachment::Kept(bytes) => Some(INLINE_LIMIT + bytes.len() as u64),
            Attachment::File(path) => path
                .metadata()
                .ok()
                .filter(|status| status.is_file())
                .map(|status| status.len()),
        }
    }

    fn into_bytes(self) -> Result<Vec<u8>> {
        match self {
            Attachment::Bytes(bytes) => Ok(bytes),
            Attachment::Kept(bytes) => Ok(bytes.to_vec()),
            Attachment::File(path) => {
                std::fs::read(&path).map_err(|error| Error::io(&path, &error))
            }
        }
    }

    pub(super) fn open(&self) -> Result<Box<dyn Read + '_>, String> {
        match self {
            Attachment::Bytes(bytes) => Ok(Box::new(&bytes[..])),
            Attachment::Kept(bytes) => Ok(Box::new(&bytes[..])),
            Attachment::File(path) => match File::open(path) {
                Ok(file) => Ok(Box::new(file)),
                Err(error) => Err(Error::io(path, &error).to_string()),
            },
        }
    }
}

pub fn unsendable(cause: io::Error) -> Error {
    Error::general(format!("Cannot pack the task: {cause}"))
}
