//! Functions that pick a part out of a URL, and that escape text as a web form does. For bad input
//! Spark fails, unless the function's `try_` form is used, and Flink returns NULL.

use super::definition::{Function, in_both, in_flink, in_spark};
use super::invocation::Invocation;
use super::results::{checked_text, text, text_or_null};
use super::signature::{Signature, takes};
use super::url_parser::{Url, unescape};
use crate::base::error::{Class, Result};
use crate::data::Value;

const STRINGS: Signature = takes!(String => String);

pub static FUNCTIONS: &[Function] = &[
    in_spark("parse_url", 2..=3)
        .help("A part, such as `HOST`, or one key of the `QUERY`.")
        .strict(STRINGS, parse_url_in_spark)
        .nullable(),
    in_flink("parse_url", 2..=3)
        .help("The same, but NULL if the text is no URL.")
        .strict(STRINGS, parse_url_in_flink)
        .nullable(),
    in_spark("try_parse_url", 2..=3)
        .help("`parse_url`, or NULL if the text is no URL.")
        .strict(STRINGS, |call| parse_url_in_spark(call).or(Ok(Value::Null)))
        .nullable(),
    in_spark("try_url_decode", 1..=1)
        .help("`url_decode`, or NULL for a broken escape.")
        .strict(STRINGS, |call| decode(call).or(Ok(Value::Null)))
        .nullable(),
    in_spark("url_decode", 1..=1)
        .help("Undoes `url_encode`.")
        .strict(STRINGS, decode),
    in_flink("url_decode", 1..=1)
        .help("The same, but NULL for a broken escape.")
        .strict(STRINGS, |call| decode(call).or(Ok(Value::Null)))
        .nullable(),
    in_both("url_encode", 1..=1)
        .help("Escapes a string as a web form does.")
        .strict(STRINGS, encode),
];

fn encode(call: &Invocation<'_>) -> Result<Value> {
    let mut encoded = String::new();
    for byte in call.text(0).bytes() {
        match byte {
            b' ' => encoded.push('+'),
            b'.' | b'-' | b'*' | b'_' => encoded.push(byte.into()),
            _ if byte.is_ascii_alphanumeric() => encoded.push(byte.into()),
            _ => encoded += &format!("%{byte:02X}"),
        }
    }
    checked_text(&encoded)
}

fn decode(call: &Invocation<'_>) -> Result<Value> {
    let encoded = call.text(0);
    let Some(bytes) = unescape(&encoded.replace('+', " ")) else {
        let message = format!("In '{encoded}', a % lacks its two hex digits.");
        return Err(Class::CannotDecodeUrl.error(message));
    };
    text(&String::from_utf8_lossy(&bytes))
}

fn parse_url_in_spark(call: &Invocation<'_>) -> Result<Value> {
    let written = call.text(0);
    match Url::parse_strictly(written) {
        Some(url) => wanted_part(call, &url),
        None => Err(Class::InvalidUrl.error(format!("'{written}' is not a valid URL."))),
    }
}

/// Flink takes no relative URL, and none like `mailto:someone`.
fn parse_url_in_flink(call: &Invocation<'_>) -> Result<Value> {
    let written = call.text(0);
    match Url::parse(written) {
        Some(url) if written.contains(":/") => wanted_part(call, &url),
        _ => Ok(Value::Null),
    }
}

/// The part that the second argument names. A third argument is a key of the query.
fn wanted_part(call: &Invocation<'_>, url: &Url<'_>) -> Result<Value> {
    let part = match (call.text(1), call.optional_text(2)) {
        ("QUERY", Some(key)) => url.parameter(key),
        (_, Some(_)) => None,
        ("PROTOCOL", _) => url.scheme,
        ("AUTHORITY", _) => url.authority,
        ("USERINFO", _) => url.server().and_then(|server| server.user),
        ("HOST", _) => url.server().map(|server| server.host),
        ("FILE", _) if let (Some(path), Some(query)) = (url.path, url.query) => {
            return text(&format!("{path}?{query}"));
        }
        ("PATH" | "FILE", _) => url.path,
        ("QUERY", _) => url.query,
        ("REF", _) => url.fragment,
        _ => None,
    };
    text_or_null(part)
}
