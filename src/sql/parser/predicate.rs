//! The operators that are phrases: IS, IN, BETWEEN and LIKE, and comparisons of whole rows.
//!
//! Most can take a NOT in their middle, as in `x NOT IN (...)`, and all such forms become a NOT
//! above the plain one. An operand here is parsed above [`Precedence::Predicate`], which is how the
//! AND of a BETWEEN is kept from being taken for an operator.

use super::cursor::Parser;
use super::expression::{Precedence, call_of};
use crate::base::error::{Class, Error, Result, Span};
use crate::sql::ast::{Comparison, ExprKind, ParsedExpr, SubqueryKind};
use crate::sql::keywords::is_listed;

/// The words that can follow an operand, with or without a NOT before them.
const NEGATABLE: &str = "BETWEEN IN LIKE ILIKE RLIKE REGEXP SIMILAR";

/// The kinds of value that Flink's `IS JSON` can ask for.
const JSON_KINDS: [&str; 4] = ["VALUE", "OBJECT", "ARRAY", "SCALAR"];

impl Parser<'_> {
    pub fn at_predicate(&self) -> bool {
        let after_not = usize::from(self.at("NOT"));
        self.at_one_of("IS <> !=") || is_listed(NEGATABLE, self.text_ahead(after_not))
    }

    /// The predicate that follows the operand `left`.
    pub fn predicate(&mut self, left: ParsedExpr) -> Result<ParsedExpr> {
        let has_is = self.eat("IS");
        let mut is_negated = self.eat("NOT");
        if !self.is_flink() {
            self.refuse(&["SIMILAR", "BETWEEN SYMMETRIC"])?;
        }
        let operator = self.here();
        let test = if has_is && self.eat("DISTINCT FROM") {
            is_negated = !is_negated;
            self.binary_predicate(ExprKind::Compare(Comparison::NullSafeEqual), left)?
        } else if has_is {
            self.is_test(left)?
        } else if self.at_one_of("LIKE ILIKE SIMILAR") {
            self.pattern_test(left, is_negated)?
        } else if self.eat("IN") {
            self.in_test(left)?
        } else if self.at("BETWEEN") {
            self.between(left)?
        } else if self.eat_any(&["RLIKE", "REGEXP"]) {
            self.binary_predicate(call_of("rlike", operator), left)?
        } else {
            // All that is left is `<>` or `!=`.
            self.advance();
            is_negated = !is_negated;
            self.binary_predicate(ExprKind::Compare(Comparison::Equal), left)?
        };
        self.negated_if(is_negated, test)
    }

    fn predicate_operand(&mut self) -> Result<ParsedExpr> {
        self.expression_above(Precedence::Predicate)
    }

    /// A node of `left` and of the operand that comes next.
    fn binary_predicate(&mut self, kind: ExprKind, left: ParsedExpr) -> Result<ParsedExpr> {
        let start = left.span;
        let right = self.predicate_operand()?;
        self.node(kind, vec![left, right], start)
    }

    /// `NULL | UNKNOWN | TRUE | FALSE | JSON [kind]`, after `left IS [NOT]`.
    fn is_test(&mut self, left: ParsedExpr) -> Result<ParsedExpr> {
        let start = left.span;
        let operator = self.here();
        if self.eat_any(&["NULL", "UNKNOWN"]) {
            self.node(ExprKind::IsNull, vec![left], start)
        } else if self.is_flink() && self.eat("JSON") {
            let kind = self
                .eat_choice(&JSON_KINDS.map(|kind| (kind, kind)))
                .unwrap_or("VALUE");
            let args = vec![left, self.implied_string(kind)?];
            self.node(call_of("is_json", operator), args, start)
        } else if self.at_one_of("TRUE FALSE") {
            // Unlike `= TRUE`, `IS TRUE` is never NULL.
            self.binary_predicate(ExprKind::Compare(Comparison::NullSafeEqual), left)
        } else {
            Err(self.expected("NULL, TRUE, FALSE or DISTINCT FROM"))
        }
    }

    /// `(query) | (value, ...)`, after `left IN`.
    fn in_test(&mut self, left: ParsedExpr) -> Result<ParsedExpr> {
        let start = left.span;
        let mut args = vec![left];
        if self.at_query() {
            return self.subquery(SubqueryKind::In, args, start);
        }
        args.extend(self.list(Self::expression)?);
        self.node(ExprKind::In, args, start)
    }

    /// `BETWEEN [ASYMMETRIC | SYMMETRIC] low AND high`. With Flink's SYMMETRIC, the bounds can be
    /// in either order.
    fn between(&mut self, left: ParsedExpr) -> Result<ParsedExpr> {
        let start = left.span;
        let operator = self.advance();
        let symmetries = [("ASYMMETRIC", false), ("SYMMETRIC", true)];
        let kind = if self.is_flink() && self.eat_choice(&symmetries) == Some(true) {
            call_of("between_symmetric", operator)
        } else {
            ExprKind::Between
        };
        let low = self.predicate_operand()?;
        self.expect("AND")?;
        let high = self.predicate_operand()?;
        self.node(kind, vec![left, low, high], start)
    }

    /// `LIKE | ILIKE | SIMILAR TO`, and then `pattern [ESCAPE character]` or a list of patterns.
    /// The caller puts a NOT above the result if it `is_negated`.
    fn pattern_test(&mut self, left: ParsedExpr, is_negated: bool) -> Result<ParsedExpr> {
        let start = left.span;
        let is_similar = self.at("SIMILAR");
        let ignores_case = self.at("ILIKE");
        let operator = self.advance();
        let mut args = vec![left];

        if !is_similar && self.at_any(&["ALL (", "ANY (", "SOME ("]) {
            // `NOT LIKE ANY` is `NOT (LIKE ALL)`, and the other way round.
            let function = if self.at("ALL") != is_negated {
                "likeall"
            } else {
                "likeany"
            };
            self.advance();
            args.extend(self.list(Self::expression)?);
            if ignores_case {
                let lower = |arg| self.node(call_of("lower", operator), vec![arg], start);
                args = args.into_iter().map(lower).collect::<Result<_>>()?;
            }
            return self.node(call_of(function, operator), args, start);
        }

        let function = if is_similar {
            self.expect("TO")?;
            "similar"
        } else if ignores_case {
            "ilike"
        } else {
            "like"
        };
        args.push(self.predicate_operand()?);
        if self.eat("ESCAPE") {
            args.push(self.predicate_operand()?);
        }
        self.node(call_of(function, operator), args, start)
    }

    /// The rest of `(first, ...) IN ...` or `(first, ...) = (...)`, from the first comma. These are
    /// the only uses of a row that Weir has.
    pub fn row_test(&mut self, first: ParsedExpr, start: Span) -> Result<ParsedExpr> {
        self.expect(",")?;
        let mut values = vec![first];
        values.extend(self.comma_separated(Self::expression)?);
        self.expect(")")?;

        let is_negated = self.eat("NOT") || self.at_one_of("<> !=");
        let test = if self.eat("IN") {
            if self.at_query() {
                self.subquery(SubqueryKind::In, values, start)?
            } else {
                let rows = self.list(|parser| parser.list(Self::expression))?;
                self.equals_any_row(&values, rows, start)?
            }
        } else if self.at_comparison_with_row() {
            self.advance();
            let row = self.list(Self::expression)?;
            self.equals_any_row(&values, vec![row], start)?
        } else {
            return Err(Error::unsupported("rows as values").at(self.since(start)));
        };
        self.negated_if(is_negated, test)
    }

    fn at_comparison_with_row(&self) -> bool {
        let is_comparison = self.at("= (") || (self.is_spark() && self.at_any(&["<> (", "!= ("]));
        is_comparison && !self.is_ahead(2, "SELECT")
    }

    /// Spells out that `values` equal one of `rows`, as an OR of ANDs.
    fn equals_any_row(
        &self,
        values: &[ParsedExpr],
        rows: Vec<Vec<ParsedExpr>>,
        start: Span,
    ) -> Result<ParsedExpr> {
        // Spark compares rows as structs, in which NULL equals NULL.
        let equal = if self.is_spark() {
            Comparison::NullSafeEqual
        } else {
            Comparison::Equal
        };
        let mut alternatives = Vec::new();
        for row in rows {
            if row.len() != values.len() {
                let message = "These rows differ in length.";
                return Err(Class::DatatypeMismatch.at(self.since(start), message));
            }
            let mut fields = Vec::new();
            for (value, field) in values.iter().zip(row) {
                fields.push(self.node(
                    ExprKind::CompareFields(equal),
                    vec![value.clone(), field],
                    start,
                )?);
            }
            alternatives.push(self.node(ExprKind::And, fields, start)?);
        }
        self.node(ExprKind::Or, alternatives, start)
    }
}
