//! Filters for HTML and URLs.

use std::rc::Rc;

use crate::error::Result;
use crate::template::function::{Function, Text};
use crate::template::object::{Mapping, Object};
use crate::template::stdlib::html::{escape, escaped};
use crate::template::stdlib::{regex, text, url};
use crate::value::Str;

pub const FILTERS: &[Function] = functions! {
    "escape" | "e"(s: Object) => Object::Markup(escaped(&s)?);
    "forceescape"(value: Text) => Object::Markup(escape(&value).into());
    "safe"(value: Text) => Object::Markup(value.0.untrusted());
    "striptags"(value: Text) => strip_tags(&value)?;
    "xmlattr"(d: Rc<Mapping>, autospace: bool = true) => attributes(&d, autospace)?;
    "urlize"(value: Object, trim_url_limit: Option<i64>, nofollow: bool = false, target: Option<Str>, rel: Option<Str>,
        extra_schemes: Option<Vec<Object>>) => {
        let attributes = link_attributes(rel, nofollow, target);
        let links = Links { attributes, limit: trim_url_limit, schemes: extra_schemes };
        escaped(&value)?.split_inclusive(text::is_space).map(|word| links.word(word)).collect::<Result<String>>()?
    };
    "urlencode"(value: Object) => url_encode(&value)?;
    "urldecode"(string: Str) => url::unquote_plus(&string);
    "urlsplit"(value: Str, query: Str = "") => url_part(&value, &query)?;
};

fn strip_tags(html: &str) -> Result<String> {
    let without_comments = regex::plain("(?s)<!--.*?-->")?.sub("", html, 0)?;
    let bare = regex::plain("<[^>]*>")?.sub("", &without_comments, 0)?;
    Ok(html_escape::decode_html_entities(&text::split(&bare, None, -1)?.join(" ")).into_owned())
}

fn attributes(entries: &Mapping, leading_space: bool) -> Result<String> {
    let mut written = String::new();
    for (name, value) in entries
        .entries()?
        .into_iter()
        .filter(|(_, value)| !value.is_none())
    {
        let Some(name) = name
            .as_str()
            .filter(|name| !name.contains(|c: char| c.is_ascii_whitespace() || "/>=".contains(c)))
        else {
            fail!("Invalid character in attribute name: {name:?}")
        };
        let space = if leading_space || !written.is_empty() {
            " "
        } else {
            ""
        };
        written += &format!("{space}{}=\"{}\"", escape(name), escaped(&value)?);
    }
    Ok(written)
}

fn link_attributes(rel: Option<Str>, nofollow: bool, target: Option<Str>) -> String {
    let words = rel
        .as_deref()
        .unwrap_or_default()
        .split_whitespace()
        .chain(["noopener"])
        .chain(nofollow.then_some("nofollow"));
    let words: Vec<_> = std::collections::BTreeSet::from_iter(words)
        .into_iter()
        .collect();
    let target = target
        .filter(|target| !target.is_empty())
        .map(|target| format!(" target=\"{}\"", escape(&target)));
    format!(
        " rel=\"{}\"{}",
        escape(&words.join(" ")),
        target.unwrap_or_default()
    )
}

struct Links {
    attributes: String,
    limit: Option<i64>,
    schemes: Option<Vec<Object>>,
}

impl Links {
    /// Punctuation around a word stays outside the link, apart from brackets that close one within
    /// it.
    fn word(&self, word: &str) -> Result<String> {
        let found = regex::plain(r"(?s)^((?:\(|&lt;)*)(.*?)(?:[).,]|&gt;)*\s?\Z")?.search(word)?;
        let Some(mut link) = found.and_then(|found| found.span(2)) else {
            return Ok(word.into());
        };
        while word[link.clone()].matches('(').count() > word[link.clone()].matches(')').count()
            && let Some(bracket) = word[link.end..].find(')')
        {
            link.end += bracket + 1;
        }
        Ok([
            &word[..link.start],
            &self.link(&word[link.clone()])?,
            &word[link.end..],
        ]
        .concat())
    }

    fn link(&self, word: &str) -> Result<String> {
        const HOST: &str = r"(https?://|www\.)([\w%-]+\.)*([a-z]{2,63}|xn--[\w%]{2,59})";
        const BARE_HOST: &str = r"([\w%-]{2,63}\.)+(com|net|int|edu|gov|org|info|mil)";
        const ADDRESS: &str = r"https?://(\d{1,3}(\.\d{1,3}){3}|\[[\da-f:]+\])";
        let is = |pattern: &str, text| {
            Ok::<_, crate::error::Error>(regex::plain(pattern)?.full_match(text)?.is_some())
        };
        let (address, attributes) = (
            word.strip_prefix("mailto:").unwrap_or(word),
            &self.attributes,
        );
        let mut schemes = self.schemes.iter().flatten().filter_map(Object::as_str);
        Ok(
            if is(
                &format!(r"(?i)({HOST}|{BARE_HOST}|{ADDRESS})(:\d{{1,5}})?([/?#]\S*)?"),
                word,
            )? {
                let scheme = if word.starts_with("http://") || word.starts_with("https://") {
                    ""
                } else {
                    "https://"
                };
                let shown: String = word
                    .chars()
                    .take(self.limit.map_or(usize::MAX, |limit| limit as usize))
                    .collect();
                format!(
                    "<a href=\"{scheme}{word}\"{attributes}>{shown}{}</a>",
                    if shown == word { "" } else { "..." }
                )
            } else if is(r"(?!www\.)[^@:]+@\w[\w.-]*\.\w+", address)? {
                format!("<a href=\"mailto:{address}\">{address}</a>")
            } else if schemes.any(|scheme| word != scheme && word.starts_with(scheme)) {
                format!("<a href=\"{word}\"{attributes}>{word}</a>")
            } else {
                word.into()
            },
        )
    }
}

fn url_encode(value: &Object) -> Result<String> {
    let pairs = match value {
        Object::Dict(mapping) => mapping.pairs()?,
        _ if value.as_str().is_none() && value.is_iterable() => value.items()?,
        _ => return Ok(url::quote_path(&value.to_text()?)),
    };
    let pair = |pair: &Object| {
        let halves = pair
            .unpack(2)?
            .into_iter()
            .map(|half| Ok(url::quote_plus(&half.to_text()?)));
        Ok(halves.collect::<Result<Vec<_>>>()?.join("="))
    };
    Ok(pairs
        .iter()
        .map(pair)
        .collect::<Result<Vec<_>>>()?
        .join("&"))
}

fn url_part(address: &str, wanted: &str) -> Result<Object> {
    let url = url::split(address)?;
    let parts: [(&str, Object); 9] = [
        ("fragment", url.fragment.as_str().into()),
        ("hostname", url.hostname().into()),
        ("netloc", url.netloc.as_str().into()),
        ("password", url.login().1.into()),
        ("path", url.path.as_str().into()),
        ("port", url.port()?.into()),
        ("query", url.query.as_str().into()),
        ("scheme", url.scheme.as_str().into()),
        ("username", url.login().0.into()),
    ];
    match parts.iter().find(|(name, _)| *name == wanted) {
        Some((_, part)) => Ok(part.clone()),
        None if wanted.is_empty() => Ok(Object::dict(parts)),
        None => fail!("urlsplit: unknown URL component: {wanted}"),
    }
}
