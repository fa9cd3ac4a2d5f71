//! Debezium's change events, as Flink's `DebeziumJsonDeserializationSchema` reads them.
//!
//! Debezium follows a database's log, and describes each change with the row before and after it.
//! Flink turns an event into one or two rows of a changelog:
//!
//! ```text
//! {"op": "c", "before": null,     "after": {"n": 1}}      +I (1)
//! {"op": "u", "before": {"n": 1}, "after": {"n": 2}}      -U (1), +U (2)
//! {"op": "d", "before": {"n": 2}, "after": null}          -D (2)
//! ```
//!
//! The errors here are sentences, to which the caller adds the file and the line.

use super::object::JsonObject;
use crate::data::RowKind;

/// How each event is laid out on its line.
#[derive(Clone, Copy)]
pub enum EventLayout {
    Bare,
    /// The event is under `payload`, beside its schema. The option `schema-include` says so.
    WithSchema,
}

pub struct ChangeEvent<'t> {
    members: JsonObject<'t>,
}

impl<'t> ChangeEvent<'t> {
    /// Finds the event in the object of one line.
    pub fn new(line: JsonObject<'t>, layout: EventLayout) -> Result<ChangeEvent<'t>, &'static str> {
        match (layout, nested_object(&line, "payload")) {
            (EventLayout::Bare, None) => Ok(ChangeEvent { members: line }),
            (EventLayout::WithSchema, Some(payload)) => Ok(ChangeEvent { members: payload }),
            (EventLayout::Bare, Some(_)) => {
                Err("the change is inside `payload`. Add 'debezium-json.schema-include' = 'true'.")
            }
            (EventLayout::WithSchema, None) => {
                Err("there is no `payload`, which 'debezium-json.schema-include' promises.")
            }
        }
    }

    /// The kinds of the rows that the event stands for, in order.
    pub fn row_kinds(&self) -> Result<&'static [RowKind], &'static str> {
        let operation = self.members.get("op").map(|op| op.get().trim_matches('"'));
        match operation {
            // `r` is a row that was read from the database's first snapshot.
            Some("c" | "r") => Ok(&[RowKind::Insert]),
            Some("u") => Ok(&[RowKind::UpdateBefore, RowKind::UpdateAfter]),
            Some("d") => Ok(&[RowKind::Delete]),
            _ => Err("`op` has to be c, r, u or d."),
        }
    }

    /// The row that the change of this kind adds or retracts.
    pub fn row(&self, kind: RowKind) -> Result<JsonObject<'t>, String> {
        let key = if kind.is_accumulate() {
            "after"
        } else {
            "before"
        };
        nested_object(&self.members, key)
            .ok_or_else(|| format!("this change needs the whole row in `{key}`."))
    }
}

fn nested_object<'t>(object: &JsonObject<'t>, key: &str) -> Option<JsonObject<'t>> {
    serde_json::from_str(object.get(key)?.get()).ok()
}
