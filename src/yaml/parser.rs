//! A safe face on libyaml's event parser, which is the parser that Ansible uses.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

pub struct Event {
    pub kind: EventKind,
    pub anchor: Option<String>,
    pub tag: Option<String>,
    pub position: Position,
}

pub enum EventKind {
    /// A plain scalar has no quotes and is no block, so its text decides its type.
    Scalar {
        text: String,
        plain: bool,
    },
    SequenceStart,
    MappingStart,
    /// Of a sequence or a mapping.
    End,
    Alias,
    StreamEnd,
    DocumentStart,
    Other,
}

/// Counted from 1.
#[derive(Clone, Copy)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl From<unsafe_libyaml::yaml_mark_t> for Position {
    fn from(mark: unsafe_libyaml::yaml_mark_t) -> Position {
        Position {
            line: mark.line as u32 + 1,
            column: mark.column as u32 + 1,
        }
    }
}

pub struct Problem {
    pub message: String,
    pub position: Position,
}

pub struct Parser<'input> {
    /// A raw pointer to a box, because the parser points at itself.
    raw: *mut unsafe_libyaml::yaml_parser_t,
    input: PhantomData<&'input str>,
}

impl<'input> Parser<'input> {
    pub fn new(input: &'input str) -> Parser<'input> {
        let raw = Box::into_raw(Box::new(
            MaybeUninit::<unsafe_libyaml::yaml_parser_t>::uninit(),
        ))
        .cast();
        // SAFETY: `raw` is ours until the drop, initialising cannot fail, and the lifetime keeps
        // the input alive.
        unsafe {
            let _always_ok = unsafe_libyaml::yaml_parser_initialize(raw);
            unsafe_libyaml::yaml_parser_set_input_string(raw, input.as_ptr(), input.len() as u64);
        }
        Parser {
            raw,
            input: PhantomData,
        }
    }

    pub fn next_event(&mut self) -> Result<Event, Problem> {
        let mut raw_event = MaybeUninit::<unsafe_libyaml::yaml_event_t>::uninit();
        // SAFETY: the parser is initialised; a parse that succeeds fills the event, which is copied
        // and then freed.
        unsafe {
            if unsafe_libyaml::yaml_parser_parse(self.raw, raw_event.as_mut_ptr()).fail {
                let parser = &*self.raw;
                let parts = [owned(parser.context.cast()), owned(parser.problem.cast())];
                let message = parts.into_iter().flatten().collect::<Vec<_>>().join(" ");
                return Err(Problem {
                    message,
                    position: parser.problem_mark.into(),
                });
            }
            let event = copy_event(raw_event.assume_init_ref());
            unsafe_libyaml::yaml_event_delete(raw_event.as_mut_ptr());
            Ok(event)
        }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `raw` came from a box and was initialised in `new`.
        unsafe {
            unsafe_libyaml::yaml_parser_delete(self.raw);
            drop(Box::from_raw(
                self.raw
                    .cast::<MaybeUninit<unsafe_libyaml::yaml_parser_t>>(),
            ));
        }
    }
}

/// # Safety The event must be one that the parser has filled; its type then says which part of the
/// union holds.
unsafe fn copy_event(event: &unsafe_libyaml::yaml_event_t) -> Event {
    let none = std::ptr::null_mut();
    // SAFETY: see above.
    unsafe {
        let (kind, anchor, tag) = match event.type_ {
            unsafe_libyaml::YAML_SCALAR_EVENT => {
                let scalar = &event.data.scalar;
                let text = String::from_utf8_lossy(std::slice::from_raw_parts(
                    scalar.value,
                    scalar.length as usize,
                ));
                let plain = scalar.style == unsafe_libyaml::YAML_PLAIN_SCALAR_STYLE;
                (
                    EventKind::Scalar {
                        text: text.into_owned(),
                        plain,
                    },
                    scalar.anchor,
                    scalar.tag,
                )
            }
            unsafe_libyaml::YAML_SEQUENCE_START_EVENT => (
                EventKind::SequenceStart,
                event.data.sequence_start.anchor,
                event.data.sequence_start.tag,
            ),
            unsafe_libyaml::YAML_MAPPING_START_EVENT => (
                EventKind::MappingStart,
                event.data.mapping_start.anchor,
                event.data.mapping_start.tag,
            ),
            unsafe_libyaml::YAML_ALIAS_EVENT => (EventKind::Alias, event.data.alias.anchor, none),
            unsafe_libyaml::YAML_SEQUENCE_END_EVENT | unsafe_libyaml::YAML_MAPPING_END_EVENT => {
                (EventKind::End, none, none)
            }
            unsafe_libyaml::YAML_DOCUMENT_START_EVENT => (EventKind::DocumentStart, none, none),
            unsafe_libyaml::YAML_STREAM_END_EVENT | unsafe_libyaml::YAML_NO_EVENT => {
                (EventKind::StreamEnd, none, none)
            }
            _ => (EventKind::Other, none, none),
        };
        Event {
            kind,
            anchor: owned(anchor),
            tag: owned(tag),
            position: event.start_mark.into(),
        }
    }
}

/// # Safety
/// `text` must be null or end in a zero byte.
unsafe fn owned(text: *const u8) -> Option<String> {
    // SAFETY: see above.
    (!text.is_null()).then(|| {
        unsafe { CStr::from_ptr(text.cast()) }
            .to_string_lossy()
            .into_owned()
    })
}
