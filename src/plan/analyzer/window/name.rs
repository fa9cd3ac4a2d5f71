//! The name that Spark gives a window function's column when it has no alias.
//!
//! Spark prints the call after analysis, so every default is spelled out.
//! `lag(x) OVER (ORDER BY t)` is called `lag(x, 1, NULL) OVER (ORDER BY t ASC NULLS FIRST ROWS
//! BETWEEN -1 FOLLOWING AND -1 FOLLOWING)`.

use super::function::is_rank;
use crate::base::error::Result;
use crate::data::Dialect;
use crate::expr::{Expr, Naming};
use crate::plan::analyzer::Analyzer;
use crate::plan::outline::sort_keys;
use crate::plan::{SortKey, WindowFunction};
use crate::sql::ast::{Bound, WindowFrame};

/// The text before OVER. `name` is the function's name as written, in lowercase.
pub(super) fn call_text(
    dialect: Dialect,
    name: &str,
    function: &WindowFunction,
    arguments: &[Expr],
) -> String {
    let naming = Naming::for_names(dialect);
    match function {
        _ if is_rank(function) => format!("{}()", name.to_uppercase()),
        WindowFunction::Shift {
            value,
            rows,
            default,
            ..
        } => {
            // `lag(x, 1)` and `lead(x, -1)` are the same function, and only the name tells which
            // distance was written.
            let distance = if name == "lag" { -rows } else { *rows };
            format!(
                "{name}({}, {distance}, {})",
                naming.expr(value),
                naming.expr(default)
            )
        }
        // `first` and `last` do not show their second argument.
        WindowFunction::Nth { value, .. } if name != "nth_value" => {
            format!("{name}({})", naming.expr(value))
        }
        _ => format!("{name}({})", naming.exprs(arguments)),
    }
}

impl<'a> Analyzer<'a> {
    /// The text inside the parentheses after OVER.
    pub(super) fn over_text(
        &mut self,
        function: &WindowFunction,
        partition: &[Expr],
        order: &[SortKey],
        frame: Option<&'a WindowFrame>,
    ) -> Result<String> {
        let naming = Naming::for_names(self.dialect);
        let mut clauses = Vec::new();
        if !partition.is_empty() {
            clauses.push(format!("PARTITION BY {}", naming.exprs(partition)));
        }
        if !order.is_empty() {
            clauses.push(format!("ORDER BY {}", sort_keys(order, naming)));
        }
        clauses.push(match frame {
            Some(frame) => self.frame_text(frame)?,
            None => default_frame_text(function, order),
        });
        Ok(clauses.join(" "))
    }

    fn frame_text(&mut self, frame: &'a WindowFrame) -> Result<String> {
        let unit = if frame.by_rows { "ROWS" } else { "RANGE" };
        let start = self.bound_text(&frame.start, "UNBOUNDED PRECEDING")?;
        let end = self.bound_text(&frame.end, "UNBOUNDED FOLLOWING")?;
        Ok(format!("{unit} BETWEEN {start} AND {end}"))
    }

    fn bound_text(&mut self, bound: &'a Bound, if_unbounded: &str) -> Result<String> {
        match bound {
            Bound::Unbounded => Ok(if_unbounded.into()),
            Bound::Current => Ok("CURRENT ROW".into()),
            Bound::Offset { distance, follows } => {
                let (value, data_type) = self.evaluate_constant(distance, "a frame")?;
                let distance =
                    Naming::for_names(self.dialect).expr(&Expr::literal(value, data_type));
                let direction = if *follows { "FOLLOWING" } else { "PRECEDING" };
                Ok(format!("{distance} {direction}"))
            }
        }
    }
}

/// The frame that Spark's `ResolveWindowFrame` fills in.
fn default_frame_text(function: &WindowFunction, order: &[SortKey]) -> String {
    match function {
        WindowFunction::Shift { rows, .. } => {
            format!("ROWS BETWEEN {rows} FOLLOWING AND {rows} FOLLOWING")
        }
        _ if order.is_empty() => "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING".into(),
        WindowFunction::Aggregate(_) | WindowFunction::Nth { .. } | WindowFunction::CumeDist => {
            "RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW".into()
        }
        _ => "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW".into(),
    }
}
