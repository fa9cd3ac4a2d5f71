//! Calls of functions, with the clauses that aggregates and window functions can have.
//!
//! The standard gives some functions a grammar of their own, with keywords between the arguments.
//! The parser turns each into an ordinary call, so that later stages know only one form:
//!
//! ```text
//! EXTRACT(YEAR FROM d)          extract('YEAR', d)
//! POSITION(a IN b)              locate(a, b)
//! TRIM(LEADING 'x' FROM s)      ltrim('x', s)
//! ```

use super::cursor::Parser;
use super::expression::Precedence;
use crate::base::error::{Class, Result};
use crate::data::{DataType, Value};
use crate::sql::ast::{ExprKind, FunctionCall, Name, ParsedExpr};

const TIME_UNITS: &str = "YEAR QUARTER MONTH WEEK DAY HOUR MINUTE SECOND MILLISECOND MICROSECOND";

impl Parser<'_> {
    /// `name([DISTINCT | ALL] arguments) [WITHIN GROUP (...)] [FILTER (...)] [IGNORE NULLS] [OVER
    /// ...]`.
    pub fn call(&mut self) -> Result<ParsedExpr> {
        if self.is_spark() {
            self.refuse(&["JSON_VALUE"])?;
        } else {
            self.refuse(&["JSON_OBJECTAGG", "JSON_ARRAYAGG"])?;
        }
        let mut name = self.word()?;
        let start = name.span;
        self.expect("(")?;
        let distinct = self.eat("DISTINCT");
        // In `f(all)`, the word is a column.
        if !distinct && !self.at("ALL )") {
            self.eat("ALL");
        }
        let args = if !distinct && name.text.eq_ignore_ascii_case("count") && self.at("* )") {
            // `count(*)` counts rows, as the count of any constant does.
            self.advance();
            vec![self.implied_literal(Value::Int(1), DataType::Int)?]
        } else {
            self.arguments(&mut name)?
        };
        let mut ignores_nulls = self.eat("IGNORE NULLS");
        if self.at_one_of("TO ORDER FROM") {
            return Err(self.unsupported(&format!("this form of {}", name.text)));
        }
        self.expect(")")?;

        let mut within_group = Vec::new();
        if self.eat("WITHIN GROUP ( ORDER BY") {
            within_group = self.comma_separated(Self::sort_key)?;
            self.expect(")")?;
        }
        let mut filter = None;
        if self.at("FILTER (") {
            filter = Some(self.expression_after("FILTER ( WHERE")?);
            self.expect(")")?;
        }
        if !self.eat("RESPECT NULLS") && self.eat("IGNORE NULLS") {
            ignores_nulls = true;
        }
        let over = self.optional("OVER", Self::window_or_its_name)?;
        let call = FunctionCall {
            name,
            distinct,
            filter,
            ignores_nulls,
            within_group,
            over,
        };
        self.node(ExprKind::Call(Box::new(call)), args, start)
    }

    /// The arguments of `function`. Keywords among them can choose another function, whose name is
    /// then put in its place.
    fn arguments(&mut self, function: &mut Name) -> Result<Vec<ParsedExpr>> {
        let name = function.text.to_lowercase();
        if self.is_flink()
            && let Some(args) = self.json_arguments(&name)?
        {
            return Ok(args);
        }
        if self.at(")") {
            return Ok(Vec::new());
        }
        if name == "trim" {
            return self.trim_arguments(function);
        }

        let mut args = vec![self.first_argument(&name, function)?];
        let (keywords, standard_name): (&[&str], &str) = match name.as_str() {
            "extract" => (&["FROM"], "extract"),
            "overlay" => (&["PLACING", "FROM", "FOR"], "overlay"),
            "position" => (&["IN", "FROM"], "locate"),
            "substr" | "substring" => (&["FROM", "FOR"], "substring"),
            _ => (&[], ""),
        };
        for keyword in keywords {
            if !self.eat(keyword) {
                break;
            }
            args.push(self.expression()?);
            // Spark names the column after the function that the keywords stand for.
            function.text = standard_name.to_owned();
        }
        // Flink rounds a time by `FLOOR(time TO unit)`.
        if matches!(name.as_str(), "floor" | "ceil" | "ceiling")
            && self.is_flink()
            && self.eat("TO")
        {
            function.text = if name == "floor" {
                "floor_to"
            } else {
                "ceil_to"
            }
            .to_owned();
            args.insert(0, self.word_as_string()?);
        }
        while self.eat(",") {
            args.push(self.expression_or_star()?);
        }
        Ok(args)
    }

    /// The first argument of `function`, whose `name` is given in lower case. For some it is a unit
    /// of time and no expression.
    fn first_argument(&mut self, name: &str, function: &mut Name) -> Result<ParsedExpr> {
        match name {
            "count"
                if self.is_spark()
                    && self.at_star()
                    && self.is_ahead(1, ".")
                    && self.is_ahead(3, ")") =>
            {
                let message =
                    "Spark does not take `count(table.*)`. Write `count(*)`, or list the columns.";
                Err(Class::InvalidUsageOfStarWithTableIdentifierInCount.at(self.here(), message))
            }
            "extract" if self.is_ahead(1, "FROM") => self.word_as_string(),
            "timestampadd" | "timestampdiff" => self.word_as_string(),
            "dateadd" | "date_add" if self.at_unit_and_two_more() => {
                function.text = "timestampadd".to_owned();
                self.word_as_string()
            }
            "datediff" | "date_diff" if self.at_unit_and_two_more() => {
                function.text = "timestampdiff".to_owned();
                self.word_as_string()
            }
            // The IN that follows is no predicate.
            "position" => self.expression_above(Precedence::Predicate),
            _ => self.expression_or_star(),
        }
    }

    /// Spark lets a star stand for columns among the arguments of any function.
    fn expression_or_star(&mut self) -> Result<ParsedExpr> {
        if !(self.is_spark() && self.at_star()) {
            return self.expression();
        }
        let start = self.here();
        let (table, except) = self.star()?;
        self.node(ExprKind::Star { table, except }, Vec::new(), start)
    }

    /// Tells Spark's `datediff(DAY, a, b)` from `datediff(day, b)`, where `day` is a column, by
    /// whether there is a third argument.
    fn at_unit_and_two_more(&self) -> bool {
        if !(self.is_spark() && self.at_one_of(TIME_UNITS) && self.is_ahead(1, ",")) {
            return false;
        }
        let end_of_second = self.find_unnested(2, &[",", ")"]);
        end_of_second.is_some_and(|distance| self.is_ahead(distance, ","))
    }

    /// A unit or a field of a time, which functions take as a string.
    fn word_as_string(&mut self) -> Result<ParsedExpr> {
        let word = self.string_or(Self::word)?;
        self.implied_string(&word.text)
    }

    /// `[BOTH | LEADING | TRAILING] [characters] FROM string`, or plain arguments.
    fn trim_arguments(&mut self, function: &mut Name) -> Result<Vec<ParsedExpr>> {
        // In `trim(both)`, the word is a column.
        let trimmer = if self.is_ahead(1, ")") {
            None
        } else {
            self.eat_choice(&[
                ("BOTH", "trim"),
                ("LEADING", "ltrim"),
                ("TRAILING", "rtrim"),
            ])
        };
        let mut args = if self.at("FROM") {
            Vec::new()
        } else {
            self.comma_separated(Self::expression)?
        };
        let has_keywords = trimmer.is_some() || self.at("FROM");
        if !has_keywords && (self.is_spark() || args.len() == 1) {
            return Ok(args);
        }
        args.push(self.expression_after("FROM")?);
        function.text = trimmer.unwrap_or("trim").to_owned();
        // Flink's `ltrim` and `rtrim` take the characters last.
        if function.text != "trim" && self.is_flink() {
            args.reverse();
        }
        Ok(args)
    }
}
