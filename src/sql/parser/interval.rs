//! Interval literals and the names of their types.

use super::expression::{Binding, call_of};
use super::{Parser, listed};
use crate::base::error::{Class, Error, Result, Span};
use crate::base::settings::Engine;
use crate::data::decimal::DecimalType;
use crate::data::{DataType, IntervalField, IntervalType, Value};
use crate::sql::ast::{Arithmetic, ExprKind, ParsedExpr};
use crate::sql::lexer::TokenKind;

/// What a literal counts in.
#[derive(Clone, Copy)]
struct Unit {
    /// The field that shows it: weeks are shown as days.
    field: IntervalField,
    /// In months, or in microseconds.
    size: i64,
}

impl Unit {
    fn named(name: &str) -> Option<Unit> {
        let name = name.to_uppercase();
        match name.strip_suffix('S').unwrap_or(&name) {
            "WEEK" => Some(Unit {
                field: IntervalField::Day,
                size: 7 * IntervalField::Day.size(),
            }),
            "MILLISECOND" => Some(Unit {
                field: IntervalField::Second,
                size: 1000,
            }),
            "MICROSECOND" => Some(Unit {
                field: IntervalField::Second,
                size: 1,
            }),
            field => IntervalField::named(field).map(|field| Unit {
                field,
                size: field.size(),
            }),
        }
    }

    /// Spark reads up to nine digits after the point, and cuts off what is less than a microsecond.
    fn times(self, amount: &str) -> Option<i128> {
        let places = amount
            .trim()
            .split_once('.')
            .map_or(0, |(_, fraction)| fraction.len());
        let billionths = DecimalType {
            precision: 27,
            scale: 9,
        }
        .parse(amount.trim())??;
        (places <= 9).then(|| billionths * i128::from(self.size) / 1_000_000_000)
    }
}

/// One `amount unit` of a literal such as `INTERVAL 1 DAY -2 HOURS`.
struct Term {
    amount: String,
    unit: Unit,
}

impl Term {
    /// Spark allows a fraction only of seconds, and keeps a count of days or more in 32 bits.
    fn value(&self) -> Option<i128> {
        let is_allowed = match self.unit.field {
            IntervalField::Second if self.unit.size == IntervalField::Second.size() => true,
            field if field <= IntervalField::Day => self.amount.trim().parse::<i32>().is_ok(),
            _ => self.amount.trim().parse::<i64>().is_ok(),
        };
        self.unit.times(&self.amount).filter(|_| is_allowed)
    }
}

