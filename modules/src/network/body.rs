//! The encodings in which `uri` sends a form.

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tine_utils::os::clock;
use tine_utils::os::digest::Algorithm;
use tine_utils::report::{Failure, Result};
use tine_utils::{paths, repr};

/// A mapping, or a list of pairs. A list as a value repeats its key.
pub fn url_encoded(form: &Value) -> Result<String> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'_')
        .remove(b'.')
        .remove(b'-')
        .remove(b'~')
        .remove(b' ');
    let encode = |text: String| {
        utf8_percent_encode(&text, RESERVED)
            .to_string()
            .replace(' ', "+")
    };
    let pairs: Option<Vec<(String, &Value)>> = match form {
        Value::Object(fields) => Some(
            fields
                .iter()
                .map(|(key, value)| (key.clone(), value))
                .collect(),
        ),
        Value::Array(pairs) => pairs
            .iter()
            .map(|pair| Some((repr::str(pair.get(0)?), pair.get(1)?)))
            .collect(),
        _ => None,
    };
    let pairs = pairs.ok_or_else(|| {
        failure!("failed to parse body as form_urlencoded: expected pairs").with("elapsed", 0)
    })?;
    let fields = pairs.into_iter().flat_map(|(key, value)| {
        let values = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
            .iter();
        values
            .filter(|value| !value.is_null())
            .map(move |value| format!("{}={}", encode(key.clone()), encode(repr::str(value))))
    });
    Ok(fields.collect::<Vec<_>>().join("&"))
}

/// The content type and the body. `read` gets a field's name and the file that it names. A form
/// that `is_raw` encodes only the fields that ask for it, and any other is written as mail is.
pub fn multipart(
    form: &Value,
    is_raw: bool,
    read: impl Fn(&str, &str) -> Result<Vec<u8>>,
) -> Result<(String, Vec<u8>)> {
    let mut fields = form
        .as_object()
        .ok_or_else(|| {
            refuse(format!(
                "Mapping is required, cannot be type {}",
                repr::type_name(form)
            ))
        })?
        .clone();
    fields.sort_keys();
    let digest = Algorithm::Sha1
        .of(format!("{}{form}", clock::now()).as_bytes())
        .unwrap_or_default();
    let (boundary, quote) = match is_raw {
        true => (format!("----AnsibleFormBoundary{digest:.32}"), ""),
        false => (digest, "\""),
    };

    let mut body = Vec::new();
    for (name, field) in &fields {
        body.extend(format!("--{boundary}\r\n").bytes());
        body.extend(part(name, field, is_raw, &read)?);
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    Ok((
        format!("multipart/form-data; boundary={quote}{boundary}{quote}"),
        body,
    ))
}

fn refuse(reason: String) -> Failure {
    failure!("failed to parse body as form-multipart: {reason}")
}

fn part(
    name: &str,
    field: &Value,
    is_raw: bool,
    read: impl Fn(&str, &str) -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let text = |key| {
        field
            .get(key)
            .filter(|value| !value.is_null())
            .map(repr::str)
            .filter(|text| !text.is_empty())
    };
    let file = text("filename");
    let is_upload = file.is_some() && text("content").is_none();
    let mut content = match (field, text("content"), &file) {
        (Value::String(content), ..) if content.is_empty() && is_raw => {
            return Err(refuse("one of filepath or content must be supplied".into()));
        }
        (Value::String(content), ..) => content.clone().into_bytes(),
        (Value::Object(_), Some(content), _) => content.into_bytes(),
        (Value::Object(_), None, Some(file)) => read(name, file)?,
        (Value::Object(_), ..) => {
            return Err(refuse(
                "at least one of filename or content must be provided".into(),
            ));
        }
        _ => {
            return Err(refuse(format!(
                "value must be a string, or mapping, cannot be type {}",
                repr::type_name(field)
            )));
        }
    };

    let encoding = match text("multipart_encoding").as_deref() {
        _ if !is_raw && !is_upload => "",
        None if is_raw => "",
        None | Some("base64") => "base64",
        Some("7or8bit") if is_raw || content.is_ascii() => "7bit",
        Some("7or8bit") => "8bit",
        Some(_) => {
            return Err(refuse(
                "multipart_encoding must be one of ('base64', '7or8bit').".into(),
            ));
        }
    };
    if encoding == "base64" {
        let lines = content
            .chunks(57)
            .map(|line| BASE64_STANDARD.encode(line) + "\r\n");
        content = lines.collect::<String>().into_bytes();
    }
    if encoding != "base64" || !is_raw {
        content.extend(b"\r\n");
    }

    let guess = || {
        if field.is_string() {
            Some("text/plain".to_owned())
        } else {
            media_type(file.as_deref()?)
        }
    };
    let kind = text("mime_type")
        .or_else(guess)
        .unwrap_or_else(|| "application/octet-stream".to_owned());
    let quote = |text: &str| {
        text.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace(['\r', '\n'], " ")
    };
    let mut head = if encoding.is_empty() {
        String::new()
    } else {
        format!("Content-Transfer-Encoding: {encoding}\r\n")
    };
    head += &format!(
        "Content-Type: {kind}\r\nContent-Disposition: form-data; name=\"{}\"",
        quote(name)
    );
    if let Some(file) = &file {
        let shown = if is_raw && !is_upload {
            file
        } else {
            paths::basename(file)
        };
        head += &format!("; filename=\"{}\"", quote(shown));
    }
    Ok([head.as_bytes(), b"\r\n\r\n", &content].concat())
}

fn media_type(file: &str) -> Option<String> {
    let (extension, table) = (file.rsplit_once('.')?.1, paths::read("/etc/mime.types")?);
    let mut rows = table
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(str::split_whitespace);
    rows.find_map(|mut row| {
        row.next()
            .filter(|_| row.any(|known| known == extension))
            .map(str::to_owned)
    })
}
