//! The parts of a URL, as Java's `URI` sees them, and the escapes of a web form.

use super::Body::{self, Strict};
use super::call::Arguments;
use super::{Function, Signature, grown_text, text};
use crate::base::error::{Class, Result};
use crate::data::{Value, binary};

const STRINGS: Signature = takes!(String => String);
const PART: Body = Strict(STRINGS, part);
const TRY_PART: Body = Strict(STRINGS, |call| part(call).or(Ok(Value::Null)));
const TRY_DECODE: Body = Strict(STRINGS, |call| decode(call).or(Ok(Value::Null)));
const PART_OR_NULL: Body = Strict(STRINGS, |call| {
    if call.text(0).contains(":/") {
        part(call).or(Ok(Value::Null))
    } else {
        Ok(Value::Null)
    }
});

pub static FUNCTIONS: &[Function] = &[
    Function::spark(
        "parse_url",
        2..=3,
        "A part, such as `HOST`, or one key of the `QUERY`.",
        PART,
    )
    .making_nulls(),
    Function::flink(
        "parse_url",
        2..=3,
        "The same, but NULL if the text is no URL.",
        PART_OR_NULL,
    )
    .making_nulls(),
    Function::spark(
        "try_parse_url",
        2..=3,
        "`parse_url`, or NULL if the text is no URL.",
        TRY_PART,
    )
    .making_nulls(),
    Function::spark(
        "try_url_decode",
        1..=1,
        "`url_decode`, or NULL for a broken escape.",
        TRY_DECODE,
    )
    .making_nulls(),
    Function::spark(
        "url_decode",
        1..=1,
        "Undoes `url_encode`.",
        Strict(STRINGS, decode),
    ),
    Function::flink(
        "url_decode",
        1..=1,
        "The same, but NULL for a broken escape.",
        TRY_DECODE,
    )
    .making_nulls(),
    Function::new(
        "url_encode",
        1..=1,
        "Escapes a string as a web form does.",
        Strict(STRINGS, encode),
    ),
];

fn encode(call: &Arguments<'_>) -> Result<Value> {
    let mut encoded = String::new();
    for byte in call.text(0).bytes() {
        match byte {
            b' ' => encoded.push('+'),
            _ if byte.is_ascii_alphanumeric() || b".-*_".contains(&byte) => {
                encoded.push(byte.into())
            }
            _ => encoded += &format!("%{byte:02X}"),
        }
    }
    grown_text(&encoded)
}

fn decode(call: &Arguments<'_>) -> Result<Value> {
    match unescaped(&call.text(0).replace('+', " ")) {
        Some(bytes) => text(&String::from_utf8_lossy(&bytes)),
        None => Err(Class::CannotDecodeUrl.error(format!(
            "In '{}', a % lacks its two hex digits.",
            call.text(0)
        ))),
    }
}

fn unescaped(escaped: &str) -> Option<Vec<u8>> {
    let mut pieces = escaped.split('%');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (digits, plain) = piece.split_at_checked(2)?;
        bytes.extend(binary::from_hex(digits)?.into_iter().chain(plain.bytes()));
    }
    Some(bytes)
}

/// `scheme://authority/path?query#fragment`, with its escapes left as they are.
#[derive(Default)]
struct Url<'a> {
    scheme: Option<&'a str>,
    authority: Option<&'a str>,
    path: Option<&'a str>,
    query: Option<&'a str>,
    fragment: Option<&'a str>,
}

