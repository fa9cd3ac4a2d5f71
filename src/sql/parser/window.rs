//! The window of an OVER clause.

use super::Parser;
use crate::base::error::Result;
use crate::sql::ast::{Bound, Name, OverClause, WindowFrame};

impl Parser<'_> {
    /// `OVER w` or `OVER (...)`, if one comes next.
    pub(super) fn over(&mut self) -> Result<Option<OverClause>> {
        if !self.eat("OVER") {
            return Ok(None);
        }
        Ok(Some(if self.at("(") {
            self.window()?
        } else {
            OverClause {
                name: Some(self.any_name()?),
                ..OverClause::default()
            }
        }))
    }

    /// One `name AS (...)` of a WINDOW clause.
    pub(super) fn named_window(&mut self) -> Result<(Name, OverClause)> {
        let name = self.any_name()?;
        self.expect("AS")?;
        Ok((name, self.window()?))
    }

    fn window(&mut self) -> Result<OverClause> {
        self.parenthesised(|parser| {
            let name = (parser.at_name() && parser.is(1, ")"))
                .then(|| parser.any_name())
                .transpose()?;
            let partition_by = if parser.eat("PARTITION BY") {
                parser.comma_separated(Self::expression)?
            } else {
                Vec::new()
            };
            let order_by = if parser.eat("ORDER BY") {
                parser.comma_separated(Self::sort_key)?
            } else {
                Vec::new()
            };
            let by_rows = parser.eat("ROWS");
            let frame = (by_rows || parser.eat("RANGE"))
                .then(|| parser.frame(by_rows))
                .transpose()?;
            Ok(OverClause {
                name,
                partition_by,
                order_by,
                frame,
            })
        })
    }

    fn frame(&mut self, by_rows: bool) -> Result<WindowFrame> {
        if !self.eat("BETWEEN") {
            return Ok(WindowFrame {
                by_rows,
                start: self.bound("PRECEDING")?,
                end: Bound::Current,
            });
        }
        let start = self.bound("PRECEDING")?;
        self.expect("AND")?;
        Ok(WindowFrame {
            by_rows,
            start,
            end: self.bound("FOLLOWING")?,
        })
    }

    fn bound(&mut self, open_towards: &str) -> Result<Bound> {
        if self.eat("CURRENT ROW") {
            return Ok(Bound::Current);
        }
        if self.eat("UNBOUNDED") {
            return self.expect(open_towards).map(|()| Bound::Unbounded);
        }
        let distance = self.expression()?;
        let follows = self.eat("FOLLOWING");
        if !follows {
            self.expect("PRECEDING")?;
        }
        Ok(Bound::Offset { distance, follows })
    }
}
