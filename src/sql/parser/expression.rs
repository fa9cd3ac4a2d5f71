//! Expressions, by precedence climbing.

use super::{Parser, listed};
use crate::base::error::{Class, Result, Span};
use crate::base::limits;
use crate::base::settings::Engine;
use crate::data::{DataType, Length, Value};
use crate::sql::ast::{
    Arithmetic, Comparison, ExprKind, FunctionCall, Name, ParsedExpr, SubqueryKind,
};

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Binding {
    Loosest,
    Or,
    And,
    Not,
    Predicate,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Sign,
}

const OPERATORS: [(&str, Binding, ExprKind); 15] = [
    ("OR", Binding::Or, ExprKind::Or),
    ("AND", Binding::And, ExprKind::And),
    (
        "=",
        Binding::Predicate,
        ExprKind::Compare(Comparison::Equal),
    ),
    (
        "==",
        Binding::Predicate,
        ExprKind::Compare(Comparison::Equal),
    ),
    (
        "<=>",
        Binding::Predicate,
        ExprKind::Compare(Comparison::NullSafeEqual),
    ),
    ("<", Binding::Predicate, ExprKind::Compare(Comparison::Less)),
    (
        "<=",
        Binding::Predicate,
        ExprKind::Compare(Comparison::LessOrEqual),
    ),
    (
        ">",
        Binding::Predicate,
        ExprKind::Compare(Comparison::Greater),
    ),
    (
        ">=",
        Binding::Predicate,
        ExprKind::Compare(Comparison::GreaterOrEqual),
    ),
    ("+", Binding::Sum, ExprKind::Arithmetic(Arithmetic::Add)),
    (
        "-",
        Binding::Sum,
        ExprKind::Arithmetic(Arithmetic::Subtract),
    ),
    (
        "*",
        Binding::Product,
        ExprKind::Arithmetic(Arithmetic::Multiply),
    ),
    (
        "/",
        Binding::Product,
        ExprKind::Arithmetic(Arithmetic::Divide),
    ),
    (
        "%",
        Binding::Product,
        ExprKind::Arithmetic(Arithmetic::Remainder),
    ),
    (
        "DIV",
        Binding::Product,
        ExprKind::Arithmetic(Arithmetic::IntegerDivide),
    ),
];

/// Operators that stand for a function.
const CALL_OPERATORS: [(&str, Binding, &str); 7] = [
    ("|", Binding::BitOr, "|"),
    ("^", Binding::BitXor, "^"),
    ("&", Binding::BitAnd, "&"),
    ("<<", Binding::Shift, "<<"),
    (">>", Binding::Shift, ">>"),
    (">>>", Binding::Shift, ">>>"),
    ("||", Binding::Sum, "concat"),
];

/// Flink's functions that are called without parentheses.
const BARE_CALLS: &str = "CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP PI";

const OTHER_OPERATORS: [(&str, &str); 2] = [("|>", "pipe syntax"), ("->", "lambda functions")];

/// Spark's operators that Flink lacks, and what it has instead.
const NOT_IN_FLINK: [(&str, &str); 6] = [
    ("!=", "Write `<>`."),
    ("==", "Write `=`."),
    ("<=>", "Write IS NOT DISTINCT FROM."),
    ("!", "Write NOT."),
    ("& | ^ ~ << >> >>>", "It has no operators on bits."),
    ("::", "Write CAST(value AS type)."),
];

/// A call that the grammar writes as an operator, such as `||`.
pub(super) fn call_of(function: &str, span: Span) -> ExprKind {
    ExprKind::Call(Box::new(FunctionCall {
        name: Name {
            text: function.to_owned(),
            span,
        },
        distinct: false,
        filter: None,
        ignores_nulls: false,
        within_group: Vec::new(),
        over: None,
    }))
}

