//! IPv4 addresses as text and as numbers. The four parts of an address are the bytes of the number,
//! from the highest down, so `0.0.1.2` is 258.

use crate::base::error::Result;
use crate::data::Value;
use crate::expr::functions::definition::{Function, in_flink};
use crate::expr::functions::invocation::Invocation;
use crate::expr::functions::results::text;
use crate::expr::functions::signature::takes;

pub static FUNCTIONS: &[Function] = &[
    in_flink("inet_aton", 1..=1)
        .help("An IPv4 address as a number, or NULL.")
        .strict(takes!(String => BigInt), address_to_number)
        .nullable(),
    in_flink("inet_ntoa", 1..=1)
        .help("A number as an IPv4 address, or NULL.")
        .strict(takes!(BigInt => String), number_to_address)
        .nullable(),
];

fn address_to_number(call: &Invocation<'_>) -> Result<Value> {
    let number = parse_address(call.text(0));
    Ok(number.map_or(Value::Null, |number| Value::Int(number.into())))
}

/// An address may have fewer than four parts. The last is always the lowest byte, so `127.1` is
/// `127.0.0.1`.
fn parse_address(address: &str) -> Option<u32> {
    // Rust would read a number with a plus sign.
    if address.contains('+') {
        return None;
    }
    let parts = address.split('.').map(|part| part.parse().ok());
    let parts: Vec<u8> = parts.collect::<Option<_>>()?;
    let (last, leading) = parts.split_last()?;
    if leading.len() > 3 {
        return None;
    }
    let mut bytes = [0, 0, 0, *last];
    bytes[..leading.len()].copy_from_slice(leading);
    Some(u32::from_be_bytes(bytes))
}

fn number_to_address(call: &Invocation<'_>) -> Result<Value> {
    let Ok(number) = u32::try_from(call.int(0)) else {
        return Ok(Value::Null);
    };
    let [a, b, c, d] = number.to_be_bytes();
    text(&format!("{a}.{b}.{c}.{d}"))
}
