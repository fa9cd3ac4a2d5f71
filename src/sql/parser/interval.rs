//! Interval literals, and the names of their types.
//!
//! SQL has two kinds of interval that never mix, because a month has no fixed length. Years and
//! months are counted in months, and days down to seconds in microseconds. The type of a literal
//! says which fields it shows, as in `INTERVAL DAY TO MINUTE`.
//!
//! | Dialect | Forms |
//! |---|---|
//! | Both | `INTERVAL '10' SECOND`, `INTERVAL '1 02:30' DAY TO MINUTE` |
//! | Spark | `INTERVAL 1 DAY 2 HOURS`, `INTERVAL '1 day 2 hours'` |
//! | Flink | `INTERVAL '100' DAY(3)`, `INTERVAL (n + 1) DAY`, `(end - start) MINUTE` |

use super::cursor::Parser;
use super::expression::{Precedence, call_of};
use super::literal::TypedValue;
use crate::base::error::{Class, Error, Result, Span};
use crate::base::lexer::TokenKind;
use crate::data::decimal::DecimalType;
use crate::data::{DataType, IntervalField, IntervalType, Value};
use crate::sql::ast::{Arithmetic, ExprKind, ParsedExpr};

const MICROS_PER_MILLISECOND: i64 = 1000;

/// The digits that Flink allows in the first field of a literal, unless its type states more.
const DEFAULT_LEADING_DIGITS: u32 = 2;

const A_UNIT: &str = "a unit, such as SECOND";
const HOW_TO_WRITE: &str = "An interval is a number and a unit, as in INTERVAL '10' SECOND.";

/// An interval literal, read.
struct IntervalLiteral {
    /// In months, or in microseconds.
    length: i64,
    fields: IntervalType,
}

/// What a literal counts in.
#[derive(Clone, Copy)]
struct IntervalUnit {
    /// The field that shows it: weeks are shown as days.
    field: IntervalField,
    /// In months, or in microseconds.
    size: i64,
}

impl IntervalUnit {
    const QUARTER: IntervalUnit = IntervalUnit {
        field: IntervalField::Month,
        size: 3,
    };

    /// The unit with this name, in the singular or the plural.
    fn named(name: &str) -> Option<IntervalUnit> {
        let name = name.to_uppercase();
        let (field, size) = match name.strip_suffix('S').unwrap_or(&name) {
            "WEEK" => (IntervalField::Day, 7 * IntervalField::Day.size()),
            "MILLISECOND" => (IntervalField::Second, MICROS_PER_MILLISECOND),
            "MICROSECOND" => (IntervalField::Second, 1),
            singular => {
                let field = IntervalField::named(singular)?;
                (field, field.size())
            }
        };
        Some(IntervalUnit { field, size })
    }
}

/// One `amount unit` of a Spark literal such as `INTERVAL 1 DAY -2 HOURS`.
struct IntervalTerm {
    amount: String,
    unit: IntervalUnit,
}

impl IntervalTerm {
    /// The length, if Spark allows this amount of this unit. It allows a fraction only of seconds,
    /// with up to nine digits, and keeps a count of days or more in 32 bits.
    fn length(&self) -> Option<i128> {
        const BILLIONTHS: DecimalType = DecimalType {
            precision: 27,
            scale: 9,
        };
        let amount = self.amount.trim();
        let is_allowed = match self.unit.field {
            IntervalField::Second if self.unit.size == IntervalField::Second.size() => amount
                .split_once('.')
                .is_none_or(|(_, fraction)| fraction.len() <= 9),
            field if field <= IntervalField::Day => amount.parse::<i32>().is_ok(),
            _ => amount.parse::<i64>().is_ok(),
        };
        if !is_allowed {
            return None;
        }
        // The division cuts off what is less than a microsecond.
        let billionths = BILLIONTHS.parse(amount)??;
        Some(billionths * i128::from(self.unit.size) / 1_000_000_000)
    }
}

/// What follows the amount of a Flink literal, such as `DAY(3) TO MINUTE`. Calcite calls it a
/// `SqlIntervalQualifier`.
struct IntervalQualifier {
    first_unit: IntervalUnit,
    /// How many digits the count of that unit may have.
    leading_digits: u32,
    fields: IntervalType,
}

