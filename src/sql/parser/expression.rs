//! Operators in expressions, by precedence climbing, which the header of [`crate::sql`] walks
//! through.
//!
//! [`Parser::expression_above`] is the whole algorithm, and [`INFIX_OPERATORS`] is its table. What
//! stands between the operators is parsed in [`super::primary`], and operators that are phrases,
//! such as `NOT BETWEEN`, in [`super::predicate`].

use super::cursor::Parser;
use crate::base::error::{Result, Span};
use crate::base::limits;
use crate::data::{DataType, Value};
use crate::sql::ast::{Arithmetic, Comparison, ExprKind, FunctionCall, Name, ParsedExpr};

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Precedence {
    Lowest,
    Or,
    And,
    Not,
    /// Comparisons, and IS, IN, BETWEEN and LIKE.
    Predicate,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    /// The prefixes `-`, `+` and `~`.
    Sign,
}

/// What an infix operator makes of its two operands.
#[derive(Clone, Copy, PartialEq)]
enum Infix {
    Or,
    And,
    Compare(Comparison),
    Arithmetic(Arithmetic),
    /// A call of the function that has the operator's symbol for its name.
    Call,
    Concat,
}

#[rustfmt::skip]
const INFIX_OPERATORS: [(&str, Precedence, Infix); 22] = [
    ("OR",  Precedence::Or,        Infix::Or),
    ("AND", Precedence::And,       Infix::And),
    ("=",   Precedence::Predicate, Infix::Compare(Comparison::Equal)),
    ("==",  Precedence::Predicate, Infix::Compare(Comparison::Equal)),
    ("<=>", Precedence::Predicate, Infix::Compare(Comparison::NullSafeEqual)),
    ("<",   Precedence::Predicate, Infix::Compare(Comparison::Less)),
    ("<=",  Precedence::Predicate, Infix::Compare(Comparison::LessOrEqual)),
    (">",   Precedence::Predicate, Infix::Compare(Comparison::Greater)),
    (">=",  Precedence::Predicate, Infix::Compare(Comparison::GreaterOrEqual)),
    ("|",   Precedence::BitOr,     Infix::Call),
    ("^",   Precedence::BitXor,    Infix::Call),
    ("&",   Precedence::BitAnd,    Infix::Call),
    ("<<",  Precedence::Shift,     Infix::Call),
    (">>",  Precedence::Shift,     Infix::Call),
    (">>>", Precedence::Shift,     Infix::Call),
    ("||",  Precedence::Sum,       Infix::Concat),
    ("+",   Precedence::Sum,       Infix::Arithmetic(Arithmetic::Add)),
    ("-",   Precedence::Sum,       Infix::Arithmetic(Arithmetic::Subtract)),
    ("*",   Precedence::Product,   Infix::Arithmetic(Arithmetic::Multiply)),
    ("/",   Precedence::Product,   Infix::Arithmetic(Arithmetic::Divide)),
    ("%",   Precedence::Product,   Infix::Arithmetic(Arithmetic::Remainder)),
    ("DIV", Precedence::Product,   Infix::Arithmetic(Arithmetic::IntegerDivide)),
];

/// Operators that Weir lacks, and the features that they belong to.
const UNSUPPORTED_OPERATORS: [(&str, &str); 2] =
    [("|>", "pipe syntax"), ("->", "lambda functions")];

