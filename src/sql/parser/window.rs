//! The windows of window functions, in an OVER or in a WINDOW clause:
//!
//! ```text
//! (PARTITION BY k ORDER BY t ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)
//! ```

use super::cursor::Parser;
use crate::base::error::Result;
use crate::sql::ast::{Bound, Name, OverClause, WindowFrame};

impl Parser<'_> {
    /// `name | (window)`, after OVER.
    pub fn window_or_its_name(&mut self) -> Result<OverClause> {
        if self.at("(") {
            return self.parenthesized(Self::window);
        }
        Ok(OverClause {
            name: Some(self.name()?),
            ..OverClause::default()
        })
    }

    /// One `name AS (window)` of a WINDOW clause.
    pub fn named_window(&mut self) -> Result<(Name, OverClause)> {
        let name = self.name()?;
        self.expect("AS")?;
        Ok((name, self.parenthesized(Self::window)?))
    }

    /// `name`, or `[PARTITION BY ...] [ORDER BY ...] [frame]`.
    fn window(&mut self) -> Result<OverClause> {
        let name = if self.at_name() && self.is_ahead(1, ")") {
            Some(self.name()?)
        } else {
            None
        };
        let partition_by = self.optional_items("PARTITION BY", Self::expression)?;
        let order_by = self.optional_items("ORDER BY", Self::sort_key)?;
        let frame = if self.at_one_of("ROWS RANGE") {
            Some(self.frame()?)
        } else {
            None
        };
        Ok(OverClause {
            name,
            partition_by,
            order_by,
            frame,
        })
    }

    /// `ROWS | RANGE`, and then `BETWEEN start AND end`, or just a start for a frame that ends at
    /// the current row.
    fn frame(&mut self) -> Result<WindowFrame> {
        let by_rows = self.at("ROWS");
        self.advance();
        let has_end = self.eat("BETWEEN");
        let start = self.frame_bound("PRECEDING")?;
        let mut end = Bound::Current;
        if has_end {
            self.expect("AND")?;
            end = self.frame_bound("FOLLOWING")?;
        }
        Ok(WindowFrame {
            by_rows,
            start,
            end,
        })
    }

    /// `CURRENT ROW | n PRECEDING | n FOLLOWING | UNBOUNDED direction`. A frame's start can be
    /// unbounded in only one direction, and its end only in the other.
    fn frame_bound(&mut self, unbounded_direction: &str) -> Result<Bound> {
        if self.eat("CURRENT ROW") {
            return Ok(Bound::Current);
        }
        if self.eat("UNBOUNDED") {
            self.expect(unbounded_direction)?;
            return Ok(Bound::Unbounded);
        }
        let distance = self.expression()?;
        let follows = self.eat("FOLLOWING");
        if !follows {
            self.expect("PRECEDING")?;
        }
        Ok(Bound::Offset { distance, follows })
    }
}
