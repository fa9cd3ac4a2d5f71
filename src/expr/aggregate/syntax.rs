//! An aggregate call as the query wrote it, before it is resolved, and the name that Spark
//! generates from that for the call's column.

use crate::base::error::comma_list;
use crate::data::Direction;
use crate::expr::{Expr, Naming};

/// The arguments and clauses of a call as they were written, each already typed.
#[derive(Default)]
pub struct AggregateSyntax {
    pub arguments: Vec<Expr>,
    pub distinct: bool,
    pub filter: Option<Expr>,
    /// Whether the call says `IGNORE NULLS`.
    pub ignores_nulls: bool,
    /// The keys of `WITHIN GROUP (ORDER BY ...)`.
    pub order: Vec<(Expr, Direction)>,
}

impl AggregateSyntax {
    /// The name that Spark gives the call's column, with the defaults of its arguments spelt out.
    pub fn column_name(&self, name: &str, naming: Naming) -> String {
        let name = name.to_lowercase().replace("string_agg", "listagg");
        let distinct = if self.distinct { "DISTINCT " } else { "" };
        let arguments = naming.exprs(&self.arguments);
        let default = match (name.as_str(), self.arguments.len()) {
            ("percentile", 2) => ", 1",
            ("percentile_approx" | "approx_percentile", 2) => ", 10000",
            ("listagg", 1) => ", NULL",
            _ => "",
        };
        let mut text = format!("{name}({distinct}{arguments}{default})");

        let keys = self
            .order
            .iter()
            .map(|(key, direction)| order_key(&name, naming.expr(key), *direction));
        let keys = comma_list(keys);
        if !keys.is_empty() {
            text += &format!(" WITHIN GROUP (ORDER BY {keys})");
        }
        let filter = naming.exprs(&self.filter);
        if !filter.is_empty() {
            text += &format!(" FILTER (WHERE {filter})");
        }
        text
    }
}

/// One key of `WITHIN GROUP`, as Spark prints it for `function`.
fn order_key(function: &str, key: String, direction: Direction) -> String {
    let says_descending = match function {
        "listagg" => return format!("{key} {direction}"),
        // Spark prints the direction of `mode` the wrong way round.
        "mode" => !direction.descending,
        _ => direction.descending,
    };
    if says_descending { key + " DESC" } else { key }
}
