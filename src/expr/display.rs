//! Expressions as text, in the manner of Spark's plans and generated column names.

use std::fmt;

use super::{Arithmetic, Attribute, CastMode, Comparison, Expr, ExprOp, Named};
use crate::base::error::comma_list;
use crate::data::{DataType, Dialect, Value, binary};

/// How an expression is written out.
#[derive(Clone, Copy)]
pub struct Naming {
    dialect: Dialect,
    style: Style,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// The name that Spark generates for a column.
    Name,
    /// For a sentence or a label: like a name, but with strings in their quotes.
    Plain,
    /// With column ids, and the casts that the analyser added.
    Plan,
}

impl Naming {
    pub fn for_names(dialect: Dialect) -> Naming {
        Naming {
            dialect,
            style: Style::Name,
        }
    }

    pub fn plain(dialect: Dialect) -> Naming {
        Naming {
            dialect,
            style: Style::Plain,
        }
    }

    pub fn in_plans(dialect: Dialect) -> Naming {
        Naming {
            dialect,
            style: Style::Plan,
        }
    }

    pub fn column(self, column: &Attribute) -> String {
        if self.style == Style::Plan {
            format!("{}#{}", column.name, column.id.0 as u32)
        } else {
            column.name.to_string()
        }
    }

    pub fn columns(self, columns: &[Attribute]) -> String {
        comma_list(columns.iter().map(|column| self.column(column)))
    }

