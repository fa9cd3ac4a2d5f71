//! The inside of Flink's MATCH_RECOGNIZE, which finds runs of rows that fit a pattern:
//!
//! ```text
//! PARTITION BY symbol ORDER BY ts
//! MEASURES A.price AS top, LAST(B.price) AS bottom
//! AFTER MATCH SKIP PAST LAST ROW
//! PATTERN (A B+ C) WITHIN INTERVAL '1' HOUR
//! DEFINE B AS B.price < A.price, C AS C.price >= A.price
//! ```
//!
//! The standard's patterns are full regular expressions. Flink's are only sequences of variables,
//! each with a quantifier, and what Flink lacks is rejected here as it would be there.

use super::cursor::Parser;
use crate::base::error::{Class, Result};
use crate::sql::ast::{MatchRecognizeClause, Name, Quantifier, Skip};

impl Parser<'_> {
    pub fn match_recognize(&mut self) -> Result<MatchRecognizeClause> {
        let partition_by = self.optional_items("PARTITION BY", Self::expression)?;
        self.expect("ORDER BY")?;
        let order_by = self.comma_separated(Self::sort_key)?;
        let measures = self.optional_items("MEASURES", |parser| {
            let value = parser.expression()?;
            parser.expect("AS")?;
            Ok((value, parser.name()?))
        })?;
        self.reject(&["ALL ROWS"], "Flink gives only ONE ROW PER MATCH.")?;
        self.eat("ONE ROW PER MATCH");
        let skip = self
            .optional("AFTER MATCH SKIP", Self::skip)?
            .unwrap_or(Skip::ToNextRow);

        self.expect("PATTERN (")?;
        let mut pattern = vec![self.pattern_term()?];
        while !self.eat(")") {
            pattern.push(self.pattern_term()?);
        }
        let within = self.optional_expression("WITHIN")?;
        self.reject(&["SUBSET"], "Flink's patterns have no SUBSET.")?;
        self.expect("DEFINE")?;
        let definitions = self.comma_separated(|parser| {
            let variable = parser.name()?;
            Ok((variable, parser.expression_after("AS")?))
        })?;
        Ok(MatchRecognizeClause {
            partition_by,
            order_by,
            measures,
            skip,
            pattern,
            within,
            definitions,
        })
    }

    /// Where to resume, after AFTER MATCH SKIP.
    fn skip(&mut self) -> Result<Skip<Name>> {
        if self.eat("PAST LAST ROW") {
            Ok(Skip::PastLastRow)
        } else if self.eat("TO NEXT ROW") {
            Ok(Skip::ToNextRow)
        } else if self.eat("TO FIRST") {
            Ok(Skip::ToFirst(self.name()?))
        } else if self.eat_any(&["TO LAST", "TO"]) {
            Ok(Skip::ToLast(self.name()?))
        } else {
            Err(self.expected("PAST LAST ROW, TO NEXT ROW, TO FIRST or TO LAST"))
        }
    }

    /// `variable [* | + | ? | {n,m}] [?]`.
    fn pattern_term(&mut self) -> Result<(Name, Quantifier)> {
        self.reject(
            &["(", "|", "^", "$", "{", "PERMUTE"],
            "Flink's patterns are plain sequences: no groups, alternatives or anchors.",
        )?;
        let variable = self.name()?;
        let symbols = [
            ("*", between(0, None)),
            ("+", between(1, None)),
            ("?", between(0, Some(1))),
        ];
        let mut quantifier = match self.eat_choice(&symbols) {
            Some(quantifier) => quantifier,
            None if self.eat("{") => self.repetitions()?,
            None => between(1, Some(1)),
        };
        quantifier.is_reluctant = self.eat("?");
        Ok((variable, quantifier))
    }

    /// The rest of `{n}`, `{n,}`, `{,m}` or `{n,m}`, after the brace.
    fn repetitions(&mut self) -> Result<Quantifier> {
        let start = self.here();
        let least = self.small_number().ok();
        let most = if self.eat(",") {
            self.small_number().ok()
        } else {
            least
        };
        self.expect("}")?;
        let is_satisfiable = match most {
            Some(most) => most >= 1 && most >= least.unwrap_or(0),
            None => least.is_some(),
        };
        if !is_satisfiable {
            let message = "No number of rows fits this quantifier.";
            return Err(Class::WeirInvalidQuery.at(self.since(start), message));
        }
        Ok(between(least.unwrap_or(0), most))
    }
}

fn between(least: u32, most: Option<u32>) -> Quantifier {
    Quantifier {
        least,
        most,
        is_reluctant: false,
    }
}
