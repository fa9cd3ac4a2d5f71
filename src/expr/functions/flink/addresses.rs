//! IPv4 addresses as text and as numbers.

use crate::base::error::Result;
use crate::data::Value;
use crate::expr::functions::Body::{self, Strict};
use crate::expr::functions::call::Arguments;
use crate::expr::functions::{Function, text};

const TO_NUMBER: Body = Strict(takes!(String => BigInt), |call| {
    Ok(number(call.text(0)).map_or(Value::Null, Value::Int))
});
const TO_TEXT: Body = Strict(takes!(BigInt => String), dotted);

pub static FUNCTIONS: &[Function] = &[
    Function::flink(
        "inet_aton",
        1..=1,
        "An IPv4 address as a number, or NULL.",
        TO_NUMBER,
    )
    .making_nulls(),
    Function::flink(
        "inet_ntoa",
        1..=1,
        "A number as an IPv4 address, or NULL.",
        TO_TEXT,
    )
    .making_nulls(),
];

/// The last part is always the lowest byte, so `127.1` is `127.0.0.1`.
fn number(address: &str) -> Option<i64> {
    let byte = |part: &str| part.parse::<u8>().ok().filter(|_| !part.starts_with('+'));
    let parts: Vec<u8> = address.split('.').map(byte).collect::<Option<_>>()?;
    let (last, leading) = parts.split_last().filter(|_| parts.len() <= 4)?;
    let mut bytes = [0, 0, 0, *last];
    bytes[..leading.len()].copy_from_slice(leading);
    Some(u32::from_be_bytes(bytes).into())
}

fn dotted(call: &Arguments<'_>) -> Result<Value> {
    let Ok(address) = u32::try_from(call.int(0)) else {
        return Ok(Value::Null);
    };
    text(&address.to_be_bytes().map(|byte| byte.to_string()).join("."))
}