impl Parser<'_> {
    pub fn at_interval(&self) -> bool {
        self.at("INTERVAL") && self.end_of_amount(1).is_some()
    }

    /// The distance just past an amount that starts at `distance`, if one does.
    fn end_of_amount(&self, distance: usize) -> Option<usize> {
        let has_sign = self.is_ahead(distance, "-") || self.is_ahead(distance, "+");
        let amount = distance + usize::from(has_sign);
        let is_amount = matches!(
            self.ahead(amount).kind,
            TokenKind::String | TokenKind::Number
        );
        is_amount.then_some(amount + 1)
    }

    /// `INTERVAL amount unit ...`.
    pub fn interval(&mut self) -> Result<TypedValue> {
        let start = self.advance();
        let literal = if self.is_spark() {
            self.spark_interval()
        } else {
            self.flink_interval()
        };
        let literal = literal.map_err(|error| error.at(self.since(start)))?;
        Ok((
            Value::Int(literal.length),
            DataType::Interval(literal.fields),
        ))
    }

    /// `field [TO field]`.
    pub fn interval_type(&mut self) -> Result<IntervalType> {
        let first = self.interval_field()?;
        if !self.eat("TO") {
            return Ok(IntervalType::of(first));
        }
        let last = self.interval_field()?;
        IntervalType::between(first, last).ok_or_else(|| {
            let message = format!("There is no INTERVAL {} TO {}.", first.name(), last.name());
            Class::ParseSyntaxError.at(self.previous(), message)
        })
    }

    fn interval_field(&mut self) -> Result<IntervalField> {
        let field = IntervalField::named(self.text()).ok_or_else(|| self.expected(A_UNIT))?;
        self.advance();
        Ok(field)
    }

    /// `[+ | -] number | string`, as text with the sign worked in, so that `-'-1'` is `1`.
    fn amount(&mut self) -> Result<String> {
        let is_negated = !self.eat("+") && self.eat("-");
        let text = if self.at_kind(TokenKind::String) {
            self.string()?.text
        } else {
            self.advance().of(self.sql).to_owned()
        };
        if !is_negated {
            return Ok(text);
        }
        Ok(match text.trim().strip_prefix('-') {
            Some(magnitude) => magnitude.to_owned(),
            None => format!("-{}", text.trim().trim_start_matches('+')),
        })
    }

    /// `'1 02:30' DAY TO MINUTE`, `1 DAY 2 HOURS` or `'1 day 2 hours'`.
    fn spark_interval(&mut self) -> Result<IntervalLiteral> {
        let mut terms = Vec::new();
        while let Some(distance) = self.end_of_amount(0)
            && let Some(unit) = IntervalUnit::named(self.text_ahead(distance))
        {
            let amount = self.amount()?;
            if terms.is_empty() && self.is_ahead(1, "TO") {
                return self.spark_interval_of_fields(&amount);
            }
            self.advance();
            terms.push(IntervalTerm { amount, unit });
        }
        if !terms.is_empty() {
            return sum_of(&terms);
        }
        if !self.at_kind(TokenKind::String) {
            self.amount()?;
            return Err(self.expected(A_UNIT));
        }
        let text = self.string()?.text;
        match terms_in_words(&text) {
            Some(terms) => sum_of(&terms),
            None => {
                Err(Class::InvalidTypedLiteral.error(format!("'{text}' is not a valid INTERVAL.")))
            }
        }
    }

    /// `field TO field`, after an `amount` such as `1 02:30`.
    fn spark_interval_of_fields(&mut self, amount: &str) -> Result<IntervalLiteral> {
        let fields = self
            .interval_type()
            .map_err(|error| malformed(&error.message))?;
        match fields.parse(amount) {
            Some(length) => Ok(IntervalLiteral { length, fields }),
            None => Err(malformed(&format!("'{amount}' is no {fields}."))),
        }
    }

    /// `'10' SECOND`, `'100' DAY(3)` or `'1 02:30' DAY TO MINUTE`.
    fn flink_interval(&mut self) -> Result<IntervalLiteral> {
        let checks_digits = !self.at_kind(TokenKind::Number);
        let amount = self.amount()?;
        let unit_name = self.text().to_uppercase();
        let IntervalQualifier {
            first_unit,
            leading_digits,
            fields,
        } = self.interval_qualifier()?;

        // A week is read as a day, and then multiplied by seven.
        let fields_per_unit = first_unit.size / first_unit.field.size();
        let mut length = fields
            .parse(&amount)
            .and_then(|length| length.checked_mul(fields_per_unit))
            .ok_or_else(|| malformed(HOW_TO_WRITE))?;
        let digits = (length / first_unit.size).unsigned_abs().to_string().len();
        if checks_digits && digits > leading_digits as usize {
            return Err(malformed(&format!(
                "Flink allows {leading_digits} digits here. For {digits}, write \
                 {unit_name}({digits})."
            )));
        }
        // Flink keeps no more than milliseconds.
        if !fields.counts_months() {
            length -= length % MICROS_PER_MILLISECOND;
        }
        Ok(IntervalLiteral {
            length,
            fields: fields.widest(),
        })
    }

    /// `unit [(digits)] [TO unit [(digits)]]`.
    fn interval_qualifier(&mut self) -> Result<IntervalQualifier> {
        let first_unit = self.flink_unit()?;
        let precisions = self.optional_list(Self::small_number)?;
        let leading_digits = precisions
            .first()
            .copied()
            .unwrap_or(DEFAULT_LEADING_DIGITS);
        let mut fields = IntervalType::of(first_unit.field);
        // In the `dataflow` notation, a TO can also lead to a side output or to the end of a range.
        if IntervalUnit::named(self.text_ahead(1)).is_some() && self.eat("TO") {
            let last_unit = self.flink_unit()?;
            fields = IntervalType::between(first_unit.field, last_unit.field).ok_or_else(|| {
                malformed("An interval goes from a larger unit to a smaller one.")
            })?;
            self.optional_list(Self::small_number)?;
        }
        Ok(IntervalQualifier {
            first_unit,
            leading_digits,
            fields,
        })
    }

    fn flink_unit(&mut self) -> Result<IntervalUnit> {
        let unit = if self.at_one_of("QUARTER QUARTERS") {
            IntervalUnit::QUARTER
        } else {
            IntervalUnit::named(self.text()).ok_or_else(|| self.expected(A_UNIT))?
        };
        if unit.size < unit.field.size() {
            let message = "Flink's smallest unit is the second, as in INTERVAL '0.005' SECOND.";
            return Err(malformed(message));
        }
        self.advance();
        Ok(unit)
    }

    /// The qualifier after Flink's `(end - start)`, whose operands are `times`. All that it does is
    /// choose between counting months and counting seconds.
    pub fn time_difference(&mut self, times: Vec<ParsedExpr>, start: Span) -> Result<ParsedExpr> {
        let counts_months = self.interval_qualifier()?.fields.counts_months();
        let function = if counts_months {
            "minus_in_months"
        } else {
            "minus_in_seconds"
        };
        self.node(call_of(function, start), times, start)
    }

    /// Flink's `INTERVAL n DAY` or `INTERVAL (n + 1) DAY`, which becomes one unit times the count.
    pub fn counted_interval(&mut self) -> Result<ParsedExpr> {
        let start = self.here();
        let has_count = self.is_ahead(1, "(")
            || matches!(self.ahead(1).kind, TokenKind::Word | TokenKind::QuotedName);
        if !has_count {
            // INTERVAL was probably meant as a name, and this fails by saying that it is reserved.
            self.name()?;
        }
        self.advance();
        let count = if self.at("(") {
            self.parenthesized(Self::expression)?
        } else {
            self.expression_above(Precedence::Sign)?
        };
        let unit = self.flink_unit()?;
        let data_type = DataType::Interval(IntervalType::of(unit.field).widest());
        let one_unit = self.implied_literal(Value::Int(unit.size), data_type)?;
        self.node(
            ExprKind::Arithmetic(Arithmetic::Multiply),
            vec![one_unit, count],
            start,
        )
    }
}

