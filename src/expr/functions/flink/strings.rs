//! Flink's own functions of strings.

use base64::Engine as _;

use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::{Cell, DataType, Dialect, Length, Value};
use crate::expr::functions::Body::{self, Lenient, Rewrite, Strict};
use crate::expr::functions::call::Arguments;
use crate::expr::functions::encodings::BASE64;
use crate::expr::functions::strings::{length, split_after, translated};
use crate::expr::functions::{Function, Signature, Typed, constant, fixed, grown_text, text};
use crate::expr::{CastMode, Expr, ExprOp, typing};

const STRINGS: Signature = takes!(String => String);
const ASCII: Body = Strict(takes!(String => Int), |call| {
    Ok(Value::Int(
        call.text(0)
            .bytes()
            .next()
            .map_or(0, |byte| (byte as i8).into()),
    ))
});
const CAST_CHAR: Body = Rewrite(|dialect, args| cast(dialect, args, Length::Exactly, &TO_CHAR));
const CAST_VARCHAR: Body =
    Rewrite(|dialect, args| cast(dialect, args, Length::at_most, &TO_VARCHAR));
const NTH: Body = Lenient(takes!(Int, String => String), nth);
const OVERLAY: Body = Strict(takes!(String, String, Int => String), overlay);
const SUBSTRING: Body = Strict(takes!(String, Int => String), substring);
const SPLIT: Body = Strict(text_separator_and_index, split_index);
const TO_BASE64: Body = Strict(STRINGS, |call| grown_text(&BASE64.encode(call.text(0))));
const TRANSLATE: Body = Lenient(STRINGS, translate);
const TYPE: Body = Rewrite(type_name);

pub static FUNCTIONS: &[Function] = &[
    Function::flink(
        "ascii",
        1..=1,
        "The first byte in UTF-8, as a signed number.",
        ASCII,
    ),
    Function::flink(
        "cast_char",
        2..=2,
        "Written `CAST(x AS CHAR(n))`: cut, or padded with spaces.",
        CAST_CHAR,
    ),
    Function::flink(
        "cast_varchar",
        2..=2,
        "Written `CAST(x AS VARCHAR(n))`: cut.",
        CAST_VARCHAR,
    ),
    Function::flink(
        "elt",
        2..=usize::MAX,
        "The nth of the strings that follow n, or NULL.",
        NTH,
    )
    .making_nulls(),
    Function::flink(
        "from_base64",
        1..=1,
        "Reads a string from Base64.",
        Strict(STRINGS, from_base64),
    ),
    Function::flink(
        "hash_code",
        1..=1,
        "A 32-bit hash of a string or an integer.",
        Strict(text_or_integer, hash_code),
    ),
    Function::flink(
        "initcap",
        1..=1,
        "A capital starts each run of ASCII letters and digits.",
        Strict(STRINGS, initcap),
    ),
    Function::flink(
        "overlay",
        3..=4,
        "Written `OVERLAY(s PLACING new FROM position [FOR length])`.",
        OVERLAY,
    ),
    Function::flink(
        "split_index",
        3..=3,
        "The nth piece, from 0, or NULL.",
        SPLIT,
    )
    .making_nulls(),
    Function::flink("substr", 2..=3, "The same as `substring`.", SUBSTRING).making_nulls(),
    Function::flink(
        "substring",
        2..=3,
        "From a position, for a length; NULL if that is negative.",
        SUBSTRING,
    )
    .making_nulls(),
    Function::flink("to_base64", 1..=1, "A string in Base64.", TO_BASE64),
    Function::flink(
        "translate",
        3..=3,
        "Maps one set of characters to another.",
        TRANSLATE,
    ),
    Function::flink("translate3", 3..=3, "The same as `translate`.", TRANSLATE),
    Function::flink("typeof", 1..=1, "The name of the argument's type.", TYPE),
];

/// These take the text, its new length, and whether to cut and pad it.
static TO_CHAR: Function = Function::flink(
    "cast_char",
    3..=3,
    "",
    Strict(STRINGS, |call| fit_if_told(call, " ")),
);
static TO_VARCHAR: Function = Function::flink(
    "cast_varchar",
    3..=3,
    "",
    Strict(STRINGS, |call| fit_if_told(call, "")),
);

/// Flink trusts a declared length, and leaves a string alone if its type says that it fits.
fn cast(
    dialect: Dialect,
    args: Vec<Expr>,
    target: fn(u32) -> Length,
    function: &'static Function,
) -> Result<Expr> {
    let Some(Value::Int(characters @ 0..=0x7fff_ffff)) = constant(dialect, &args[1]) else {
        return Err(typing::mismatch(
            dialect,
            "A cast to text of a length",
            &args,
        ));
    };
    let (from, to) = (args[0].length(), target(characters as u32));
    let fits = from == to || (from.most() <= to.most() && to == to.varying());
    // The planner itself pads a literal, even under the legacy casts.
    let is_short_literal = args[0].as_literal().is_some() && from.most() < to.most();
    let is_left_alone = fits || (dialect.legacy_casts && !is_short_literal);
    let args = vec![
        args[0].clone().cast(DataType::String),
        Expr::literal(Value::Int(characters), DataType::Int),
        Expr::literal(Value::Bool(!is_left_alone), DataType::Boolean),
    ];
    Ok(Expr::new(
        ExprOp::Function(function),
        args,
        DataType::String,
    ))
}