impl Parser<'_> {
    pub(super) fn at_interval(&self) -> bool {
        let after_sign = 1 + usize::from(self.is(1, "-") || self.is(1, "+"));
        self.at("INTERVAL")
            && matches!(
                self.ahead(after_sign).kind,
                TokenKind::String | TokenKind::Number
            )
    }

    pub(super) fn interval(&mut self) -> Result<(Value, DataType)> {
        let start = self.advance().span;
        let read = if self.engine == Engine::Spark {
            self.spark_interval()
        } else {
            self.flink_interval()
        };
        let (value, fields) = read.map_err(|error| error.at(self.since(start)))?;
        Ok((Value::Int(value), DataType::Interval(fields)))
    }

    /// `DAY`, or `DAY TO SECOND`.
    pub(super) fn interval_type(&mut self) -> Result<IntervalType> {
        let first = self.interval_field()?;
        if !self.eat("TO") {
            return Ok(IntervalType::of(first));
        }
        let span = self.peek().span;
        let last = self.interval_field()?;
        IntervalType::between(first, last).ok_or_else(|| {
            Class::ParseSyntaxError.at(
                span,
                format!("There is no INTERVAL {} TO {}.", first.name(), last.name()),
            )
        })
    }

    fn interval_field(&mut self) -> Result<IntervalField> {
        let field = IntervalField::named(self.text())
            .ok_or_else(|| self.expected("a unit, such as SECOND"))?;
        self.advance();
        Ok(field)
    }

    /// A number or a string, with any sign before it taken into the text.
    fn amount(&mut self) -> Result<String> {
        let negated = !self.eat("+") && self.eat("-");
        let text = match self.peek().kind {
            TokenKind::String => self.string()?.text,
            _ => self.advance().span.of(self.sql).to_owned(),
        };
        Ok(match text.trim().strip_prefix('-') {
            _ if !negated => text,
            Some(size) => size.to_owned(),
            None => format!("-{}", text.trim().trim_start_matches('+')),
        })
    }

    /// The unit that follows the next amount, if both are there.
    fn unit_after_amount(&self) -> Option<Unit> {
        let amount = usize::from(self.at("-") || self.at("+"));
        let is_amount = matches!(
            self.ahead(amount).kind,
            TokenKind::String | TokenKind::Number
        );
        Unit::named(self.ahead(amount + 1).span.of(self.sql)).filter(|_| is_amount)
    }

    /// `'1 02:30' DAY TO MINUTE`, `1 DAY 2 HOURS` or `'1 day 2 hours'`.
    fn spark_interval(&mut self) -> Result<(i64, IntervalType)> {
        let mut terms = Vec::new();
        while let Some(unit) = self.unit_after_amount() {
            let amount = self.amount()?;
            if terms.is_empty() && self.is(1, "TO") {
                let fields = self
                    .interval_type()
                    .map_err(|error| malformed(&error.message))?;
                let value = fields
                    .parse(&amount)
                    .ok_or_else(|| malformed(&format!("'{amount}' is no {fields}.")))?;
                return Ok((value, fields));
            }
            self.advance();
            terms.push(Term { amount, unit });
        }
        if terms.is_empty() && self.peek().kind == TokenKind::String {
            let text = self.string()?.text;
            let invalid =
                || Class::InvalidTypedLiteral.error(format!("'{text}' is not a valid INTERVAL."));
            terms = terms_in_words(&text).ok_or_else(invalid)?;
        } else if terms.is_empty() {
            self.amount()?;
            return Err(self.expected("a unit, such as SECOND"));
        }
        sum(&terms)
    }

    /// `'10' SECOND`, `'100' DAY(3)` or `'1 02:30' DAY TO MINUTE`. Flink keeps no more than
    /// milliseconds.
    fn flink_interval(&mut self) -> Result<(i64, IntervalType)> {
        let is_quoted = self.peek().kind != TokenKind::Number;
        let amount = self.amount()?;
        let (written, (unit, precision, fields)) =
            (self.text().to_uppercase(), self.flink_fields()?);
        let value = fields
            .parse(&amount)
            .and_then(|value| value.checked_mul(unit.size / unit.field.size()));
        let value = value.ok_or_else(|| malformed(HOW_TO_WRITE))?;
        let digits = (value / unit.size).unsigned_abs().to_string().len();
        if is_quoted && digits > precision as usize {
            let message = format!(
                "Flink allows {precision} digits here. For {digits}, write {written}({digits})."
            );
            return Err(malformed(&message));
        }
        Ok((
            if fields.counts_months() {
                value
            } else {
                value - value % 1000
            },
            fields.widest(),
        ))
    }

    /// `DAY(3) TO MINUTE`: the first unit, how many digits it may have, and all the fields.
    fn flink_fields(&mut self) -> Result<(Unit, u32, IntervalType)> {
        let unit = self.flink_unit()?;
        let precision = if self.at("(") {
            self.list(Self::small_number)?[0]
        } else {
            2
        };
        let mut fields = IntervalType::of(unit.field);
        // `TO` can also lead to a side output, or to the other end of a range.
        if Unit::named(self.ahead(1).span.of(self.sql)).is_some() && self.eat("TO") {
            let between = IntervalType::between(unit.field, self.flink_unit()?.field);
            fields = between.ok_or_else(|| {
                malformed("An interval goes from a larger unit to a smaller one.")
            })?;
            self.at("(")
                .then(|| self.list(Self::small_number))
                .transpose()?;
        }
        Ok((unit, precision, fields))
    }

    fn flink_unit(&mut self) -> Result<Unit> {
        let unit = match Unit::named(self.text()) {
            _ if listed("QUARTER QUARTERS", self.text()) => Unit {
                field: IntervalField::Month,
                size: 3,
            },
            Some(unit) if unit.size >= unit.field.size() => unit,
            Some(_) => {
                return Err(malformed(
                    "Flink's smallest unit is the second, as in INTERVAL '0.005' SECOND.",
                ));
            }
            None => return Err(self.expected("a unit, such as SECOND")),
        };
        self.advance();
        Ok(unit)
    }

    /// The units after Flink's `(end - start)`, which only choose between counting months and
    /// counting seconds.
    pub(super) fn time_difference(
        &mut self,
        times: Vec<ParsedExpr>,
        start: Span,
    ) -> Result<ParsedExpr> {
        let function = if self.flink_fields()?.2.counts_months() {
            "minus_in_months"
        } else {
            "minus_in_seconds"
        };
        self.node(call_of(function, start), times, start)
    }

    /// Flink's `INTERVAL n DAY` or `INTERVAL (n + 1) DAY`, which is so many times one unit.
    pub(super) fn counted_interval(&mut self) -> Result<ParsedExpr> {
        let start = self.peek().span;
        if !self.is(1, "(")
            && !matches!(self.ahead(1).kind, TokenKind::Word | TokenKind::QuotedName)
        {
            self.any_name()?;
        }
        self.advance();
        let count = if self.at("(") {
            self.parenthesised(Self::expression)?
        } else {
            self.tighter_than(Binding::Sign)?
        };
        let unit = self.flink_unit()?;
        let one = self.implied(
            Value::Int(unit.size),
            DataType::Interval(IntervalType::of(unit.field).widest()),
        )?;
        self.node(
            ExprKind::Arithmetic(Arithmetic::Multiply),
            vec![one, count],
            start,
        )
    }
}

