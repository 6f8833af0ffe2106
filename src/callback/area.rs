//! The rows that stand under the output, and make way for each new line of it.
//!
//! The cursor rests above them, at the start of an empty row. Erasing from there needs no count of
//! rows, which a terminal would change by wrapping them anew when it is resized.

use std::io::{self, Write};

const ERASE_BELOW: &str = "\r\x1b[J";
const STOP_WRAPPING: &str = "\x1b[?7l";
const WRAP: &str = "\x1b[?7h";

#[derive(Default)]
pub struct Area {
    rows: Vec<String>,
    is_drawn: bool,
    /// How many others have the terminal.
    pub hiders: usize,
}

impl Area {
    pub fn erase(&mut self, terminal: &mut impl Write) -> io::Result<()> {
        if std::mem::take(&mut self.is_drawn) {
            terminal.write_all(ERASE_BELOW.as_bytes())
        } else {
            Ok(())
        }
    }

    pub fn draw(&mut self, terminal: &mut impl Write) -> io::Result<()> {
        if self.rows.is_empty() || self.is_drawn || self.hiders > 0 {
            return Ok(());
        }
        self.is_drawn = true;
        write!(
            terminal,
            "{STOP_WRAPPING}\n{}\x1b[{}A\r{WRAP}",
            self.rows.join("\n"),
            self.rows.len()
        )
    }

    pub fn replace(&mut self, rows: Vec<String>, terminal: &mut impl Write) -> io::Result<()> {
        if rows != self.rows {
            self.rows = rows;
            self.erase(terminal)?;
        }
        self.draw(terminal)
    }
}
