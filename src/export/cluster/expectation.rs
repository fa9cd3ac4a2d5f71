//! Weir's result, for `run.py --check` to compare with, and the reasons why it may not be
//! comparable.

use serde_json::{Value as Json, json};

use crate::base::sorting::Sorting;
use crate::expr::Attribute;
use crate::plan::{Node, Plan};
use crate::run::{Run, World};

/// A reason why the real engine's rows need not equal Weir's. [`Incomparability::sentence`]
/// explains each variant.
#[derive(Clone, Copy, PartialEq)]
pub enum Incomparability {
    Unfinished,
    Failed,
    Explain,
    Random,
    Endless,
    Clock,
    Race,
    Blackhole,
    Staged,
}

impl Incomparability {
    pub fn sentence(self) -> &'static str {
        match self {
            Incomparability::Unfinished => "Weir had not run the query to its end.",
            Incomparability::Failed => "The query fails in Weir, so there is no result.",
            Incomparability::Explain => {
                "The text of EXPLAIN holds ids that differ from run to run."
            }
            Incomparability::Random => "The query reads random data, which Flink draws anew.",
            Incomparability::Endless => {
                "A generator never ends, so the rows depend on when the job is stopped."
            }
            Incomparability::Clock => "The result depends on processing time.",
            Incomparability::Race => "Rows come late where streams meet, and which ones is a race.",
            Incomparability::Blackhole => "The sink keeps no rows.",
            Incomparability::Staged => {
                "Weir's rows depend on a fault, a sink or a pace that only the simulator has: \
                 without those, Weir gives other rows itself."
            }
        }
    }
}

/// Builds the contents of `expected.json`.
pub fn of(run: &Run) -> Result<Json, Incomparability> {
    if run.failure.is_some() {
        return Err(Incomparability::Failed);
    }
    if !run.is_over() {
        return Err(Incomparability::Unfinished);
    }
    let columns: Json = run
        .columns()
        .into_iter()
        .map(|column| json!([column.name, column.type_name]))
        .collect();
    let mut expected = json!({ "columns": columns, "rows": rows(run) });
    if let World::Batch(execution) = &run.world {
        let plan = execution.current_plan();
        expected["plan"] = plan
            .shown_nodes()
            .map(|(depth, node)| json!([depth, node.label()]))
            .collect();
        expected["sorted_by"] = sorted_by(&execution.script.analyzed).into();
    }
    Ok(expected)
}

/// Whether `run` ends with the expected rows, in any order.
pub fn is_met(expected: &Json, run: &Run) -> bool {
    let sorted = |rows: &Json| {
        let mut texts: Vec<String> = rows
            .as_array()
            .into_iter()
            .flatten()
            .map(Json::to_string)
            .collect();
        texts.order();
        texts
    };
    run.failure.is_none() && sorted(&expected["rows"]) == sorted(&rows(run))
}

pub fn rows(run: &Run) -> Json {
    let (_, rows) = run.result(0..usize::MAX);
    rows.into()
}

/// Finds the positions in the result of the leading keys of the query's ORDER BY. The check needs
/// them because rows that tie on those keys may come in any order.
fn sorted_by(query: &Plan) -> Vec<usize> {
    // The walk goes down to the sort, and tracks which column below each result column comes from.
    let mut plan = query;
    let mut columns: Vec<Option<&Attribute>> = query.output.iter().map(Some).collect();
    loop {
        match &plan.node {
            Node::Limit(_) | Node::Offset(_) => {}
            Node::Project(items) => {
                for column in &mut columns {
                    let item = items.iter().find(|item| Some(&item.column) == *column);
                    *column = item.and_then(|item| item.expr.as_column());
                }
            }
            Node::Sort(keys) => {
                let position = |column| columns.iter().position(|shown| *shown == Some(column));
                return keys
                    .iter()
                    .map_while(|key| position(key.expr.as_column()?))
                    .collect();
            }
            _ => return Vec::new(),
        }
        plan = plan.input();
    }
}
