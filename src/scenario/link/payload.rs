//! The part of a link that carries a whole scenario: `v1.LENGTH.CHECKSUM.PAYLOAD`.
//!
//! The payload is JSON, deflated, in URL-safe Base64. Chat and mail programs cut long links off, or
//! run the next word into them. The length and the checksum come first so that they survive that,
//! and the reader can be told exactly what went wrong.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_with_limit};
use xxhash_rust::xxh3::xxh3_64;

use crate::base::error::{Class, Error, Result};
use crate::base::limits;

const COMPRESSION_LEVEL: u8 = 9;

/// Returns the fragment, with its `#`, that carries this JSON.
pub fn pack(json: &str) -> String {
    seal(&compress_to_vec(json.as_bytes(), COMPRESSION_LEVEL))
}

/// Returns the fragment that carries these deflated bytes.
pub fn seal(deflated: &[u8]) -> String {
    let payload = URL_SAFE_NO_PAD.encode(deflated);
    format!("#v1.{}.{}.{payload}", payload.len(), checksum(&payload))
}

/// Returns the JSON that a fragment carries. The fragment comes without its `#` and its options.
pub fn unpack(fragment: &str) -> Result<Vec<u8>> {
    let mut parts = fragment.splitn(4, '.');
    check_version(parts.next().unwrap_or_default())?;
    let (Some(length), Some(sum), Some(rest)) = (parts.next(), parts.next(), parts.next()) else {
        return Err(cut_off_at_start());
    };
    let length: usize = length.parse().map_err(|_| damaged())?;
    if rest.len() < length {
        let missing = length - rest.len();
        return Err(Class::WeirInvalidLink.error(format!(
            "This link is cut off: the last {missing} of its characters are missing. Ask for the \
             whole link."
        )));
    }
    // Words that have run into the payload are not part of the link.
    let payload = rest.get(..length).ok_or_else(damaged)?;
    if checksum(payload) != sum {
        return Err(damaged());
    }
    let deflated = URL_SAFE_NO_PAD.decode(payload).map_err(|_| damaged())?;
    inflate(&deflated)
}

fn check_version(tag: &str) -> Result<()> {
    let message = match tag.strip_prefix('v') {
        // A bare `v` is a link that was cut off there.
        Some("1" | "") => return Ok(()),
        Some(version) if version.parse::<u32>().is_ok() => {
            "This link was made by a newer release of Weir."
        }
        _ => "This is not a link to a Weir scenario.",
    };
    Err(Class::WeirInvalidLink.error(message))
}

/// A short link can inflate to gigabytes, so the output is limited.
fn inflate(deflated: &[u8]) -> Result<Vec<u8>> {
    let limit = limits::LINK_BYTES;
    decompress_to_vec_with_limit(deflated, limit.max as usize).map_err(|error| match error.status {
        TINFLStatus::HasMoreOutput => limit.exceeded(),
        _ => damaged(),
    })
}

fn checksum(payload: &str) -> String {
    format!("{:08x}", xxh3_64(payload.as_bytes()) as u32)
}

fn damaged() -> Error {
    let message = "This link has been damaged: it does not match its checksum. Ask for it again.";
    Class::WeirInvalidLink.error(message)
}

pub fn cut_off_at_start() -> Error {
    let message =
        "This link is cut off: only its first few characters are here. Ask for the whole link.";
    Class::WeirInvalidLink.error(message)
}
