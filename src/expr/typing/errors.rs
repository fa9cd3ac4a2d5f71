//! The refusals that every part of typing shares. Each takes the operator or function as the
//! message should name it.

use crate::base::error::{Class, Error, Result, comma_list};
use crate::data::{DataType, Dialect};
use crate::expr::Expr;

/// The error for `what`, such as "`+`" or "CASE", applied to arguments of the wrong types.
pub fn mismatch(dialect: Dialect, what: &str, args: &[Expr]) -> Error {
    let types = comma_list(args.iter().map(|arg| dialect.sql_type(arg.data_type)));
    Class::DatatypeMismatch.error(format!("{what} does not work on {types}."))
}

/// Fails in Flink if `expr` is a NULL that has no type. Flink infers a type for such a NULL only
/// where it is compared with another value, or is one of several to choose from.
pub fn refuse_bare_null(dialect: Dialect, expr: &Expr) -> Result<()> {
    if dialect.is_spark() || expr.data_type != DataType::Null {
        return Ok(());
    }
    let message =
        "Flink cannot tell the type of this NULL. Give it one, as in CAST(NULL AS STRING).";
    Err(Class::DatatypeMismatch.error(message).at(expr.span))
}

/// A type's name after its article, such as "an INT".
pub fn type_with_article(dialect: Dialect, data_type: DataType) -> String {
    let name = dialect.sql_type(data_type);
    let article = if name.starts_with('I') { "an" } else { "a" };
    format!("{article} {name}")
}
