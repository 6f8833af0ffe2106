//! Long text for a person to read.

use std::io::{self, IsTerminal, Write};
use std::process::Stdio;

use tine_utils::shlex;

use crate::callback::Display;
use crate::config::Setting;
use crate::process::open_files;

pub fn show(text: &str, display: &Display) {
    if page(display.paint(text, None).as_bytes(), display).is_none() {
        display.print(text);
    }
}

/// Fails if there is no terminal, or no such pager.
pub fn page(text: &[u8], display: &Display) -> Option<()> {
    let words = shlex::split(display.config().text(Setting::Pager))
        .ok()
        .filter(|_| io::stdout().is_terminal())?;
    let less = std::env::var_os("LESS").unwrap_or("FRSX".into());
    display.flush();
    let mut pager = open_files::command(words.first()?)
        .args(&words[1..])
        .env("LESS", less)
        .stdin(Stdio::piped())
        .spawn()
        .ok()?;
    // The user may quit before the end.
    pager.stdin.take()?.write_all(text).ok();
    pager.wait().ok().map(drop)
}
