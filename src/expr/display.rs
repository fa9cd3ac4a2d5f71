//! Expressions as text, in the manner of Spark's plans and generated column names.
//!
//! One expression is written in three styles, for three kinds of reader:
//!
//! ```text
//! a column's name    (concat(id, x) IS NULL)
//! a sentence         (concat(id, 'x') IS NULL)
//! a plan             isnull(concat(CAST(id#1 AS STRING), x))
//! ```
//!
//! The first is behaviour and not only presentation: it is the name that Spark gives a column with
//! no alias, and so is part of a result's schema.

use super::expression::case_arms;
use super::functions::{Function, Notation};
use super::{
    Arithmetic, Attribute, CastMode, ClockReading, Comparison, Expr, ExprOp, NamedExpr, SubqueryId,
    SubqueryKind,
};
use crate::base::error::comma_list;
use crate::data::{DataType, Dialect, Value, binary};

/// Writes expressions out, in one dialect and one style.
#[derive(Clone, Copy)]
pub struct Naming {
    dialect: Dialect,
    style: NamingStyle,
}

#[derive(Clone, Copy, PartialEq)]
enum NamingStyle {
    ColumnName,
    Plain,
    PlainWithCasts,
    Plan,
}

impl Naming {
    /// Writes the name that Spark generates for a column.
    pub fn for_names(dialect: Dialect) -> Naming {
        Naming {
            dialect,
            style: NamingStyle::ColumnName,
        }
    }

    /// Writes for a sentence or a label: like a name, but with strings in their quotes.
    pub fn plain(dialect: Dialect) -> Naming {
        Naming {
            dialect,
            style: NamingStyle::Plain,
        }
    }

    /// Writes for a plan: with column ids, and with the casts that the analyzer added.
    pub fn in_plans(dialect: Dialect) -> Naming {
        Naming {
            dialect,
            style: NamingStyle::Plan,
        }
    }

    /// Like [`Self::plain`], but with the casts that the analyzer added.
    pub fn plain_with_casts(dialect: Dialect) -> Naming {
        Naming {
            dialect,
            style: NamingStyle::PlainWithCasts,
        }
    }

    fn shows_added_casts(self) -> bool {
        matches!(self.style, NamingStyle::PlainWithCasts | NamingStyle::Plan)
    }

    fn is_plan(self) -> bool {
        self.style == NamingStyle::Plan
    }