impl<'a> Url<'a> {
    /// Flink uses Java's `URL`, which is not `strict` about characters.
    fn parse(url: &'a str, strict: bool) -> Option<Url<'a>> {
        let (rest, fragment) = split_off(url, '#');
        let is_illegal =
            |next: char| next.is_whitespace() || next.is_control() || "\"<>\\^`{|}".contains(next);
        if strict
            && (url.contains(is_illegal)
                || unescaped(url).is_none()
                || fragment.is_some_and(|last| last.contains('#')))
        {
            return None;
        }
        let (scheme, rest) = match rest
            .split_once(':')
            .filter(|(first, _)| !first.contains(['/', '?']))
        {
            Some((scheme, rest)) if is_scheme(scheme) && !rest.is_empty() => (Some(scheme), rest),
            Some(_) => return None,
            None => (None, rest),
        };
        // One such as `mailto:someone` has no parts to tell apart.
        if scheme.is_some() && !rest.starts_with('/') {
            return Some(Url {
                scheme,
                fragment,
                ..Url::default()
            });
        }
        let (location, query) = split_off(rest, '?');
        let (authority, path) = match location.strip_prefix("//") {
            Some(after) => after.split_at(after.find('/').unwrap_or(after.len())),
            None => ("", location),
        };
        let authority = Some(authority).filter(|authority| !authority.is_empty());
        let is_valid = (rest != "//" || fragment.is_some()) && !path.contains(['[', ']']);
        is_valid.then_some(Url {
            scheme,
            authority,
            path: Some(path),
            query,
            fragment,
        })
    }

    /// The user and the host, if the authority has the form `user@host:port`.
    fn server(&self) -> Option<(Option<&'a str>, &'a str)> {
        let authority = self.authority?;
        let (user, address) = authority
            .split_once('@')
            .map_or((None, authority), |(user, rest)| (Some(user), rest));
        let (host, port) = address
            .rsplit_once(':')
            .filter(|_| !address.ends_with(']'))
            .unwrap_or((address, ""));
        (is_host(host) && port.bytes().all(|byte| byte.is_ascii_digit())).then_some((user, host))
    }

    fn parameter(&self, key: &str) -> Option<&'a str> {
        self.query?
            .split('&')
            .find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
    }
}

fn split_off(whole: &str, separator: char) -> (&str, Option<&str>) {
    whole
        .split_once(separator)
        .map_or((whole, None), |(before, after)| (before, Some(after)))
}

fn is_scheme(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name
            .chars()
            .all(|next| next.is_ascii_alphanumeric() || "+-.".contains(next))
}

/// An IPv6 address in brackets, an IPv4 address, or a name whose last label could not be taken for
/// a part of one.
fn is_host(host: &str) -> bool {
    let labels: Vec<&str> = host.strip_suffix('.').unwrap_or(host).split('.').collect();
    let is_label = |label: &&str| {
        label.trim_matches('-') == *label
            && !label.is_empty()
            && label
                .chars()
                .all(|next| next.is_ascii_alphanumeric() || next == '-')
    };
    let ends_in_word =
        labels.len() == 1 || labels[labels.len() - 1].starts_with(char::is_alphabetic);
    let is_address = labels.len() == 4 && labels.iter().all(|label| label.parse::<u8>().is_ok());
    (host.starts_with('[') && host.ends_with(']'))
        || (labels.iter().all(is_label) && (ends_in_word || is_address))
}

fn part(call: &Arguments<'_>) -> Result<Value> {
    let Some(url) = Url::parse(call.text(0), call.dialect.is_spark()) else {
        return Err(Class::InvalidUrl.error(format!("'{}' is not a valid URL.", call.text(0))));
    };
    let part = match (call.text(1), call.optional(2)) {
        ("QUERY", Some(key)) => url.parameter(key.text()),
        (_, Some(_)) => None,
        ("PROTOCOL", _) => url.scheme,
        ("AUTHORITY", _) => url.authority,
        ("USERINFO", _) => url.server().and_then(|(user, _)| user),
        ("HOST", _) => url.server().map(|(_, host)| host),
        ("FILE", _) if let (Some(path), Some(query)) = (url.path, url.query) => {
            return text(&format!("{path}?{query}"));
        }
        ("PATH" | "FILE", _) => url.path,
        ("QUERY", _) => url.query,
        ("REF", _) => url.fragment,
        _ => None,
    };
    part.map_or(Ok(Value::Null), text)
}