const HOW_TO_WRITE: &str = "An interval is a number and a unit, as in INTERVAL '10' SECOND.";

fn malformed(message: &str) -> Error {
    Class::InvalidIntervalFormat.error(message)
}

/// Reads `2 hours - 30 minutes`.
fn terms_in_words(text: &str) -> Option<Vec<Term>> {
    let mut words = text.split_whitespace().peekable();
    words.next_if(|word| word.eq_ignore_ascii_case("interval"));
    let mut terms = Vec::new();
    while words.peek().is_some() {
        let sign = words
            .next_if(|word| matches!(*word, "+" | "-"))
            .unwrap_or_default();
        let term = Term {
            amount: [sign, words.next()?].concat(),
            unit: Unit::named(words.next()?)?,
        };
        term.value()?;
        terms.push(term);
    }
    (!terms.is_empty()).then_some(terms)
}

/// The type reaches from the largest unit named to the smallest.
fn sum(terms: &[Term]) -> Result<(i64, IntervalType)> {
    let (mut total, mut fields) = (0_i128, IntervalType::of(terms[0].unit.field));
    for term in terms {
        total = total.saturating_add(term.value().ok_or_else(|| malformed(HOW_TO_WRITE))?);
        fields = (fields.union(IntervalType::of(term.unit.field))).ok_or_else(|| {
            malformed("An interval cannot mix years or months with days or less.")
        })?;
    }
    let class = if fields.counts_months() {
        Class::InvalidIntervalFormat
    } else {
        Class::IntervalArithmeticOverflow
    };
    Ok((
        fields
            .fit(total)
            .ok_or_else(|| class.error("This interval is too long."))?,
        fields,
    ))
}