fn malformed(message: &str) -> Error {
    Class::InvalidIntervalFormat.error(message)
}

/// Reads the inside of a literal such as `INTERVAL '2 hours - 30 minutes'`.
fn terms_in_words(text: &str) -> Option<Vec<IntervalTerm>> {
    let mut words = text.split_whitespace().peekable();
    words.next_if(|word| word.eq_ignore_ascii_case("interval"));
    let mut terms = Vec::new();
    while words.peek().is_some() {
        let sign = words
            .next_if(|word| matches!(*word, "+" | "-"))
            .unwrap_or("");
        let amount = [sign, words.next()?].concat();
        let unit = IntervalUnit::named(words.next()?)?;
        terms.push(IntervalTerm { amount, unit });
    }
    let are_valid = terms.iter().all(|term| term.length().is_some());
    (are_valid && !terms.is_empty()).then_some(terms)
}

/// Adds up at least one term. The type reaches from the largest unit named to the smallest.
fn sum_of(terms: &[IntervalTerm]) -> Result<IntervalLiteral> {
    let mut total: i128 = 0;
    let mut fields = IntervalType::of(terms[0].unit.field);
    for term in terms {
        total = total.saturating_add(term.length().ok_or_else(|| malformed(HOW_TO_WRITE))?);
        fields = fields
            .union(IntervalType::of(term.unit.field))
            .ok_or_else(|| {
                malformed("An interval cannot mix years or months with days or less.")
            })?;
    }
    let Some(length) = fields.fit(total) else {
        let class = if fields.counts_months() {
            Class::InvalidIntervalFormat
        } else {
            Class::IntervalArithmeticOverflow
        };
        return Err(class.error("This interval is too long."));
    };
    Ok(IntervalLiteral { length, fields })
}
