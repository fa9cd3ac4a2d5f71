//! Calls, and the functions whose arguments are set apart by keywords, such as
//! `EXTRACT(YEAR FROM d)`.

use super::expression::{Binding, call_of};
use super::{Parser, listed};
use crate::base::error::{Class, Result};
use crate::base::settings::Engine;
use crate::data::{DataType, Value};
use crate::sql::ast::{ExprKind, FunctionCall, ParsedExpr};
use crate::sql::lexer::TokenKind;

const UNITS: &str = "YEAR QUARTER MONTH WEEK DAY HOUR MINUTE SECOND MILLISECOND MICROSECOND";

impl Parser<'_> {
    pub(super) fn call(&mut self) -> Result<ParsedExpr> {
        self.refuse(if self.engine == Engine::Spark {
            &["JSON_VALUE"]
        } else {
            &["JSON_OBJECTAGG", "JSON_ARRAYAGG"]
        })?;
        let mut name = self.any_word()?;
        let start = name.span;
        self.expect("(")?;
        let distinct = self.eat("DISTINCT");
        let _ = distinct || (self.at("ALL") && !self.is(1, ")") && self.eat("ALL"));
        let args = if self.engine == Engine::Flink
            && let Some(args) = self.json_arguments(&name.text)?
        {
            args
        } else if self.at(")") {
            Vec::new()
        } else {
            self.arguments(&mut name.text, distinct)?
        };
        let mut ignores_nulls = self.eat("IGNORE NULLS");
        if self.peek().kind == TokenKind::Word
            && ["TO", "ORDER", "FROM"].iter().any(|word| self.at(word))
        {
            return Err(self.unsupported(&format!("this form of {}", name.text)));
        }
        self.expect(")")?;
        let mut within_group = Vec::new();
        if self.eat("WITHIN GROUP ( ORDER BY") {
            within_group = self.comma_separated(Self::sort_key)?;
            self.expect(")")?;
        }
        let filter = self
            .at("FILTER (")
            .then(|| self.aggregate_filter())
            .transpose()?;
        ignores_nulls |= !self.eat("RESPECT NULLS") && self.eat("IGNORE NULLS");
        let over = self.over()?;
        self.node(
            ExprKind::Call(Box::new(FunctionCall {
                name,
                distinct,
                filter,
                ignores_nulls,
                within_group,
                over,
            })),
            args,
            start,
        )
    }

    /// Keywords among the arguments may choose another function, which is then put in `function`.
    fn arguments(&mut self, function: &mut String, distinct: bool) -> Result<Vec<ParsedExpr>> {
        let start = self.peek().span;
        let name = function.to_lowercase();
        let mut args = match name.as_str() {
            "count" if !distinct && self.at("* )") => {
                self.advance();
                return Ok(vec![self.node(
                    ExprKind::Literal(Value::Int(1), DataType::Int),
                    Vec::new(),
                    start,
                )?]);
            }
            "count"
                if self.engine == Engine::Spark
                    && self.at_star()
                    && self.is(1, ".")
                    && self.is(3, ")") =>
            {
                let message =
                    "Spark does not take `count(table.*)`. Write `count(*)`, or list the columns.";
                return Err(Class::InvalidUsageOfStarWithTableIdentifierInCount.at(start, message));
            }
            "trim" => return self.trim_arguments(function),
            "extract" if self.is(1, "FROM") => vec![self.word_as_string()?],
            "timestampadd" | "timestampdiff" => vec![self.word_as_string()?],
            "dateadd" | "date_add" | "datediff" | "date_diff" if self.at_unit_of_three() => {
                *function = if name.ends_with("add") {
                    "timestampadd"
                } else {
                    "timestampdiff"
                }
                .into();
                vec![self.word_as_string()?]
            }
            // The IN that follows is no predicate.
            "position" => vec![self.tighter_than(Binding::Predicate)?],
            _ => vec![self.expression_or_star()?],
        };
        let keywords: &[&str] = match name.as_str() {
            "extract" => &["FROM"],
            "overlay" => &["PLACING", "FROM", "FOR"],
            "position" => &["IN", "FROM"],
            "substr" | "substring" => &["FROM", "FOR"],
            _ => &[],
        };
        for keyword in keywords {
            if !self.eat(keyword) {
                break;
            }
            args.push(self.expression()?);
            // Spark names a column after the function that the keywords stand for.
            *function = match name.as_str() {
                "position" => "locate",
                "substr" => "substring",
                same => same,
            }
            .into();
        }
        if listed("floor ceil ceiling", &name) && self.engine == Engine::Flink && self.eat("TO") {
            *function = if name == "floor" {
                "floor_to"
            } else {
                "ceil_to"
            }
            .into();
            args.insert(0, self.word_as_string()?);
        }
        while self.eat(",") {
            args.push(self.expression_or_star()?);
        }
        Ok(args)
    }

    fn expression_or_star(&mut self) -> Result<ParsedExpr> {
        if self.engine != Engine::Spark || !self.at_star() {
            return self.expression();
        }
        let start = self.peek().span;
        let (table, except) = self.star()?;
        self.node(ExprKind::Star { table, except }, Vec::new(), start)
    }

    /// Tells Spark's `datediff(DAY, a, b)` from `datediff(day, b)`, where `day` is a column.
    fn at_unit_of_three(&self) -> bool {
        if self.engine != Engine::Spark || !listed(UNITS, self.text()) || !self.is(1, ",") {
            return false;
        }
        let mut depth = 0;
        for token in &self.tokens[self.position + 2..] {
            match token.span.of(self.sql) {
                "," if depth == 0 => return true,
                ")" if depth == 0 => break,
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
        }
        false
    }

    /// A unit or a field, which functions take as a string.
    fn word_as_string(&mut self) -> Result<ParsedExpr> {
        let word = if self.peek().kind == TokenKind::String {
            self.string()?
        } else {
            self.any_word()?
        };
        self.node(
            ExprKind::Literal(Value::Text(word.text.into()), DataType::String),
            Vec::new(),
            word.span,
        )
    }

    /// `[BOTH | LEADING | TRAILING] [characters] FROM string`, or plain arguments.
    fn trim_arguments(&mut self, function: &mut String) -> Result<Vec<ParsedExpr>> {
        let sides = [
            ("BOTH", "trim"),
            ("LEADING", "ltrim"),
            ("TRAILING", "rtrim"),
        ];
        let side = sides
            .into_iter()
            .find(|(word, _)| !self.is(1, ")") && self.eat(word));
        let mut args = if self.at("FROM") {
            Vec::new()
        } else {
            self.comma_separated(Self::expression)?
        };
        if side.is_none() && !self.at("FROM") && (self.engine == Engine::Spark || args.len() == 1) {
            return Ok(args);
        }
        self.expect("FROM")?;
        args.push(self.expression()?);
        *function = side.map_or("trim", |(_, function)| function).into();
        // Flink's `ltrim` and `rtrim` take the characters last.
        if function != "trim" && self.engine == Engine::Flink {
            args.reverse();
        }
        Ok(args)
    }

    fn aggregate_filter(&mut self) -> Result<ParsedExpr> {
        self.expect("FILTER ( WHERE")?;
        let condition = self.expression()?;
        self.expect(")")?;
        Ok(condition)
    }

    /// What follows `left LIKE`, `left ILIKE` or `left SIMILAR`, with any NOT before the operator
    /// applied.
    pub(super) fn like(&mut self, left: ParsedExpr, negated: bool) -> Result<ParsedExpr> {
        let (start, ignores_case) = (left.span, self.at("ILIKE"));
        let (operator, is_similar) = (self.peek().span, self.eat("SIMILAR"));
        self.expect(if is_similar { "TO" } else { self.text() })?;
        let mut args = vec![left];
        let function = if !is_similar
            && ["ALL (", "ANY (", "SOME ("]
                .iter()
                .any(|words| self.at(words))
        {
            // To be unlike any pattern is not to be like all of them.
            let all = self.at("ALL") != negated;
            self.advance();
            args.extend(self.list(Self::expression)?);
            if ignores_case {
                let lowered =
                    |arg: ParsedExpr| self.node(call_of("lower", operator), vec![arg], start);
                args = args.into_iter().map(lowered).collect::<Result<_>>()?;
            }
            if all { "likeall" } else { "likeany" }
        } else {
            args.push(self.tighter_than(Binding::Predicate)?);
            if self.eat("ESCAPE") {
                args.push(self.tighter_than(Binding::Predicate)?);
            }
            if is_similar {
                "similar"
            } else if ignores_case {
                "ilike"
            } else {
                "like"
            }
        };
        self.negated_if(
            negated,
            self.node(call_of(function, operator), args, start)?,
        )
    }
}
