//! Holds a job's rows to what its sink declares: NOT NULL, the lengths of text, and the primary
//! key.
//!
//! The result of a bare SELECT counts as a sink too. Its columns have the constraints of those that
//! they are copied from.

use super::Lowering;
use super::stateful::{OperatorInput, Stateful};
use super::stream::Stream;
use crate::base::settings;
use crate::base::settings::{NotNullEnforcer, TypeLengthEnforcer, UpsertMaterialize};
use crate::data::Length;
use crate::expr::functions::flink::enforcer;
use crate::expr::{Attribute, Expr, ExprOp};
use crate::flink::operators::{
    MaterializerInput, SinkUpsertMaterializer, Stamp, StatelessOperator,
};
use crate::plan::Accepts;

impl Lowering<'_> {
    /// The sink's columns that take no NULL, by position and name.
    pub(super) fn required_columns(&self) -> Vec<(usize, String)> {
        if let Some(table) = &self.script.sink {
            return table.required.clone();
        }
        let query = &self.script.analyzed;
        let required = query
            .output
            .iter()
            .enumerate()
            .filter(|(_, column)| query.is_declared_not_null(column));
        required
            .map(|(position, column)| (position, column.name.to_string()))
            .collect()
    }

    /// Flink's `ConstraintEnforcer`. By default it adds nothing here, and the sink itself fails on
    /// a forbidden NULL.
    pub(super) fn enforce_constraints(&mut self, mut stream: Stream) -> Stream {
        let settings = &self.script.settings;
        let is_present = |(at, _): &(usize, String)| {
            Expr::predicate(ExprOp::IsNotNull, vec![stream.layout[*at].expr()])
        };
        if settings.get(&settings::NOT_NULL_ENFORCER) == NotNullEnforcer::Drop
            && let Some(condition) =
                Expr::conjunction(self.required_columns().iter().map(is_present).collect())
        {
            stream = self.filter(stream, &condition);
        }

        if settings.get(&settings::LENGTH_ENFORCER) == TypeLengthEnforcer::Ignore {
            return stream;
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
            length if settings.get(&settings::LENGTH_ENFORCER) == TypeLengthEnforcer::Error => {
                enforcer::checked_for_length(column, length)
            }
            length => enforcer::trimmed_or_padded(column, length),
        };
        let exprs: Vec<Expr> = stream.layout.iter().zip(lengths).map(enforced).collect();
        if exprs != stream.columns() {
            self.chain(
                &stream,
                StatelessOperator::Project {
                    layout: stream.layout.clone(),
                    exprs,
                },
            );
        }
        stream
    }

    /// Adds Flink's `SinkUpsertMaterializer` if the settings call for it. `upsert_key` is the key
    /// by which the sink replaces rows, if it does.
    pub(super) fn materialized(
        &mut self,
        stream: Stream,
        upsert_key: Option<&[Attribute]>,
    ) -> Stream {
        let settings = &self.script.settings;
        let table = self.script.sink.as_ref();
        let primary_key: Vec<Attribute> = table
            .iter()
            .flat_map(|table| &table.primary_key)
            .map(|&at| stream.layout[at].clone())
            .collect();
        let is_forced = settings.get(&settings::UPSERT_MATERIALIZE) == UpsertMaterialize::Force
            && !primary_key.is_empty()
            && !self.is_batch;
        let is_needed = |key: &[Attribute]| stream.updated_by.is_some() && !stream.is_keyed_by(key);
        let key = match upsert_key {
            _ if settings.get(&settings::UPSERT_MATERIALIZE) == UpsertMaterialize::None => {
                return stream;
            }
            _ if is_forced => &primary_key,
            Some(key) if is_needed(key) => key,
            _ => return stream,
        };
        // Flink plans no -U for an upsert sink that has the query's own key.
        let takes_upserts = table.is_some_and(|table| table.accepts == Accepts::Upserts);
        let operator = match takes_upserts && stream.is_keyed_by(key) && stream.pairs_updates {
            true => Stateful::new(
                "upsert",
                "Materialise",
                Stamp::None,
                SinkUpsertMaterializer(MaterializerInput::Upserts),
            ),
            false => Stateful::new(
                "upsert",
                "Materialise",
                Stamp::None,
                SinkUpsertMaterializer(MaterializerInput::Retractions),
            ),
        };
        let rows = OperatorInput::of_rows(&stream, key.iter().map(Attribute::expr).collect());
        let output = self.keyed(operator, vec![rows], &stream.layout);
        Stream {
            updated_by: Some("an upsert"),
            ..output
        }
    }
}
