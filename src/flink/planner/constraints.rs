//! Holds a job's rows to what its sink declares: NOT NULL, and the lengths of text. This is Flink's
//! `ConstraintEnforcer`.
//!
//! The result of a bare SELECT counts as a sink too. Its columns have the constraints of those that
//! they are copied from.

use super::extension::PlannerExtension;
use super::stream::Stream;
use super::stream_planner::StreamPlanner;
use crate::base::settings::{self, NotNullEnforcer, TypeLengthEnforcer};
use crate::data::Length;
use crate::expr::functions::flink::enforcer;
use crate::expr::{Attribute, Expr, ExprOp};

impl<E: PlannerExtension> StreamPlanner<'_, E> {
    /// By default this adds nothing, and the sink itself fails on a forbidden NULL.
    pub(super) fn enforce_constraints(&mut self, mut stream: Stream) -> Stream {
        if self.settings().get(&settings::NOT_NULL_ENFORCER) == NotNullEnforcer::Drop {
            stream = self.drop_forbidden_nulls(stream);
        }
        self.enforce_lengths(&stream);
        stream
    }

    /// The sink's columns that take no NULL, by position and name.
    pub(super) fn not_null_columns(&self) -> Vec<(usize, String)> {
        if let Some(table) = &self.script.sink {
            return table.not_null.clone();
        }
        let query = &self.script.analyzed;
        let columns = query.output.iter().enumerate();
        columns
            .filter(|(_, column)| query.is_declared_not_null(column))
            .map(|(position, column)| (position, column.name.to_string()))
            .collect()
    }

    fn drop_forbidden_nulls(&mut self, stream: Stream) -> Stream {
        let mut tests = Vec::new();
        for (position, _) in self.not_null_columns() {
            tests.push(Expr::predicate(
                ExprOp::IsNotNull,
                vec![stream.layout[position].expr()],
            ));
        }
        match Expr::conjunction(tests) {
            Some(condition) => self.add_filter(stream, &condition),
            None => stream,
        }
    }

    fn enforce_lengths(&mut self, stream: &Stream) {
        let mode = self.settings().get(&settings::LENGTH_ENFORCER);
        if mode == TypeLengthEnforcer::Ignore {
            return;
        }
        let lengths = match &self.script.sink {
            Some(table) => table.lengths.clone(),
            None => self
                .script
                .fields
                .iter()
                .map(|field| field.length)
                .collect(),
        };
        let enforced = |(column, length): (&Attribute, Length)| match length {
            Length::Any => column.expr(),
            _ if mode == TypeLengthEnforcer::Error => enforcer::checked_for_length(column, length),
            _ => enforcer::trimmed_or_padded(column, length),
        };
        let exprs: Vec<Expr> = stream.layout.iter().zip(lengths).map(enforced).collect();
        if exprs != stream.columns() {
            self.builder.chain(stream, stream.projection(exprs));
        }
    }
}
