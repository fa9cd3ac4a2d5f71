//! Spark's casts that are written as calls, such as `double('NaN')`, and `typeof`. All are
//! rewritten during analysis, so none has a kernel.

use super::definition::{Function, in_spark};
use crate::base::error::Result;
use crate::data::decimal::DecimalType;
use crate::data::{DataType, Dialect, Value};
use crate::expr::{CastMode, Expr, typing};

/// What DECIMAL means when it is written without a precision.
const DEFAULT_DECIMAL: DecimalType = DecimalType {
    precision: 10,
    scale: 0,
};

/// Defines a function that casts its argument to a type.
macro_rules! cast {
    ($name:literal, $to:expr) => {
        in_spark($name, 1..=1)
            .help("A `CAST` to the type of this name.")
            .rewrite(|dialect, args| cast(dialect, args, $to))
    };
}

pub static FUNCTIONS: &[Function] = &[
    cast!("bigint", DataType::BigInt),
    cast!("binary", DataType::Binary),
    cast!("boolean", DataType::Boolean),
    cast!("date", DataType::Date),
    cast!("decimal", DataType::Decimal(DEFAULT_DECIMAL)),
    cast!("double", DataType::Double),
    cast!("float", DataType::Float),
    cast!("int", DataType::Int),
    cast!("smallint", DataType::SmallInt),
    cast!("string", DataType::String),
    cast!("timestamp", DataType::TimestampLtz(6)),
    cast!("tinyint", DataType::TinyInt),
    in_spark("typeof", 1..=1)
        .help("The name of the argument's type.")
        .rewrite(type_name),
];

fn cast(dialect: Dialect, mut args: Vec<Expr>, to: DataType) -> Result<Expr> {
    typing::explicit_cast(dialect, args.remove(0), to, CastMode::Explicit)
}

/// The type is known during analysis, so the call becomes a literal.
fn type_name(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    let name = dialect.type_name(args[0].data_type);
    Ok(Expr::literal(Value::Text(name.into()), DataType::String))
}
