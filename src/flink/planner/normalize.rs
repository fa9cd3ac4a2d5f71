//! Puts a `ChangelogNormalize` behind each changelog table, if the settings say that changes can
//! come twice.

use super::Lowering;
use super::stateful::{OperatorInput, Stateful};
use super::stream::Stream;
use crate::base::error::Result;
use crate::base::settings;
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Expr};
use crate::flink::operators::{ChangelogNormalize, Stamp};
use crate::plan::{Node, Plan};

impl Lowering<'_> {
    /// The normalised rows of `table` that meet `filter`. `None` unless `table` is a table that
    /// needs normalising.
    pub(super) fn normalized(
        &mut self,
        table: &Plan,
        filter: Option<&Expr>,
    ) -> Result<Option<Stream>> {
        let is_table = matches!(table.node, Node::Scan(..) | Node::Watermark { .. });
        if !is_table || !self.script.settings.get(&settings::CDC_DUPLICATES) {
            return Ok(None);
        }
        let Some(key) = table.changelog_key() else {
            return Ok(None);
        };
        if key.is_empty() {
            return Err(self.refusal(format!(
                "With `{}` on, a table of changes needs a PRIMARY KEY, by which a repeated change \
                 is recognised.",
                settings::CDC_DUPLICATES.key
            )));
        }
        if self.is_versioned_table() {
            return Ok(None);
        }
        let input = self.source(table)?;

        // A change of a column that nothing reads is no change, so such a column is not kept.
        let is_filtered_by =
            |column: &Attribute| filter.is_some_and(|it| it.columns().any(|read| read == column));
        let kept = |column: &Attribute| {
            let is_read =
                key.contains(column) || is_filtered_by(column) || self.is_read_above(column);
            if is_read {
                column.expr()
            } else {
                Expr::literal(Value::Null, column.data_type)
            }
        };
        let rows = OperatorInput {
            stream: input.clone(),
            key: key.iter().map(Attribute::expr).collect(),
            row: input.layout.iter().map(kept).collect(),
            operands: vec![
                filter
                    .cloned()
                    .unwrap_or(Expr::literal(Value::Bool(true), DataType::Boolean)),
            ],
            ..OperatorInput::default()
        };
        let operator = Stateful::new(
            "normalize",
            "Normalise changelog",
            Stamp::None,
            ChangelogNormalize,
        );
        let from = self.keyed(operator, vec![rows], &input.layout).from;
        Ok(Some(Stream {
            from,
            pairs_updates: true,
            ..input
        }))
    }

    /// Whether the node in hand is the right side of a temporal join. That join files versions by
    /// key and time, so a repeated change does no harm, and it needs the time of each delete as the
    /// table gave it.
    fn is_versioned_table(&self) -> bool {
        let mut steps = self.above.windows(2).rev();
        let reader = steps.find(|step| !matches!(step[0].node, Node::Project(_) | Node::Filter(_)));
        reader.is_some_and(|step| {
            matches!(step[0].node, Node::TemporalJoin(_))
                && std::ptr::eq(&*step[0].inputs[1], step[1])
        })
    }
}
