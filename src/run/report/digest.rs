//! The hash by which two runs are known to be the same.
//!
//! Links in the wild carry digests, so the bytes that are hashed are a file format. They are
//! written with postcard, which encodes lengths and integers by value, and so alike on 32 and 64
//! bits. It writes no names: only the order and the types of the fields count.

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::run::result::TextRow;

/// An engine's account of what happened in a run, encoded for the digest.
#[derive(Serialize)]
pub(super) struct History(Vec<u8>);

impl History {
    pub fn of(events: &impl Serialize) -> History {
        History(encode(events))
    }
}

pub(super) fn digest(rows: &[TextRow], duration_ms: u64, history: &History) -> String {
    let bytes = encode(&(rows, duration_ms, history));
    format!("{:016x}", xxh3_64(&bytes))
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("a report is plain data")
}