    pub fn exprs<'a>(self, exprs: impl IntoIterator<Item = &'a Expr>) -> String {
        comma_list(exprs.into_iter().map(|expr| self.expr(expr)))
    }

    pub fn items(self, items: &[Named]) -> String {
        comma_list(items.iter().map(|item| match item.is_passthrough() {
            true => self.column(&item.column),
            false => format!("{} AS {}", self.expr(&item.expr), self.column(&item.column)),
        }))
    }

    /// Without the parentheses around the whole.
    pub fn bare(self, expr: &Expr) -> String {
        let text = self.expr(expr);
        match expr.op {
            ExprOp::Arithmetic(_)
            | ExprOp::Compare(_)
            | ExprOp::And
            | ExprOp::Or
            | ExprOp::Not
            | ExprOp::In => text[1..text.len() - 1].into(),
            ExprOp::IsNull | ExprOp::IsNotNull if self.style != Style::Plan => {
                text[1..text.len() - 1].into()
            }
            _ => text,
        }
    }

    pub fn expr(self, expr: &Expr) -> String {
        if self.style == Style::Name
            && self.dialect.is_spark()
            && let Some(name) = self.spark_name(expr)
        {
            return name;
        }
        let arg = |position: usize| self.expr(&expr.args[position]);
        let infix = |symbol: &dyn fmt::Display| {
            let args: Vec<String> = expr.args.iter().map(|arg| self.expr(arg)).collect();
            format!("({})", args.join(&format!(" {symbol} ")))
        };
        match &expr.op {
            ExprOp::Column(column) => self.column(column),
            ExprOp::Literal(Value::Text(text)) if self.style == Style::Plain => format!("'{text}'"),
            ExprOp::Literal(value) => self
                .dialect
                .print(value.cell(), expr.data_type)
                .unwrap_or_else(|| "NULL".into()),
            ExprOp::Cast(CastMode::Implicit | CastMode::Stored) if self.style != Style::Plan => {
                arg(0)
            }
            ExprOp::Cast(mode) => {
                let cast = if *mode == CastMode::Try {
                    "TRY_CAST"
                } else {
                    "CAST"
                };
                format!(
                    "{cast}({} AS {})",
                    arg(0),
                    self.dialect.sql_type(expr.data_type)
                )
            }
            ExprOp::Arithmetic(operator) => infix(&operator.symbol()),
            ExprOp::Compare(comparison) => infix(&comparison.symbol()),
            ExprOp::And => infix(&"AND"),
            ExprOp::Or => infix(&"OR"),
            ExprOp::Shared => arg(0),
            ExprOp::Clock(super::ClockReading::ProcessingTime) => "PROCTIME()".into(),
            ExprOp::Variable(_) => "?".into(),
            ExprOp::Clock(super::ClockReading::Now) => "NOW()".into(),
            ExprOp::Clock(super::ClockReading::Watermark) => {
                format!("CURRENT_WATERMARK({})", arg(0))
            }
            ExprOp::Negate => format!("(- {})", arg(0)),
            ExprOp::Not => format!("(NOT {})", arg(0)),
            ExprOp::IsNull if self.style == Style::Plan => format!("isnull({})", arg(0)),
            ExprOp::IsNotNull if self.style == Style::Plan => format!("isnotnull({})", arg(0)),
            ExprOp::IsNull => format!("({} IS NULL)", arg(0)),
            ExprOp::IsNotNull => format!("({} IS NOT NULL)", arg(0)),
            ExprOp::In => format!("({} IN ({}))", arg(0), self.exprs(&expr.args[1..])),
            ExprOp::Case => {
                let arms = expr.args.chunks(2).map(|arm| match arm {
                    [when, then] => format!("WHEN {} THEN {} ", self.expr(when), self.expr(then)),
                    otherwise => format!("ELSE {} ", self.exprs(otherwise)),
                });
                format!("CASE {}END", arms.collect::<String>())
            }
            ExprOp::Subquery(id, kind) => {
                let name = ["scalarsubquery", "exists", "insubquery"][*kind as usize];
                let id = if self.style == Style::Plan {
                    format!("#{}", id.0)
                } else {
                    String::new()
                };
                format!("{name}{id}({})", self.exprs(&expr.args))
            }
            ExprOp::Coalesce => format!("coalesce({})", self.exprs(&expr.args)),
            ExprOp::Function(function) => match (function.name, expr.args.len()) {
                ("~", _) => format!("~{}", arg(0)),
                ("&" | "|" | "^" | "<<" | ">>" | ">>>" | "||", _) => infix(&function.name),
                ("cast_char" | "cast_varchar", _) => {
                    format!(
                        "CAST({} AS {})",
                        arg(0),
                        self.dialect.column_type(expr.data_type, expr.length())
                    )
                }
                ("like", 2) => format!("{} LIKE {}", arg(0), arg(1)),
                ("extract", _) => {
                    format!(
                        "extract({} FROM {})",
                        Naming::for_names(self.dialect).expr(&expr.args[0]),
                        arg(1)
                    )
                }
                (name, _) => format!("{name}({})", self.exprs(&expr.args)),
            },
        }
    }

    /// Where a generated name departs from the way that plans and sentences write an expression.
    fn spark_name(self, expr: &Expr) -> Option<String> {
        if let Some(name) = &expr.call_name {
            return Some(name.to_string());
        }
        match (&expr.op, expr.args.as_slice()) {
            (ExprOp::Literal(value), _) => self.typed_literal(value, expr.data_type),
            (ExprOp::Arithmetic(operator), [time, length]) if expr.data_type.is_datetime() => {
                Some(self.moved_time(*operator, time, length))
            }
            // The comparisons that BETWEEN stands for were not written, so they have no span.
            (ExprOp::And, [low, high])
                if low.op == ExprOp::Compare(Comparison::GreaterOrEqual) && low.span.is_none() =>
            {
                Some(format!(
                    "between({}, {})",
                    self.exprs(&low.args),
                    self.expr(high.args.last()?)
                ))
            }
            _ => None,
        }
    }

    fn typed_literal(self, value: &Value, data_type: DataType) -> Option<String> {
        let printed = self.dialect.print(value.cell(), data_type)?;
        match data_type {
            DataType::Binary => Some(format!(
                "X'{}'",
                binary::to_hex(&binary::bytes(value.cell().text(), data_type))
            )),
            _ => data_type
                .is_datetime()
                .then(|| format!("{} '{printed}'", self.dialect.sql_type(data_type))),
        }
    }

    /// Spark moves a date by days with a function.
    fn moved_time(self, operator: Arithmetic, time: &Expr, length: &Expr) -> String {
        let (moves_days, later) = (
            time.data_type == DataType::Date,
            operator == Arithmetic::Add,
        );
        let (length_type, time, length) = (length.data_type, self.expr(time), self.expr(length));
        match (
            moves_days && !length_type.is_year_month(),
            length_type.is_interval(),
            later,
        ) {
            (false, ..) => format!("{time} {} {length}", operator.symbol()),
            (true, false, true) => format!("date_add({time}, {length})"),
            (true, false, false) => format!("date_sub({time}, {length})"),
            (true, true, true) => format!("date_add({time}, extractansiintervaldays({length}))"),
            (true, true, false) => {
                format!("date_add({time}, (- extractansiintervaldays({length})))")
            }
        }
    }
}
