//! The text so far, and where on its line it ends.

use super::Options;

pub fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

pub struct Writer<'a> {
    text: String,
    line_break: &'a str,
    column: usize,
    width: usize,
    /// The columns that each level is indented by.
    pub step: usize,
    /// Whether what comes next needs no space before it.
    pub after_space: bool,
    /// Whether the line holds nothing but indentation and bullets.
    pub in_margin: bool,
    /// Whether the last block scalar keeps its trailing blank lines, so that the document needs an
    /// end.
    pub is_open_ended: bool,
}

impl<'a> Writer<'a> {
    pub fn new(options: &'a Options) -> Writer<'a> {
        let step = if (2..10).contains(&options.indent) {
            options.indent as usize
        } else {
            2
        };
        let width = usize::try_from(options.width).map_or(usize::MAX, |width| {
            if width > 2 * step { width } else { 80 }
        });
        let line_break = Some(options.line_break.as_str())
            .filter(|given| matches!(*given, "\r" | "\r\n"))
            .unwrap_or("\n");
        Writer {
            text: String::new(),
            line_break,
            column: 0,
            width,
            step,
            after_space: true,
            in_margin: true,
            is_open_ended: false,
        }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn is_long(&self) -> bool {
        self.column > self.width
    }

    pub fn put(&mut self, c: char) {
        self.text.push(c);
        self.column += 1;
        (self.after_space, self.in_margin) = (false, false);
    }

    pub fn put_break(&mut self, c: char) {
        if c == '\n' {
            self.text += self.line_break
        } else {
            self.text.push(c)
        }
        (self.column, self.after_space, self.in_margin) = (0, true, true);
    }

    pub fn attach(&mut self, text: &str) {
        text.chars().for_each(|c| self.put(c));
    }

    /// Writes text with a space before it, unless there is one.
    pub fn word(&mut self, text: &str) {
        if !self.after_space {
            self.put(' ');
        }
        self.attach(text);
    }

    /// Writes a sign after which a nested collection may start on the same line.
    pub fn bullet(&mut self, sign: &str) {
        let in_margin = self.in_margin;
        self.word(sign);
        self.in_margin = in_margin;
    }

    /// Goes to a column: on this line if only the margin has been written so far, or else on the
    /// next.
    pub fn start_line(&mut self, column: usize) {
        if !self.in_margin || self.column > column || (self.column == column && !self.after_space) {
            self.put_break('\n');
        }
        (self.column..column).for_each(|_| self.put(' '));
        (self.after_space, self.in_margin) = (true, true);
    }

    pub fn fold_if_long(&mut self, column: usize) {
        if self.is_long() {
            self.start_line(column);
        }
    }
}