    pub fn column(self, column: &Attribute) -> String {
        if self.is_plan() {
            format!("{}#{}", column.name, column.id.shown())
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

    /// The items of a projection, such as `id, (price * 2) AS doubled`.
    pub fn items(self, items: &[NamedExpr]) -> String {
        comma_list(items.iter().map(|item| self.item(item)))
    }

    fn item(self, item: &NamedExpr) -> String {
        let column = self.column(&item.column);
        if item.is_passthrough() {
            return column;
        }
        format!("{} AS {column}", self.expr(&item.expr))
    }

    /// Like [`Self::expr`], but without the parentheses around the whole.
    pub fn bare(self, expr: &Expr) -> String {
        let has_parentheses = match expr.op {
            ExprOp::Arithmetic(_) | ExprOp::Compare(_) | ExprOp::In => true,
            ExprOp::And | ExprOp::Or | ExprOp::Not => true,
            ExprOp::IsNull | ExprOp::IsNotNull => !self.is_plan(),
            _ => false,
        };
        let text = self.expr(expr);
        if has_parentheses {
            text[1..text.len() - 1].into()
        } else {
            text
        }
    }

    /// The expression as text. Every operator is in parentheses, so precedence never matters.
    pub fn expr(self, expr: &Expr) -> String {
        if self.style == NamingStyle::ColumnName
            && self.dialect.is_spark()
            && let Some(name) = self.spark_name(expr)
        {
            return name;
        }
        let args = &expr.args;
        let operand = || self.expr(&args[0]);
        match &expr.op {
            ExprOp::Column(column) => self.column(column),
            ExprOp::Literal(value) => self.literal(value, expr.data_type),
            ExprOp::Shared => operand(),
            ExprOp::Cast(CastMode::Implicit | CastMode::Stored) if !self.shows_added_casts() => {
                operand()
            }
            ExprOp::Cast(mode) => {
                let keyword = if *mode == CastMode::Try {
                    "TRY_CAST"
                } else {
                    "CAST"
                };
                let target = self.dialect.sql_type(expr.data_type);
                format!("{keyword}({} AS {target})", operand())
            }
            ExprOp::Arithmetic(operator) => self.infix(operator.symbol(), args),
            ExprOp::Compare(comparison) => self.infix(comparison.symbol(), args),
            ExprOp::And => self.infix("AND", args),
            ExprOp::Or => self.infix("OR", args),
            ExprOp::Negate => format!("(- {})", operand()),
            ExprOp::Not => format!("(NOT {})", operand()),
            ExprOp::IsNull if self.is_plan() => format!("isnull({})", operand()),
            ExprOp::IsNotNull if self.is_plan() => format!("isnotnull({})", operand()),
            ExprOp::IsNull => format!("({} IS NULL)", operand()),
            ExprOp::IsNotNull => format!("({} IS NOT NULL)", operand()),
            ExprOp::In => format!("({} IN ({}))", operand(), self.exprs(&args[1..])),
            ExprOp::Case => self.case(args),
            ExprOp::Coalesce => format!("coalesce({})", self.exprs(args)),
            ExprOp::Function(function) => self.call(function, expr),
            ExprOp::Subquery(id, kind) => self.subquery(*id, *kind, args),
            ExprOp::Clock(ClockReading::ProcessingTime) => "PROCTIME()".into(),
            ExprOp::Clock(ClockReading::Now) => "NOW()".into(),
            ExprOp::Clock(ClockReading::Watermark) => format!("CURRENT_WATERMARK({})", operand()),
            ExprOp::Variable(_) => "?".into(),
        }
    }

    fn literal(self, value: &Value, data_type: DataType) -> String {
        if let Value::Text(text) = value
            && matches!(self.style, NamingStyle::Plain | NamingStyle::PlainWithCasts)
        {
            return format!("'{text}'");
        }
        let printed = self.dialect.print(value.cell(), data_type);
        printed.unwrap_or_else(|| "NULL".into())
    }

    fn infix(self, symbol: &str, operands: &[Expr]) -> String {
        let operands: Vec<String> = operands.iter().map(|arg| self.expr(arg)).collect();
        format!("({})", operands.join(&format!(" {symbol} ")))
    }

    fn case(self, args: &[Expr]) -> String {
        let mut text = String::from("CASE ");
        for arm in case_arms(args) {
            let result = self.expr(arm.result);
            text += &match arm.condition {
                Some(condition) => format!("WHEN {} THEN {result} ", self.expr(condition)),
                None => format!("ELSE {result} "),
            };
        }
        text + "END"
    }

    fn call(self, function: &Function, call: &Expr) -> String {
        let name = function.name;
        match (function.notation(), call.args.as_slice()) {
            (Notation::Prefix, [operand]) => format!("{name}{}", self.expr(operand)),
            (Notation::Infix, operands) => self.infix(name, operands),
            (Notation::Cast, [operand, ..]) => {
                let target = self.dialect.column_type(call.data_type, call.length());
                format!("CAST({} AS {target})", self.expr(operand))
            }
            (Notation::Like, [text, pattern]) => {
                format!("{} LIKE {}", self.expr(text), self.expr(pattern))
            }
            (Notation::Extract, [field, time]) => {
                // The field is a string literal, but is written as a keyword, without quotes.
                let field = Naming::for_names(self.dialect).expr(field);
                format!("extract({field} FROM {})", self.expr(time))
            }
            (_, args) => format!("{name}({})", self.exprs(args)),
        }
    }

    fn subquery(self, id: SubqueryId, kind: SubqueryKind, args: &[Expr]) -> String {
        let name = match kind {
            SubqueryKind::Value => "scalarsubquery",
            SubqueryKind::Exists => "exists",
            SubqueryKind::In => "insubquery",
        };
        let args = self.exprs(args);
        if self.is_plan() {
            format!("{name}#{}({args})", id.0)
        } else {
            format!("{name}({args})")
        }
    }

    /// Spark's generated name for `expr`, where that departs from how plans and sentences write it.
    fn spark_name(self, expr: &Expr) -> Option<String> {
        if let Some(name) = &expr.call_name {
            return Some(name.to_string());
        }
        match (&expr.op, expr.args.as_slice()) {
            (ExprOp::Literal(value), _) => self.typed_literal(value, expr.data_type),
            (ExprOp::Arithmetic(operator), [time, length]) if expr.data_type.is_datetime() => {
                Some(self.shifted_time(*operator, time, length))
            }
            // The comparisons that BETWEEN stands for were not written, so they have no span.
            (ExprOp::And, [low, high])
                if low.op == ExprOp::Compare(Comparison::GreaterOrEqual) && low.span.is_none() =>
            {
                let value_and_low = self.exprs(&low.args);
                let high = self.expr(high.args.last()?);
                Some(format!("between({value_and_low}, {high})"))
            }
            _ => None,
        }
    }

    /// A literal that Spark writes with a prefix, as in `X'FF'` or `DATE '2024-01-01'`.
    fn typed_literal(self, value: &Value, data_type: DataType) -> Option<String> {
        let printed = self.dialect.print(value.cell(), data_type)?;
        if data_type == DataType::Binary {
            let bytes = binary::bytes(value.cell().text(), data_type);
            Some(format!("X'{}'", binary::to_hex(&bytes)))
        } else if data_type.is_datetime() {
            Some(format!("{} '{printed}'", self.dialect.sql_type(data_type)))
        } else {
            None
        }
    }

    /// A time plus or minus a length. Spark turns the shift of a date by days into a function call,
    /// which shows in the name.
    fn shifted_time(self, operator: Arithmetic, time: &Expr, length: &Expr) -> String {
        let shifts_date_by_days =
            time.data_type == DataType::Date && !length.data_type.is_year_month();
        let is_interval = length.data_type.is_interval();
        let time = self.expr(time);
        let length = self.expr(length);
        if !shifts_date_by_days {
            return format!("{time} {} {length}", operator.symbol());
        }
        match operator {
            Arithmetic::Add if is_interval => {
                format!("date_add({time}, extractansiintervaldays({length}))")
            }
            Arithmetic::Add => format!("date_add({time}, {length})"),
            _ if is_interval => format!("date_add({time}, (- extractansiintervaldays({length})))"),
            _ => format!("date_sub({time}, {length})"),
        }
    }
}
