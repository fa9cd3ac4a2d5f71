//! Primary expressions, which are what stands between operators: columns, calls, CASE, CAST,
//! subqueries, and anything in parentheses.
//!
//! Each ends at a token of its own, so precedence plays no part here, and an expression inside one
//! starts again from the lowest floor.

use std::rc::Rc;

use super::cursor::Parser;
use super::expression::call_of;
use crate::base::error::{Result, Span};
use crate::base::limits;
use crate::data::{DataType, Length, Value};
use crate::sql::ast::{Arithmetic, ExprKind, ParsedExpr, SubqueryKind};

/// Flink's functions that are called without parentheses.
const BARE_CALLS: &str = "CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP PI";

/// Calls without parentheses that Weir lacks. They must not be taken for columns.
const UNSUPPORTED_BARE_CALLS: [&str; 5] = [
    "CURRENT_DATE",
    "CURRENT_TIME",
    "CURRENT_TIMESTAMP",
    "CURRENT_USER",
    "LOCALTIMESTAMP",
];

/// Words that start a clause, and that are also common names of columns in Spark.
const SPARK_COLUMN_WORDS: &str = "CLUSTER END OFFSET SORT WINDOW";

/// Words that start a clause, and that are also the names of functions.
const FUNCTION_WORDS: &str = "LEFT RIGHT LIKE";