/// The number of nodes, with those in a call's clauses.
fn size(expr: &ParsedExpr) -> u64 {
    let mut below: Vec<&ParsedExpr> = expr.args.iter().collect();
    if let ExprKind::Call(call) = &expr.kind {
        let keys = call
            .over
            .iter()
            .flat_map(|over| &over.order_by)
            .chain(&call.within_group)
            .map(|(key, _)| key);
        below.extend(
            keys.chain(&call.filter)
                .chain(call.over.iter().flat_map(|over| &over.partition_by)),
        );
    }
    1 + below.into_iter().map(size).sum::<u64>()
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<ParsedExpr> {
        self.tighter_than(Binding::Loosest)
    }

    /// A node that reaches from `start` to the token last taken.
    pub(super) fn node(
        &self,
        kind: ExprKind,
        args: Vec<ParsedExpr>,
        start: Span,
    ) -> Result<ParsedExpr> {
        let span = self.since(start);
        let height = 1 + args.iter().map(|arg| arg.height).max().unwrap_or(0);
        limits::NESTING
            .check(height.into())
            .map_err(|error| error.at(span))?;
        Ok(ParsedExpr {
            kind,
            args,
            span,
            height,
        })
    }

    pub(super) fn negated_if(&self, negated: bool, expr: ParsedExpr) -> Result<ParsedExpr> {
        let start = expr.span;
        if negated {
            self.node(ExprKind::Not, vec![expr], start)
        } else {
            Ok(expr)
        }
    }

    pub(super) fn tighter_than(&mut self, floor: Binding) -> Result<ParsedExpr> {
        self.nested(|parser| {
            let mut left = parser.prefixed()?;
            loop {
                if parser.engine == Engine::Flink && parser.at_arrow() {
                    return Ok(left);
                }
                parser.refuse(&["[", "COLLATE"])?;
                parser.check_operator()?;
                if let Some((_, feature)) = OTHER_OPERATORS.iter().find(|(symbols, _)| {
                    parser.sql[parser.peek().span.start..].starts_with(symbols)
                }) {
                    return Err(parser.unsupported(feature));
                }
                let start = left.span;
                let operator = OPERATORS
                    .into_iter()
                    .find(|(word, binding, _)| *binding > floor && parser.at(word));
                let operator =
                    operator.filter(|(word, ..)| *word != "DIV" || parser.engine == Engine::Spark);
                let call = CALL_OPERATORS
                    .into_iter()
                    .find(|(symbol, binding, _)| *binding > floor && parser.at(symbol));
                left = if let Some((_, binding, kind)) = operator {
                    parser.advance();
                    let right = parser.tighter_than(binding)?;
                    parser.node(kind, vec![left, right], start)?
                } else if let Some((_, binding, function)) = call {
                    // Flink's `||` keeps count of lengths, and its CONCAT does not.
                    let function = if parser.engine == Engine::Flink {
                        parser.text()
                    } else {
                        function
                    };
                    let call = call_of(function, parser.advance().span);
                    let right = parser.tighter_than(binding)?;
                    parser.node(call, vec![left, right], start)?
                } else if parser.engine == Engine::Spark && parser.eat("::") {
                    let cast = ExprKind::Cast {
                        to: parser.data_type()?,
                        null_on_error: false,
                    };
                    parser.node(cast, vec![left], start)?
                } else if floor < Binding::Predicate && parser.at_predicate() {
                    parser.predicate(left)?
                } else {
                    return Ok(left);
                };
            }
        })
    }

    fn check_operator(&self) -> Result<()> {
        match NOT_IN_FLINK
            .iter()
            .find(|(symbols, _)| self.engine == Engine::Flink && listed(symbols, self.text()))
        {
            Some((_, advice)) => Err(Class::ParseSyntaxError.at(
                self.peek().span,
                format!("Flink has no `{}`. {advice}", self.text()),
            )),
            None => Ok(()),
        }
    }

    fn at_predicate(&self) -> bool {
        let after_not = usize::from(self.at("NOT"));
        let words = [
            "BETWEEN", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP", "SIMILAR",
        ];
        self.at("IS")
            || self.at("<>")
            || self.at("!=")
            || words.iter().any(|word| self.is(after_not, word))
    }

    fn predicate(&mut self, left: ParsedExpr) -> Result<ParsedExpr> {
        let start = left.span;
        let is = self.eat("IS");
        let mut negated = self.eat("NOT");
        let (flink, operator) = (self.engine == Engine::Flink, self.peek().span);
        if !flink {
            self.refuse(&["SIMILAR", "BETWEEN SYMMETRIC"])?;
        }
        if !is && listed("LIKE ILIKE SIMILAR", self.text()) {
            return self.like(left, negated);
        }
        let mut args = vec![left];
        let kind = if is && (self.eat("NULL") || self.eat("UNKNOWN")) {
            ExprKind::IsNull
        } else if is && flink && self.eat("JSON") {
            let kind = ["VALUE", "OBJECT", "ARRAY", "SCALAR"]
                .into_iter()
                .find(|kind| self.eat(kind));
            args.push(self.implied(
                Value::Text(kind.unwrap_or("VALUE").into()),
                DataType::String,
            )?);
            call_of("is_json", operator)
        } else if is {
            let distinct = self.eat("DISTINCT FROM");
            if !distinct && !self.at("TRUE") && !self.at("FALSE") {
                return Err(self.expected("NULL, TRUE, FALSE or DISTINCT FROM"));
            }
            negated ^= distinct;
            args.push(self.tighter_than(Binding::Predicate)?);
            ExprKind::Compare(Comparison::NullSafeEqual)
        } else if self.eat("IN") {
            if self.at_query() {
                return self.in_subquery(args, negated, start);
            }
            args.extend(self.list(Self::expression)?);
            ExprKind::In
        } else if self.eat("BETWEEN") {
            let is_symmetric = flink && !self.eat("ASYMMETRIC") && self.eat("SYMMETRIC");
            args.push(self.tighter_than(Binding::Predicate)?);
            self.expect("AND")?;
            args.push(self.tighter_than(Binding::Predicate)?);
            if is_symmetric {
                call_of("between_symmetric", operator)
            } else {
                ExprKind::Between
            }
        } else {
            let regex = self.at("RLIKE") || self.at("REGEXP");
            self.advance();
            negated ^= !regex;
            args.push(self.tighter_than(Binding::Predicate)?);
            if regex {
                call_of("rlike", operator)
            } else {
                ExprKind::Compare(Comparison::Equal)
            }
        };
        self.negated_if(negated, self.node(kind, args, start)?)
    }

    fn prefixed(&mut self) -> Result<ParsedExpr> {
        let start = self.peek().span;
        if let Some((value, data_type)) = self.literal()? {
            return self.node(ExprKind::Literal(value, data_type), Vec::new(), start);
        }
        if self.engine == Engine::Flink {
            self.refuse(&[
                "ANY ( SELECT",
                "SOME ( SELECT",
                "ALL ( SELECT",
                "ARRAY [",
                "MULTISET [",
                "U &",
            ])?;
            self.check_operator()?;
            if self.at("INTERVAL") {
                return self.counted_interval();
            }
        }
        let (kind, binding) = if self.eat("NOT") || self.eat("!") {
            (ExprKind::Not, Binding::Not)
        } else if self.eat("-") {
            (ExprKind::Negate, Binding::Sign)
        } else if self.eat("~") {
            (call_of("~", start), Binding::Sign)
        } else if self.engine == Engine::Spark && self.eat("+") {
            (call_of("positive", start), Binding::Sign)
        } else if self.eat("+") {
            (call_of("+", start), Binding::Sign)
        } else {
            return self.primary();
        };
        let operand = self.tighter_than(binding)?;
        self.node(kind, vec![operand], start)
    }

    /// Spark reserves next to no words, and these are common names of columns.
    fn at_column(&self) -> bool {
        self.at_name()
            || (self.engine == Engine::Spark
                && listed("CLUSTER END OFFSET SORT WINDOW", self.text()))
    }

    pub(super) fn at_bare_call(&self) -> bool {
        self.engine == Engine::Flink && listed(BARE_CALLS, self.text()) && !self.is(1, ".")
    }

    fn primary(&mut self) -> Result<ParsedExpr> {
        let start = self.peek().span;
        if self.at("( SELECT") || self.at("( WITH") {
            self.subquery(SubqueryKind::Value, Vec::new(), start)
        } else if self.eat("(") {
            let inner = self.expression()?;
            if self.at(",") {
                return if self.at_overlaps() {
                    self.overlaps(inner, start)
                } else {
                    self.row_test(inner, start)
                };
            }
            self.expect(")")?;
            if self.at_reserved()
                && listed("YEAR MONTH DAY HOUR MINUTE SECOND", self.text())
                && matches!(inner.kind, ExprKind::Arithmetic(Arithmetic::Subtract))
            {
                return self.time_difference(inner.args, start);
            }
            Ok(ParsedExpr {
                span: self.since(start),
                ..inner
            })
        } else if self.eat("CASE") {
            self.case(start)
        } else if self.at("CAST (") || self.at("TRY_CAST (") {
            self.cast()
        } else if self.at("EXISTS (") {
            self.advance();
            self.subquery(SubqueryKind::Exists, Vec::new(), start)
        } else if self.is(1, "(")
            && (self.at_column() || self.at("LEFT") || self.at("RIGHT") || self.at("LIKE"))
        {
            self.call()
        } else if self.at_bare_call() {
            let name = self.any_word()?;
            self.node(call_of(&name.text, name.span), Vec::new(), start)
        } else if self.at_column() {
            self.refuse(&[
                "CURRENT_DATE",
                "CURRENT_TIME",
                "CURRENT_TIMESTAMP",
                "CURRENT_USER",
                "LOCALTIMESTAMP",
            ])?;
            let first = self.any_name()?;
            let (table, name) = if self.eat(".") {
                (Some(first), self.any_name()?)
            } else {
                (None, first)
            };
            self.node(ExprKind::Column { table, name }, Vec::new(), start)
        } else {
            Err(self.expected("an expression"))
        }
    }

    /// Whether the parenthesis that is open ends a period before Flink's OVERLAPS.
    fn at_overlaps(&self) -> bool {
        let mut depth = 1;
        let closing = (0..self.tokens.len() - self.position).find(|&distance| {
            depth += i32::from(self.is(distance, "(")) - i32::from(self.is(distance, ")"));
            depth == 0
        });
        self.engine == Engine::Flink
            && closing.is_some_and(|distance| self.is(distance + 1, "OVERLAPS"))
    }

    fn overlaps(&mut self, first: ParsedExpr, start: Span) -> Result<ParsedExpr> {
        let mut args = vec![first];
        for before in [",", ") OVERLAPS (", ","] {
            self.expect(before)?;
            args.push(self.expression()?);
        }
        self.expect(")")?;
        self.node(call_of("overlaps", start), args, start)
    }

    fn case(&mut self, start: Span) -> Result<ParsedExpr> {
        let operand = !self.at("WHEN");
        let mut args = if operand {
            vec![self.expression()?]
        } else {
            Vec::new()
        };
        self.expect("WHEN")?;
        loop {
            let several = operand && self.engine == Engine::Flink;
            let tests = if several {
                self.comma_separated(Self::expression)?
            } else {
                vec![self.expression()?]
            };
            self.expect("THEN")?;
            let result = self.expression()?;
            // Each value gets its own copy of the result, which nesting would multiply.
            if tests.len() > 1 {
                limits::EXPRESSION_NODES
                    .check(tests.len() as u64 * size(&result))
                    .map_err(|error| error.at(start))?;
            }
            let results = std::iter::repeat_n(result, tests.len());
            args.extend(
                tests
                    .into_iter()
                    .zip(results)
                    .flat_map(<[ParsedExpr; 2]>::from),
            );
            if !self.eat("WHEN") {
                break;
            }
        }
        if self.eat("ELSE") {
            args.push(self.expression()?);
        }
        self.expect("END")?;
        self.node(ExprKind::Case { operand }, args, start)
    }

    fn cast(&mut self) -> Result<ParsedExpr> {
        let null_on_error = self.at("TRY_CAST");
        let start = self.advance().span;
        let (operand, (to, length)) = self.parenthesised(|parser| {
            let operand = parser.expression()?;
            parser.expect("AS")?;
            Ok((operand, parser.type_and_length()?))
        })?;
        // To Spark, a cast to CHAR(n) or VARCHAR(n) is one to STRING.
        let length = if self.engine == Engine::Spark {
            Length::Any
        } else {
            length
        };
        let function = match length {
            Length::Any => {
                return self.node(ExprKind::Cast { to, null_on_error }, vec![operand], start);
            }
            Length::Exactly(_) => "cast_char",
            Length::AtMost(_) => "cast_varchar",
        };
        let characters = self.implied(Value::Int(length.most().into()), DataType::Int)?;
        self.node(call_of(function, start), vec![operand, characters], start)
    }
}
