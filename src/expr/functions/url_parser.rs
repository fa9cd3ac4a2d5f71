//! Splits a URL into its parts as Java does, with its escapes left as they are.
//!
//! ```text
//! https://ann@example.com:8080/docs/index.html?page=2#intro
//! scheme  └──── authority ───┘└───── path ───┘ query  fragment
//! ```

use crate::data::binary;

/// The parts of a URL, each of which may be missing.
#[derive(Default)]
pub struct Url<'a> {
    pub scheme: Option<&'a str>,
    pub authority: Option<&'a str>,
    pub path: Option<&'a str>,
    pub query: Option<&'a str>,
    pub fragment: Option<&'a str>,
}

/// An authority of the form `user@host:port`.
pub struct UrlServer<'a> {
    pub user: Option<&'a str>,
    pub host: &'a str,
}

impl<'a> Url<'a> {
    /// Parses as `java.net.URI` does, which Spark uses. It refuses characters that should have been
    /// escaped, and broken escapes.
    pub fn parse_strictly(url: &'a str) -> Option<Url<'a>> {
        let is_illegal =
            |next: char| next.is_whitespace() || next.is_control() || "\"<>\\^`{|}".contains(next);
        if url.contains(is_illegal) || unescape(url).is_none() || url.matches('#').count() > 1 {
            return None;
        }
        Url::parse(url)
    }

    /// Parses as `java.net.URL` does, which Flink uses. It takes any characters.
    pub fn parse(url: &'a str) -> Option<Url<'a>> {
        let (mut rest, fragment) = split_off(url, '#');
        let mut scheme = None;
        // A colon in the path or the query does not end a scheme.
        if let Some((name, after)) = rest.split_once(':')
            && !name.contains(['/', '?'])
        {
            if !is_scheme(name) || after.is_empty() {
                return None;
            }
            scheme = Some(name);
            rest = after;
        }
        // A URL such as `mailto:someone` has no further parts to tell apart.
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
        let ends_after_slashes = rest == "//" && fragment.is_none();
        if ends_after_slashes || path.contains(['[', ']']) {
            return None;
        }
        Some(Url {
            scheme,
            authority: (!authority.is_empty()).then_some(authority),
            path: Some(path),
            query,
            fragment,
        })
    }

    /// The user and the host, if the authority names a server.
    pub fn server(&self) -> Option<UrlServer<'a>> {
        let authority = self.authority?;
        let (user, address) = match authority.split_once('@') {
            Some((user, address)) => (Some(user), address),
            None => (None, authority),
        };
        // The colons within the brackets of an IPv6 address do not start a port.
        let (host, port) = match address.rsplit_once(':') {
            Some(host_and_port) if !address.ends_with(']') => host_and_port,
            _ => (address, ""),
        };
        let is_port = port.bytes().all(|byte| byte.is_ascii_digit());
        (is_host(host) && is_port).then_some(UrlServer { user, host })
    }

    /// The first value of `key` in the query.
    pub fn parameter(&self, key: &str) -> Option<&'a str> {
        let mut pairs = self.query?.split('&');
        pairs.find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
    }
}

/// The bytes of `escaped`, with each `%XX` undone. `None` if a `%` lacks its two digits.
pub fn unescape(escaped: &str) -> Option<Vec<u8>> {
    let mut pieces = escaped.split('%');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (digits, plain) = piece.split_at_checked(2)?;
        bytes.extend(binary::from_hex(digits)?);
        bytes.extend(plain.bytes());
    }
    Some(bytes)
}

/// The text before the first `separator`, and the text after it if there is one.
fn split_off(whole: &str, separator: char) -> (&str, Option<&str>) {
    match whole.split_once(separator) {
        Some((before, after)) => (before, Some(after)),
        None => (whole, None),
    }
}

fn is_scheme(name: &str) -> bool {
    let is_allowed = |next: char| next.is_ascii_alphanumeric() || "+-.".contains(next);
    name.starts_with(|first: char| first.is_ascii_alphabetic()) && name.chars().all(is_allowed)
}

/// Whether this is an IPv6 address in brackets, an IPv4 address, or a name whose last label could
/// not be taken for a part of one.
fn is_host(host: &str) -> bool {
    if host.starts_with('[') && host.ends_with(']') {
        return true;
    }
    let labels: Vec<&str> = host.strip_suffix('.').unwrap_or(host).split('.').collect();
    let is_address = labels.len() == 4 && labels.iter().all(|label| label.parse::<u8>().is_ok());
    let is_name = labels.len() == 1 || labels[labels.len() - 1].starts_with(char::is_alphabetic);
    labels.iter().all(|label| is_label(label)) && (is_address || is_name)
}

/// A label has letters and digits, and hyphens between those.
fn is_label(label: &str) -> bool {
    let is_allowed = |next: char| next.is_ascii_alphanumeric() || next == '-';
    !label.is_empty() && label.trim_matches('-') == label && label.chars().all(is_allowed)
}
