//! Spark's PIVOT and UNPIVOT, which follow the table that they reshape. PIVOT turns the values of a
//! column into columns, and UNPIVOT turns them back:
//!
//! ```text
//! sales PIVOT (sum(amount) FOR quarter IN (1 AS q1, 2 AS q2))
//! totals UNPIVOT (amount FOR quarter IN (q1, q2))
//! ```

use super::cursor::Parser;
use crate::base::error::Result;
use crate::base::lexer::TokenKind;
use crate::sql::ast::{Name, Pivot, TableKind, TableReference, Unpivot};

impl Parser<'_> {
    /// `table`, inside any PIVOTs and UNPIVOTs that follow it.
    pub fn pivots(&mut self, mut table: TableReference) -> Result<TableReference> {
        while self.is_spark() && self.at_one_of("PIVOT UNPIVOT") {
            self.deepen()?;
            let start = table.span;
            let kind = if self.at("PIVOT") {
                TableKind::Pivot(Box::new(table), self.pivot()?)
            } else {
                TableKind::Unpivot(Box::new(table), self.unpivot()?)
            };
            table = self.table_since(start, kind);
            table.alias = self.alias()?;
        }
        Ok(table)
    }

    /// `PIVOT (aggregate [alias], ... FOR keys IN (values [alias], ...))`.
    fn pivot(&mut self) -> Result<Pivot> {
        self.expect("PIVOT")?;
        self.expect("(")?;
        let aggregates = self.comma_separated(|parser| {
            let aggregate = parser.expression()?;
            Ok((aggregate, parser.column_alias()?))
        })?;
        self.expect("FOR")?;
        let keys = self.one_or_list(Self::name)?;
        self.expect("IN")?;
        let cases = self.list(|parser| {
            let values = parser.one_or_list(Self::expression)?;
            Ok((values, parser.column_alias()?))
        })?;
        self.expect(")")?;
        Ok(Pivot {
            aggregates,
            keys,
            cases,
        })
    }

    /// `UNPIVOT [INCLUDE NULLS | EXCLUDE NULLS] (values FOR label IN (columns [alias], ...))`.
    fn unpivot(&mut self) -> Result<Unpivot> {
        self.expect("UNPIVOT")?;
        let keeps_nulls = self
            .eat_choice(&[("INCLUDE NULLS", true), ("EXCLUDE NULLS", false)])
            .unwrap_or(false);
        self.expect("(")?;
        let values = self.one_or_list(Self::name)?;
        self.expect("FOR")?;
        let label = self.name()?;
        self.expect("IN")?;
        let sources = self.list(|parser| {
            let columns = parser.one_or_list(Self::name)?;
            Ok((columns, parser.unpivot_alias()?))
        })?;
        self.expect(")")?;
        Ok(Unpivot {
            keeps_nulls,
            values,
            label,
            sources,
        })
    }

    /// This alias becomes a value in the label's column, so it may also be written as a string.
    fn unpivot_alias(&mut self) -> Result<Option<Name>> {
        let after_as = usize::from(self.at("AS"));
        if self.ahead(after_as).kind != TokenKind::String {
            return self.column_alias();
        }
        self.eat("AS");
        self.string().map(Some)
    }
}
