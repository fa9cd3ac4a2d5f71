//! Spark's casts that are written as calls, such as `double('NaN')`.

use super::Body::Rewrite;
use super::Function;
use crate::base::error::Result;
use crate::data::decimal::DecimalType;
use crate::data::{DataType, Dialect, Value};
use crate::expr::{CastMode, Expr, typing};

macro_rules! cast {
    ($name:literal, $to:expr) => {
        Function::spark(
            $name,
            1..=1,
            "A `CAST` to the type of this name.",
            Rewrite(|dialect, mut args| {
                typing::explicit_cast(dialect, args.remove(0), $to, CastMode::Explicit)
            }),
        )
    };
}

pub static FUNCTIONS: &[Function] = &[
    cast!("bigint", DataType::BigInt),
    cast!("binary", DataType::Binary),
    cast!("boolean", DataType::Boolean),
    cast!("date", DataType::Date),
    cast!(
        "decimal",
        DataType::Decimal(DecimalType {
            precision: 10,
            scale: 0
        })
    ),
    cast!("double", DataType::Double),
    cast!("float", DataType::Float),
    cast!("int", DataType::Int),
    cast!("smallint", DataType::SmallInt),
    cast!("string", DataType::String),
    cast!("timestamp", DataType::Instant(6)),
    cast!("tinyint", DataType::TinyInt),
    Function::spark(
        "typeof",
        1..=1,
        "The name of the argument's type.",
        Rewrite(type_name),
    ),
];

fn type_name(dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
    Ok(Expr::literal(
        Value::Text(dialect.type_name(args[0].data_type).into()),
        DataType::String,
    ))
}
