//! The name that Spark generates for a column that is a call.
//!
//! Spark prints the expression that it made of the call, not the query's text. So arguments that
//! were left out appear with their defaults, and some functions go by another name or in capitals:
//! `round(x)` is named `round(x, 0)`, and `sqrt(x)` is named `SQRT(x)`. No rule lies behind these,
//! so this file is a list of the exceptions to `name(arguments)`.

use crate::data::{DataType, Dialect};
use crate::expr::{Expr, Naming};

/// The functions that Spark prints in capitals.
const IN_CAPITALS: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh cot csc degrees e \
                           exp expm1 hypot log log10 log1p log2 pi power radians regexp \
                           regexp_like rlike sec signum sin sinh sqrt tan tanh";

/// Casts written as calls, which leave no trace in the name.
const CASTS: &str =
    "bigint binary boolean date decimal double float int smallint string timestamp tinyint";

/// The name of a column that is a call of `name` with `args`.
pub fn of_call(dialect: Dialect, name: &str, args: &[Expr]) -> String {
    let naming = Naming::for_names(dialect);
    let mut shown: Vec<String> = args.iter().map(|arg| naming.expr(arg)).collect();
    for default in omitted_defaults(name, args.len()) {
        shown.push(default.to_owned());
    }
    if let Some(text) = special_syntax(name, &shown).or_else(|| by_types(name, args, &shown)) {
        return text;
    }
    let printed_name = match name {
        "ceil" | "floor" if args.len() == 1 => name.to_uppercase(),
        "dateadd" => "date_add".to_owned(),
        "to_varchar" => "to_char".to_owned(),
        _ if is_listed(IN_CAPITALS, name) => name.to_uppercase(),
        _ => name.to_owned(),
    };
    call(&printed_name, &shown)
}

fn call(name: &str, args: &[String]) -> String {
    format!("{name}({})", args.join(", "))
}

fn is_listed(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

/// The defaults of the parameters that a call with `given` arguments has left out.
fn omitted_defaults(name: &str, given: usize) -> impl Iterator<Item = &'static str> {
    // The number of required parameters, and the defaults of those that follow.
    let (required, defaults): (usize, &[&str]) = match name {
        "bround" | "round" => (1, &["0"]),
        "from_unixtime" | "to_unix_timestamp" | "unix_timestamp" => (1, &["yyyy-MM-dd HH:mm:ss"]),
        "locate" | "position" => (2, &["1"]),
        "lpad" | "rpad" => (2, &[" "]),
        "make_dt_interval" => (0, &["0", "0", "0", "0.000000"]),
        "make_ym_interval" => (0, &["0", "0"]),
        "mask" => (1, &["X", "x", "n", "NULL"]),
        "months_between" => (2, &["true"]),
        "overlay" => (3, &["-1"]),
        "regexp_extract" => (2, &["1"]),
        "regexp_instr" => (2, &["0"]),
        "regexp_replace" => (3, &["1"]),
        "replace" => (2, &[""]),
        "substr" | "substring" => (2, &["2147483647"]),
        _ => (0, &[]),
    };
    defaults
        .iter()
        .copied()
        .skip(given.saturating_sub(required))
}

/// The names that are not simply a function's name and its arguments.
fn special_syntax(name: &str, shown: &[String]) -> Option<String> {
    Some(match (name, shown) {
        (_, [operand]) if is_listed(CASTS, name) => operand.clone(),
        ("~", [operand]) => format!("~{operand}"),
        ("&" | "|" | "^" | "<<" | ">>" | ">>>", [left, right]) => {
            format!("({left} {name} {right})")
        }
        ("positive", [operand]) => format!("(+ {operand})"),
        ("isnull", [operand]) => format!("({operand} IS NULL)"),
        ("isnotnull", [operand]) => format!("({operand} IS NOT NULL)"),
        ("if", _) => format!("({})", call("IF", shown)),

        ("like", [text, pattern]) => format!("{text} LIKE {pattern}"),
        ("like", [text, pattern, escape]) if escape == "\\" => format!("{text} LIKE {pattern}"),
        ("like", [text, pattern, escape]) => format!("{text} LIKE {pattern} ESCAPE '{escape}'"),
        ("ilike", [text, pattern, _]) => format!("ilike({text}, {pattern})"),
        ("likeall" | "likeany", [text, ..]) => format!("{name}({text})"),

        ("trim", [characters, text]) => format!("TRIM(BOTH {characters} FROM {text})"),
        ("ltrim", [characters, text]) => format!("TRIM(LEADING {characters} FROM {text})"),
        ("rtrim", [characters, text]) => format!("TRIM(TRAILING {characters} FROM {text})"),
        ("extract" | "datepart", [field, time]) => format!("{name}({field} FROM {time})"),

        // These gain arguments that are more than a constant default at the end.
        ("log", [number]) => format!("LOG(E(), {number})"),
        ("instr", [text, part, from]) => format!("instr({text}, {part}, {from}, 1)"),
        ("convert_timezone", [zone, time]) => {
            format!("convert_timezone(current_timezone(), {zone}, {time})")
        }
        ("assert_true", [condition]) => {
            format!("assert_true({condition}, '{condition}' is not true!)")
        }
        ("raise_error", [message]) => {
            format!("raise_error(USER_RAISED_EXCEPTION, map(errorMessage, {message}))")
        }
        _ => return None,
    })
}

/// The names that depend on the types of the arguments.
fn by_types(name: &str, args: &[Expr], shown: &[String]) -> Option<String> {
    Some(match (name, shown) {
        ("to_char" | "to_varchar", [_, _]) if args[0].data_type.is_datetime() => {
            call("date_format", shown)
        }
        ("to_char" | "to_varchar", [bytes, format]) if args[0].data_type == DataType::Binary => {
            match (name, format.to_lowercase().as_str()) {
                ("to_char", encoding @ ("base64" | "hex")) => format!("{encoding}({bytes})"),
                ("to_char", _) => call("decode", shown),
                (_, "base64" | "hex") => format!("{name}({bytes})"),
                _ => call(name, shown),
            }
        }
        ("time_bucket", [size, time]) => {
            let origin_type = match args[1].data_type {
                DataType::TimestampNtz(_) => "TIMESTAMP_NTZ",
                _ => "TIMESTAMP",
            };
            format!("time_bucket({size}, {time}, {origin_type} '1970-01-01 00:00:00')")
        }
        _ => return None,
    })
}
