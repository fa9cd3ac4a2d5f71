//! The name that Spark generates for a column that is a call.
//!
//! Spark prints the expression that it made of the call, not the text. So arguments that were left
//! out appear with their defaults, and some functions go by another name or in capitals.

use crate::data::{DataType, Dialect};
use crate::expr::{Expr, Naming};

const IN_CAPITALS: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh cot csc degrees e \
                           exp expm1 hypot log log10 log1p log2 pi power radians regexp \
                           regexp_like rlike sec signum sin sinh sqrt tan tanh";

/// Casts written as calls, which leave no trace.
const CASTS: &str =
    "bigint binary boolean date decimal double float int smallint string timestamp tinyint";

/// Functions, the position of their first optional parameter, and the defaults from there on.
const DEFAULTS: [(&str, usize, &[&str]); 14] = [
    ("bround round", 1, &["0"]),
    (
        "from_unixtime to_unix_timestamp unix_timestamp",
        1,
        &["yyyy-MM-dd HH:mm:ss"],
    ),
    ("locate position", 2, &["1"]),
    ("lpad rpad", 2, &[" "]),
    ("make_dt_interval", 0, &["0", "0", "0", "0.000000"]),
    ("make_ym_interval", 0, &["0", "0"]),
    ("mask", 1, &["X", "x", "n", "NULL"]),
    ("months_between", 2, &["true"]),
    ("overlay", 3, &["-1"]),
    ("regexp_extract", 2, &["1"]),
    ("regexp_instr", 2, &["0"]),
    ("regexp_replace", 3, &["1"]),
    ("replace", 2, &[""]),
    ("substr substring", 2, &["2147483647"]),
];

fn listed(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

pub fn of_call(dialect: Dialect, name: &str, args: &[Expr]) -> String {
    let mut shown: Vec<String> = args
        .iter()
        .map(|arg| Naming::for_names(dialect).expr(arg))
        .collect();
    if let Some((_, first, defaults)) = DEFAULTS.iter().find(|(names, ..)| listed(names, name)) {
        shown.extend(
            defaults
                .iter()
                .skip(args.len().saturating_sub(*first))
                .map(|default| (*default).to_owned()),
        );
    }
    let call = |name: &str| format!("{name}({})", shown.join(", "));
    match (name, shown.as_slice()) {
        (_, [operand]) if listed(CASTS, name) => operand.clone(),
        ("~", [operand]) => format!("~{operand}"),
        ("&" | "|" | "^" | "<<" | ">>" | ">>>", [left, right]) => {
            format!("({left} {name} {right})")
        }
        ("positive", [operand]) => format!("(+ {operand})"),
        ("isnull", [operand]) => format!("({operand} IS NULL)"),
        ("isnotnull", [operand]) => format!("({operand} IS NOT NULL)"),
        ("if", _) => format!("({})", call("IF")),
        ("like", [text, pattern]) => format!("{text} LIKE {pattern}"),
        ("like", [text, pattern, escape]) if escape == "\\" => format!("{text} LIKE {pattern}"),
        ("like", [text, pattern, escape]) => format!("{text} LIKE {pattern} ESCAPE '{escape}'"),
        ("ilike", [text, pattern, _]) => format!("ilike({text}, {pattern})"),
        ("likeall" | "likeany", [text, ..]) => format!("{name}({text})"),
        ("trim", [characters, text]) => format!("TRIM(BOTH {characters} FROM {text})"),
        ("ltrim", [characters, text]) => format!("TRIM(LEADING {characters} FROM {text})"),
        ("rtrim", [characters, text]) => format!("TRIM(TRAILING {characters} FROM {text})"),
        ("extract" | "datepart", [field, time]) => format!("{name}({field} FROM {time})"),
        ("log", [number]) => format!("LOG(E(), {number})"),
        ("ceil" | "floor", [_]) => call(&name.to_uppercase()),
        ("dateadd", _) => call("date_add"),
        ("to_char" | "to_varchar", [_, _]) if args[0].data_type.is_datetime() => {
            call("date_format")
        }
        ("to_char" | "to_varchar", [bytes, format]) if args[0].data_type == DataType::Binary => {
            match format.to_lowercase().as_str() {
                "base64" | "hex" if name == "to_varchar" => format!("{name}({bytes})"),
                writer @ ("base64" | "hex") => format!("{writer}({bytes})"),
                _ => call(if name == "to_char" { "decode" } else { name }),
            }
        }
        ("to_varchar", _) => call("to_char"),
        ("instr", [text, part, from]) => format!("instr({text}, {part}, {from}, 1)"),
        ("convert_timezone", [zone, time]) => {
            format!("convert_timezone(current_timezone(), {zone}, {time})")
        }
        ("time_bucket", [size, time]) => {
            let of = if matches!(args[1].data_type, DataType::Timestamp(_)) {
                "TIMESTAMP_NTZ"
            } else {
                "TIMESTAMP"
            };
            format!("time_bucket({size}, {time}, {of} '1970-01-01 00:00:00')")
        }
        ("assert_true", [condition]) => {
            format!("assert_true({condition}, '{condition}' is not true!)")
        }
        ("raise_error", [message]) => {
            format!("raise_error(USER_RAISED_EXCEPTION, map(errorMessage, {message}))")
        }
        _ if listed(IN_CAPITALS, name) => call(&name.to_uppercase()),
        _ => call(name),
    }
}