/// Spark's operators that Flink lacks, and what to do instead.
const NOT_IN_FLINK: [(&str, &str); 6] = [
    ("!=", "Write `<>`."),
    ("==", "Write `=`."),
    ("<=>", "Write IS NOT DISTINCT FROM."),
    ("!", "Write NOT."),
    ("& | ^ ~ << >> >>>", "It has no operators on bits."),
    ("::", "Write CAST(value AS type)."),
];

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<ParsedExpr> {
        self.expression_above(Precedence::Lowest)
    }

    /// The longest expression from here whose operators all bind more tightly than `floor`.
    pub fn expression_above(&mut self, floor: Precedence) -> Result<ParsedExpr> {
        self.nested(|parser| {
            let mut left = parser.operand()?;
            // In Weir's own `dataflow` notation, an arrow ends the operator that it follows.
            while !(parser.is_flink() && parser.at_arrow()) {
                parser.refuse_unsupported_operator()?;
                left = if let Some((precedence, infix)) = parser.peek_infix()
                    && precedence > floor
                {
                    let kind = parser.take_infix(infix);
                    let right = parser.expression_above(precedence)?;
                    let start = left.span;
                    parser.node(kind, vec![left, right], start)?
                } else if Precedence::Predicate > floor && parser.at_predicate() {
                    parser.predicate(left)?
                } else if parser.is_spark() && parser.eat("::") {
                    // This cast binds more tightly than any floor.
                    let to = parser.data_type()?;
                    parser.cast_node(left, to)?
                } else {
                    break;
                };
            }
            Ok(left)
        })
    }

    fn peek_infix(&self) -> Option<(Precedence, Infix)> {
        let &(_, precedence, infix) = INFIX_OPERATORS
            .iter()
            .find(|(symbol, ..)| self.at(symbol))?;
        let is_spark_only = infix == Infix::Arithmetic(Arithmetic::IntegerDivide);
        (self.is_spark() || !is_spark_only).then_some((precedence, infix))
    }

    /// Consumes the operator, and returns the kind of node that it makes.
    fn take_infix(&mut self, infix: Infix) -> ExprKind {
        let symbol = self.text();
        let span = self.advance();
        match infix {
            Infix::Or => ExprKind::Or,
            Infix::And => ExprKind::And,
            Infix::Compare(comparison) => ExprKind::Compare(comparison),
            Infix::Arithmetic(arithmetic) => ExprKind::Arithmetic(arithmetic),
            // Flink's `||` keeps count of lengths, and its CONCAT does not, so the two stay apart.
            Infix::Concat if !self.is_flink() => call_of("concat", span),
            Infix::Concat | Infix::Call => call_of(symbol, span),
        }
    }

    /// A literal, a prefix operator with its operand, or a primary expression.
    fn operand(&mut self) -> Result<ParsedExpr> {
        let start = self.here();
        if let Some((value, data_type)) = self.literal()? {
            return self.node(ExprKind::Literal(value, data_type), Vec::new(), start);
        }
        if self.is_flink() {
            self.refuse(&["ANY ( SELECT", "SOME ( SELECT", "ALL ( SELECT"])?;
            self.refuse(&["ARRAY [", "MULTISET [", "U &"])?;
            self.reject_operator_not_in_flink()?;
            if self.at("INTERVAL") {
                return self.counted_interval();
            }
        }
        let (kind, precedence) = if self.eat_any(&["NOT", "!"]) {
            (ExprKind::Not, Precedence::Not)
        } else if self.eat("-") {
            (ExprKind::Negate, Precedence::Sign)
        } else if self.eat("~") {
            (call_of("~", start), Precedence::Sign)
        } else if self.eat("+") {
            let function = if self.is_spark() { "positive" } else { "+" };
            (call_of(function, start), Precedence::Sign)
        } else {
            return self.primary();
        };
        let operand = self.expression_above(precedence)?;
        self.node(kind, vec![operand], start)
    }

    fn refuse_unsupported_operator(&self) -> Result<()> {
        self.refuse(&["[", "COLLATE"])?;
        if self.is_flink() {
            self.reject_operator_not_in_flink()?;
        }
        match UNSUPPORTED_OPERATORS
            .iter()
            .find(|(symbol, _)| self.at_joined(symbol))
        {
            Some((_, feature)) => Err(self.unsupported(feature)),
            None => Ok(()),
        }
    }

    fn reject_operator_not_in_flink(&self) -> Result<()> {
        match NOT_IN_FLINK
            .iter()
            .find(|(symbols, _)| self.at_one_of(symbols))
        {
            Some((_, advice)) => {
                Err(self.syntax_error(format!("Flink has no `{}`. {advice}", self.text())))
            }
            None => Ok(()),
        }
    }

    /// `[words expression]`, as in an optional WHERE.
    pub fn optional_expression(&mut self, words: &str) -> Result<Option<ParsedExpr>> {
        self.optional(words, Self::expression)
    }

    /// `words expression`.
    pub fn expression_after(&mut self, words: &str) -> Result<ParsedExpr> {
        self.expect(words)?;
        self.expression()
    }
}

/// Building nodes.
impl Parser<'_> {
    /// A node that reaches from `start` to the token that was consumed last. A long chain such as
    /// `1 + 1 + ...` makes a tall tree without any recursion here, so its height is checked too.
    pub fn node(&self, kind: ExprKind, args: Vec<ParsedExpr>, start: Span) -> Result<ParsedExpr> {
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

    /// A literal that was not written as one, and stands for the token that was consumed last.
    pub fn implied_literal(&self, value: Value, data_type: DataType) -> Result<ParsedExpr> {
        self.node(
            ExprKind::Literal(value, data_type),
            Vec::new(),
            self.previous(),
        )
    }

    pub fn implied_string(&self, text: &str) -> Result<ParsedExpr> {
        self.implied_literal(Value::Text(text.into()), DataType::String)
    }

    pub fn cast_node(&self, operand: ParsedExpr, to: DataType) -> Result<ParsedExpr> {
        let start = operand.span;
        self.node(
            ExprKind::Cast {
                to,
                null_on_error: false,
            },
            vec![operand],
            start,
        )
    }

    pub fn negated_if(&self, is_negated: bool, expr: ParsedExpr) -> Result<ParsedExpr> {
        if !is_negated {
            return Ok(expr);
        }
        let start = expr.span;
        self.node(ExprKind::Not, vec![expr], start)
    }
}

/// The call of a function that has a syntax of its own, such as `||` or LIKE, written at `span`.
pub fn call_of(function: &str, span: Span) -> ExprKind {
    ExprKind::Call(Box::new(FunctionCall {
        name: Name::written_at(span, function),
        distinct: false,
        filter: None,
        ignores_nulls: false,
        within_group: Vec::new(),
        over: None,
    }))
}
