//! Signatures, which type a call: they cast its arguments, and decide the type of its result.
//!
//! Most functions have parameters of fixed types, and say so with [`takes!`]. Where the types
//! depend on the arguments, the signature is a function of its own. It usually picks the
//! parameters' types and leaves the casts to [`fixed`]. Spark's counterpart is the trait
//! `ImplicitCastInputTypes`.

use crate::data::{DataType, Dialect};
use crate::expr::Expr;

/// Types a call, or returns `None` if the function does not work on such arguments. The number of
/// arguments has been checked already.
pub type Signature = fn(Dialect, Vec<Expr>) -> Option<TypedCall>;

/// A call's arguments, cast to what the function works on, and the type of its result.
pub struct TypedCall {
    pub args: Vec<Expr>,
    pub result: DataType,
}

/// The signature of a function whose parameters have fixed types, as in
/// `takes!(String, Int => String)`. The last parameter's type also serves any further arguments.
macro_rules! takes {
    ($($parameter:ident $(($digits:literal))?),+ => $($result:tt)+) => {
        |_, args| {
            use $crate::data::DataType;
            let parameters = [$(DataType::$parameter $(($digits))?),+];
            $crate::expr::functions::signature::fixed(args, &parameters, DataType::$($result)+)
        }
    };
}

/// Like [`takes!`], for a function that also works on bytes, as [`text_or_bytes`] says.
macro_rules! takes_text_or_bytes {
    ($($parameter:ident),+ => $result:ident) => {
        |_, args| {
            use $crate::data::DataType;
            let parameters = [$(DataType::$parameter),+];
            $crate::expr::functions::signature::text_or_bytes(args, &parameters, DataType::$result)
        }
    };
}

pub(super) use takes;
pub(super) use takes_text_or_bytes;

/// Casts each argument to its parameter's type, of which the last repeats.
pub fn fixed(args: Vec<Expr>, parameters: &[DataType], result: DataType) -> Option<TypedCall> {
    let mut typed = Vec::new();
    for (position, arg) in args.into_iter().enumerate() {
        let parameter = parameter_at(parameters, position);
        if !converts_implicitly(arg.data_type, parameter) {
            return None;
        }
        typed.push(arg.cast(parameter));
    }
    Some(TypedCall {
        args: typed,
        result,
    })
}

/// Like [`fixed`], but if every argument for a STRING is a BINARY, the function works on bytes, and
/// returns bytes where it would return a string.
pub fn text_or_bytes(
    args: Vec<Expr>,
    parameters: &[DataType],
    result: DataType,
) -> Option<TypedCall> {
    let has_text = args.iter().enumerate().any(|(position, arg)| {
        parameter_at(parameters, position) == DataType::String && arg.data_type != DataType::Binary
    });
    if has_text {
        return fixed(args, parameters, result);
    }
    let as_bytes = |data_type: DataType| match data_type {
        DataType::String => DataType::Binary,
        other => other,
    };
    let parameters: Vec<DataType> = parameters.iter().copied().map(as_bytes).collect();
    fixed(args, &parameters, as_bytes(result))
}

/// Accepts the arguments as they are.
pub fn uncast(args: Vec<Expr>, result: DataType) -> Option<TypedCall> {
    Some(TypedCall { args, result })
}

/// The signature of a function that no query can name, and whose calls Weir builds by hand.
pub fn never_resolved(_: Dialect, _: Vec<Expr>) -> Option<TypedCall> {
    None
}

/// The type of `arg`, or `default` if it is a bare NULL.
pub fn type_or(arg: &Expr, default: DataType) -> DataType {
    match arg.data_type {
        DataType::Null => default,
        given => given,
    }
}

fn parameter_at(parameters: &[DataType], position: usize) -> DataType {
    parameters[position.min(parameters.len() - 1)]
}

/// Whether Spark casts an argument unasked. Flink allows less, which `flink/coercion.rs` checks
/// afterwards.
fn converts_implicitly(from: DataType, to: DataType) -> bool {
    from == to
        || matches!(from, DataType::Null | DataType::String)
        || to == DataType::String
        || (from.is_numeric() && to.is_numeric())
        || (from.is_datetime() && to.is_datetime())
}