impl Parser<'_> {
    pub fn primary(&mut self) -> Result<ParsedExpr> {
        let start = self.here();
        if self.at_any(&["( SELECT", "( WITH"]) {
            self.subquery(SubqueryKind::Value, Vec::new(), start)
        } else if self.at("(") {
            self.in_parentheses()
        } else if self.at("CASE") {
            self.case()
        } else if self.at_any(&["CAST (", "TRY_CAST ("]) {
            self.cast()
        } else if self.at("EXISTS (") {
            self.advance();
            self.subquery(SubqueryKind::Exists, Vec::new(), start)
        } else if self.is_ahead(1, "(") && (self.at_column() || self.at_one_of(FUNCTION_WORDS)) {
            self.call()
        } else if self.at_bare_call() {
            let name = self.word()?;
            self.node(call_of(&name.text, name.span), Vec::new(), start)
        } else if self.at_column() {
            self.column()
        } else {
            Err(self.expected("an expression"))
        }
    }

    fn at_column(&self) -> bool {
        self.at_name() || (self.is_spark() && self.at_one_of(SPARK_COLUMN_WORDS))
    }

    pub fn at_bare_call(&self) -> bool {
        self.is_flink() && self.at_one_of(BARE_CALLS) && !self.is_ahead(1, ".")
    }

    /// `[table.]column`.
    fn column(&mut self) -> Result<ParsedExpr> {
        let start = self.here();
        self.refuse(&UNSUPPORTED_BARE_CALLS)?;
        let first = self.name()?;
        let kind = match self.optional(".", Self::name)? {
            Some(name) => ExprKind::Column {
                table: Some(first),
                name,
            },
            None => ExprKind::Column {
                table: None,
                name: first,
            },
        };
        self.node(kind, Vec::new(), start)
    }

    /// `(query)`, as part of an expression that began at `start`. `args` are the values before IN.
    pub fn subquery(
        &mut self,
        kind: SubqueryKind,
        args: Vec<ParsedExpr>,
        start: Span,
    ) -> Result<ParsedExpr> {
        let query = Rc::new(self.parenthesized(Self::query)?);
        self.node(ExprKind::Subquery(kind, query), args, start)
    }

    /// `(expression)`, or one of the forms that begin like it: a row, a period before OVERLAPS, or
    /// Flink's `(end - start) unit`.
    fn in_parentheses(&mut self) -> Result<ParsedExpr> {
        let start = self.advance();
        let inner = self.expression()?;
        if self.at(",") {
            return if self.is_flink() && self.at_period_before_overlaps() {
                self.overlaps(inner, start)
            } else {
                self.row_test(inner, start)
            };
        }
        self.expect(")")?;
        let is_difference = matches!(inner.kind, ExprKind::Arithmetic(Arithmetic::Subtract));
        if is_difference && self.is_flink() && self.at_one_of("YEAR MONTH DAY HOUR MINUTE SECOND") {
            return self.time_difference(inner.args, start);
        }
        // Parentheses make no node: the shape of the tree already says what they said.
        Ok(ParsedExpr {
            span: self.since(start),
            ..inner
        })
    }

    /// Whether OVERLAPS follows the end of the parentheses that are open.
    fn at_period_before_overlaps(&self) -> bool {
        let closing = self.find_unnested(0, &[")"]);
        closing.is_some_and(|distance| self.is_ahead(distance + 1, "OVERLAPS"))
    }

    /// The rest of `(first, end) OVERLAPS (start, end)`, from the first comma.
    fn overlaps(&mut self, first: ParsedExpr, start: Span) -> Result<ParsedExpr> {
        let args = vec![
            first,
            self.expression_after(",")?,
            self.expression_after(") OVERLAPS (")?,
            self.expression_after(",")?,
        ];
        self.expect(")")?;
        self.node(call_of("overlaps", start), args, start)
    }

    /// `CASE [operand] WHEN test THEN result ... [ELSE result] END`.
    fn case(&mut self) -> Result<ParsedExpr> {
        let start = self.advance();
        let has_operand = !self.at("WHEN");
        let mut args = Vec::new();
        if has_operand {
            args.push(self.expression()?);
        }
        self.expect("WHEN")?;
        loop {
            // Flink allows `CASE x WHEN 1, 2 THEN ...`.
            let tests = if has_operand && self.is_flink() {
                self.comma_separated(Self::expression)?
            } else {
                vec![self.expression()?]
            };
            let result = self.expression_after("THEN")?;
            // Each test gets its own copy of the result, which nesting would multiply.
            if tests.len() > 1 {
                let copied_nodes = tests.len() as u64 * node_count(&result);
                limits::EXPRESSION_NODES
                    .check(copied_nodes)
                    .map_err(|error| error.at(start))?;
            }
            let results = std::iter::repeat_n(result, tests.len());
            for (test, result) in tests.into_iter().zip(results) {
                args.extend([test, result]);
            }
            if !self.eat("WHEN") {
                break;
            }
        }
        if self.eat("ELSE") {
            args.push(self.expression()?);
        }
        self.expect("END")?;
        self.node(
            ExprKind::Case {
                operand: has_operand,
            },
            args,
            start,
        )
    }

    /// `CAST(operand AS type)` or `TRY_CAST(operand AS type)`.
    fn cast(&mut self) -> Result<ParsedExpr> {
        let null_on_error = self.at("TRY_CAST");
        let start = self.advance();
        let operand = self.expression_after("(")?;
        self.expect("AS")?;
        let (to, length) = self.type_and_length()?;
        self.expect(")")?;

        // Flink cuts or pads to the length of a CHAR(n) or a VARCHAR(n). To Spark, both are STRING.
        let function = match length {
            Length::Exactly(_) if !self.is_spark() => "cast_char",
            Length::AtMost(_) if !self.is_spark() => "cast_varchar",
            _ => return self.node(ExprKind::Cast { to, null_on_error }, vec![operand], start),
        };
        let characters =
            self.implied_literal(Value::Int(length.max_chars().into()), DataType::Int)?;
        self.node(call_of(function, start), vec![operand, characters], start)
    }
}

/// The nodes of an expression, with those in the clauses of its calls.
fn node_count(expr: &ParsedExpr) -> u64 {
    let mut children: Vec<&ParsedExpr> = expr.args.iter().collect();
    if let ExprKind::Call(call) = &expr.kind {
        children.extend(&call.filter);
        children.extend(call.within_group.iter().map(|(key, _)| key));
        if let Some(over) = &call.over {
            children.extend(&over.partition_by);
            children.extend(over.order_by.iter().map(|(key, _)| key));
        }
    }
    1 + children.into_iter().map(node_count).sum::<u64>()
}
