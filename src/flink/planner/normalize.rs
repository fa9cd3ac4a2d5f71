//! Puts a `StreamExecChangelogNormalize` behind a table of changes, if the settings say that a
//! change can come twice.
//!
//! A repeated change would make each operator after it add or retract a row twice. The normalizer
//! keeps the latest row of each key, and emits only what differs from it.

use super::extension::PlannerExtension;
use super::operator_input::OperatorInput;
use super::stateful::StatefulNode;
use super::stream::Stream;
use super::stream_planner::StreamPlanner;
use crate::base::error::Result;
use crate::base::settings;
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Expr};
use crate::flink::operators::{ChangelogNormalize, Stamp};
use crate::plan::{Node, Plan};

impl<E: PlannerExtension> StreamPlanner<'_, E> {
    /// The normalized rows of `table` that meet `filter`. `None` unless `table` is a table that
    /// needs normalizing.
    pub(super) fn try_normalized_source(
        &mut self,
        table: &Plan,
        filter: Option<&Expr>,
    ) -> Result<Option<Stream>> {
        let is_table = matches!(table.node, Node::Scan(..) | Node::Watermark { .. });
        if !is_table || !self.settings().get(&settings::CDC_DUPLICATES) {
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
        let source = self.translate_source(table)?;
        Ok(Some(self.add_normalizer(source, &key, filter)))
    }

    /// As after Flink's `PushCalcPastChangelogNormalizeRule`, the operator applies the filter
    /// itself, and does not keep a column that nothing reads. A change of only such a column is
    /// then no change.
    fn add_normalizer(
        &mut self,
        source: Stream,
        key: &[Attribute],
        filter: Option<&Expr>,
    ) -> Stream {
        let always = Expr::literal(Value::Bool(true), DataType::Boolean);
        let condition = filter.cloned().unwrap_or(always);
        let kept_value = |column: &Attribute| {
            let is_filtered_by = condition.columns().any(|read| read == column);
            if key.contains(column) || is_filtered_by || self.is_read_above(column) {
                column.expr()
            } else {
                Expr::literal(Value::Null, column.data_type)
            }
        };
        let row = source.layout.iter().map(kept_value).collect();
        let key = key.iter().map(Attribute::expr).collect();
        let input = OperatorInput {
            row,
            ..OperatorInput::of_operands(&source, key, vec![condition])
        };

        let node = StatefulNode::new(
            "normalize",
            "Normalise changelog",
            Stamp::None,
            ChangelogNormalize,
        );
        let vertex = self.add_keyed(node, vec![input], &source.layout).vertex();
        Stream {
            pairs_updates: true,
            ..source.emitted_by(vertex)
        }
    }

    /// Whether the node that is being translated is the right side of a temporal join. That join
    /// files versions by key and time, so a repeated change does no harm, and it needs the time of
    /// each delete as the table gave it.
    fn is_versioned_table(&self) -> bool {
        for [parent, child] in self.path.array_windows().rev() {
            match parent.node {
                Node::Project(_) | Node::Filter(_) => continue,
                Node::TemporalJoin(_) => return std::ptr::eq(&*parent.inputs[1], *child),
                _ => return false,
            }
        }
        false
    }
}