fn fit_if_told(call: &Arguments<'_>, padding: &str) -> Result<Value> {
    if call.arg(2).is_true() {
        fit(call.text(0), call.int(1), padding)
    } else {
        text(call.text(0))
    }
}

/// Cuts `value` to a number of characters, or fills it up with `padding`.
pub(super) fn fit(value: &str, characters: i64, padding: &str) -> Result<Value> {
    let kept = split_after(value, characters).0;
    let lacking = (characters - length(kept)) as usize * padding.len();
    limits::STRING_BYTES.check(lacking as u64)?;
    text(&[kept, &padding.repeat(lacking)].concat())
}

fn type_name(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    let constraint = if args[0].is_nullable(&|_| true) {
        ""
    } else {
        " NOT NULL"
    };
    let name =
        Value::Text((dialect.column_type(args[0].data_type, args[0].length()) + constraint).into());
    typing::explicit_cast(
        dialect,
        Expr::literal(name, DataType::String),
        DataType::String,
        CastMode::Explicit,
    )
}

fn nth(call: &Arguments<'_>) -> Result<Value> {
    let Cell::Int(place @ 1..) = call.arg(0) else {
        return Ok(Value::Null);
    };
    Ok(call
        .optional(place as usize)
        .map_or(Value::Null, Cell::to_value))
}

fn from_base64(call: &Arguments<'_>) -> Result<Value> {
    let invalid =
        |_| Class::ConversionInvalidInput.error(format!("'{}' is not Base64.", call.text(0)));
    grown_text(&String::from_utf8_lossy(
        &BASE64.decode(call.text(0)).map_err(invalid)?,
    ))
}

fn text_or_integer(_: Dialect, args: Vec<Expr>) -> Typed {
    (args[0].data_type == DataType::String || args[0].data_type.is_integer())
        .then_some((args, DataType::Int))
}

/// Java's `hashCode`, which for a string loses its sign.
fn hash_code(call: &Arguments<'_>) -> Result<Value> {
    let step = |hash: i32, unit: u16| hash.wrapping_mul(31).wrapping_add(unit.into());
    let hash = match call.arg(0) {
        Cell::Text(text) => text.encode_utf16().fold(0, step).wrapping_abs(),
        number if call.type_of(0) == DataType::BigInt => {
            (number.int() ^ (number.int() >> 32)) as i32
        }
        number => number.int() as i32,
    };
    Ok(Value::Int(hash.into()))
}

fn initcap(call: &Arguments<'_>) -> Result<Value> {
    let mut in_word = false;
    let cased = |character: char| match std::mem::replace(
        &mut in_word,
        character.is_ascii_alphanumeric(),
    ) {
        true => character.to_ascii_lowercase(),
        false => character.to_ascii_uppercase(),
    };
    text(&call.text(0).chars().map(cased).collect::<String>())
}

/// A position outside the string changes nothing, and a length of zero or less replaces all the
/// rest.
fn overlay(call: &Arguments<'_>) -> Result<Value> {
    let (whole, new, position) = (call.text(0), call.text(1), call.int(2));
    if !(1..=length(whole)).contains(&position) {
        return text(whole);
    }
    let (before, rest) = split_after(whole, position - 1);
    let replaced = call.optional_int(3).unwrap_or_else(|| length(new));
    grown_text(
        &[
            before,
            new,
            if replaced > 0 {
                split_after(rest, replaced).1
            } else {
                ""
            },
        ]
        .concat(),
    )
}

fn substring(call: &Arguments<'_>) -> Result<Value> {
    let (whole, position) = (call.text(0), call.int(1));
    let start = if position < 0 {
        length(whole) + position
    } else {
        (position - 1).max(0)
    };
    match call.optional_int(2).unwrap_or(i64::MAX) {
        ..0 => Ok(Value::Null),
        _ if start < 0 => text(""),
        count => text(split_after(split_after(whole, start).1, count).0),
    }
}

fn text_separator_and_index(_: Dialect, args: Vec<Expr>) -> Typed {
    let separator = if args[1].data_type.is_integer() {
        DataType::Int
    } else {
        DataType::String
    };
    fixed(
        args,
        &[DataType::String, separator, DataType::Int],
        DataType::String,
    )
}

/// A number stands for the character with that code, and an empty separator for any white space.
fn split_index(call: &Arguments<'_>) -> Result<Value> {
    let Ok(index) = usize::try_from(call.int(2)) else {
        return Ok(Value::Null);
    };
    let piece = match call.arg(1) {
        _ if call.text(0).is_empty() => None,
        Cell::Int(code @ 1..=255) => call.text(0).split(char::from(code as u8)).nth(index),
        Cell::Text("") => call.text(0).split(char::is_whitespace).nth(index),
        Cell::Text(separator) => call.text(0).split(separator).nth(index),
        _ => None,
    };
    piece.map_or(Ok(Value::Null), text)
}

/// NULL is an empty set of characters.
fn translate(call: &Arguments<'_>) -> Result<Value> {
    let Cell::Text(whole) = call.arg(0) else {
        return Ok(Value::Null);
    };
    let [from, to] = [1, 2].map(|position| {
        if let Cell::Text(listed) = call.arg(position) {
            listed
        } else {
            ""
        }
    });
    grown_text(&translated(whole, from, to))
}
