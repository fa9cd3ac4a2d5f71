//! PIVOT and UNPIVOT, which follow the table that they reshape.

use super::Parser;
use crate::base::error::Result;
use crate::base::settings::Engine;
use crate::sql::ast::{Name, Pivot, TableKind, TableReference, Unpivot};
use crate::sql::lexer::TokenKind;

impl Parser<'_> {
    pub(super) fn pivots(&mut self, mut table: TableReference) -> Result<TableReference> {
        while self.engine == Engine::Spark && (self.at("PIVOT") || self.at("UNPIVOT")) {
            self.deepen()?;
            let start = table.span;
            let kind = if self.eat("PIVOT") {
                TableKind::Pivot(Box::new(table), self.parenthesised(Self::pivot)?)
            } else {
                self.advance();
                let keeps_nulls = !self.eat("EXCLUDE NULLS") && self.eat("INCLUDE NULLS");
                TableKind::Unpivot(
                    Box::new(table),
                    self.parenthesised(|parser| parser.unpivot(keeps_nulls))?,
                )
            };
            table = TableReference {
                kind,
                span: self.since(start),
                alias: self.alias()?,
            };
        }
        Ok(table)
    }

    fn pivot(&mut self) -> Result<Pivot> {
        let aggregates =
            self.comma_separated(|parser| Ok((parser.expression()?, parser.column_alias()?)))?;
        self.expect("FOR")?;
        let keys = self.one_or_several(Self::any_name)?;
        self.expect("IN")?;
        let cases = self.list(|parser| {
            Ok((
                parser.one_or_several(Self::expression)?,
                parser.column_alias()?,
            ))
        })?;
        Ok(Pivot {
            aggregates,
            keys,
            cases,
        })
    }

    fn unpivot(&mut self, keeps_nulls: bool) -> Result<Unpivot> {
        let values = self.one_or_several(Self::any_name)?;
        self.expect("FOR")?;
        let label = self.any_name()?;
        self.expect("IN")?;
        let sources =
            self.list(|parser| Ok((parser.one_or_several(Self::any_name)?, parser.label()?)))?;
        Ok(Unpivot {
            keeps_nulls,
            values,
            label,
            sources,
        })
    }

    fn label(&mut self) -> Result<Option<Name>> {
        let is_quoted = self.ahead(usize::from(self.at("AS"))).kind == TokenKind::String;
        if is_quoted {
            self.eat("AS");
            return self.string().map(Some);
        }
        self.column_alias()
    }

    fn one_or_several<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.at("(") {
            self.list(item)
        } else {
            Ok(vec![item(self)?])
        }
    }
}
