//! The inside of MATCH_RECOGNIZE.

use super::Parser;
use crate::base::error::{Class, Result};
use crate::sql::ast::{MatchRecognizeClause, Name, Quantifier, Skip};

impl Parser<'_> {
    pub(super) fn recognize(&mut self) -> Result<MatchRecognizeClause> {
        let partition_by = if self.eat("PARTITION BY") {
            self.comma_separated(Self::expression)?
        } else {
            Vec::new()
        };
        self.expect("ORDER BY")?;
        let order_by = self.comma_separated(Self::sort_key)?;
        let measure = |parser: &mut Self| {
            let value = parser.expression()?;
            parser.expect("AS")?;
            Ok((value, parser.any_name()?))
        };
        let measures = if self.eat("MEASURES") {
            self.comma_separated(measure)?
        } else {
            Vec::new()
        };
        self.not_in_flink("ALL ROWS", "Flink gives only ONE ROW PER MATCH.")?;
        self.eat("ONE ROW PER MATCH");
        let skip = if self.eat("AFTER MATCH SKIP") {
            self.skip()?
        } else {
            Skip::ToNextRow
        };

        self.expect("PATTERN (")?;
        let mut pattern = vec![self.term()?];
        while !self.eat(")") {
            pattern.push(self.term()?);
        }
        let within = self.eat("WITHIN").then(|| self.expression()).transpose()?;
        self.not_in_flink("SUBSET", "Flink's patterns have no SUBSET.")?;
        self.expect("DEFINE")?;
        let definitions = self.comma_separated(|parser| {
            let variable = parser.any_name()?;
            parser.expect("AS")?;
            Ok((variable, parser.expression()?))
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

    fn not_in_flink(&self, opening: &str, reason: &str) -> Result<()> {
        if self.at(opening) {
            Err(Class::WeirInvalidQuery.at(self.peek().span, reason))
        } else {
            Ok(())
        }
    }

    fn skip(&mut self) -> Result<Skip<Name>> {
        Ok(if self.eat("PAST LAST ROW") {
            Skip::PastLastRow
        } else if self.eat("TO NEXT ROW") {
            Skip::ToNextRow
        } else if self.eat("TO FIRST") {
            Skip::ToFirst(self.any_name()?)
        } else if self.eat("TO LAST") || self.eat("TO") {
            Skip::ToLast(self.any_name()?)
        } else {
            return Err(self.expected("PAST LAST ROW, TO NEXT ROW, TO FIRST or TO LAST"));
        })
    }

    fn term(&mut self) -> Result<(Name, Quantifier)> {
        for opening in ["(", "|", "^", "$", "{", "PERMUTE"] {
            self.not_in_flink(
                opening,
                "Flink's patterns are plain sequences: no groups, alternatives or anchors.",
            )?;
        }
        let variable = self.any_name()?;
        let symbols = [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))];
        let (least, most) = match symbols.into_iter().find(|(symbol, _)| self.eat(symbol)) {
            Some((_, range)) => range,
            None if self.eat("{") => self.repetitions()?,
            None => (1, Some(1)),
        };
        Ok((
            variable,
            Quantifier {
                least,
                most,
                is_reluctant: self.eat("?"),
            },
        ))
    }

    /// The rest of `{n}`, `{n,}`, `{,m}` or `{n,m}`.
    fn repetitions(&mut self) -> Result<(u32, Option<u32>)> {
        let number = |parser: &mut Self| {
            parser
                .text()
                .parse::<u32>()
                .ok()
                .inspect(|_| parser.position += 1)
        };
        let (start, least) = (self.peek().span, number(self));
        let most = if self.eat(",") { number(self) } else { least };
        self.expect("}")?;
        if least.or(most).is_none() || most.is_some_and(|most| most < least.unwrap_or(0).max(1)) {
            return Err(Class::WeirInvalidQuery
                .at(self.since(start), "No number of rows fits this quantifier."));
        }
        Ok((least.unwrap_or(0), most))
    }
}
