//! Reads a Flink JSON table again if the query turns out to read none of its DECIMAL columns.
//!
//! Flink gives its JSON parser only the columns that the query reads, and a DECIMAL among them
//! changes how the parser spells the numbers that it puts in a STRING. Weir reads a table's files
//! before it knows those columns, and so takes all of them to be read.

use std::rc::Rc;

use super::{Node, Plan, Table};
use crate::base::error::Result;
use crate::base::files::Files;
use crate::data::DataType;
use crate::formats::TextFormat;

/// The same plan, in which each affected scan has a table that was read again.
pub fn with_projected_reads(plan: &Rc<Plan>, files: &Files) -> Result<Rc<Plan>> {
    let inputs = plan
        .inputs
        .iter()
        .map(|input| with_projected_reads(input, files))
        .collect::<Result<_>>()?;
    let node = match &plan.node {
        Node::Scan(table, read) => Node::Scan(projected(table, read, files)?, read.clone()),
        other => other.clone(),
    };
    Ok(Rc::new(Plan {
        node,
        inputs,
        ..Plan::clone(plan)
    }))
}

/// Whether any scan of `plan` has to be read again.
pub fn is_needed(plan: &Plan) -> bool {
    plan.nodes()
        .any(|node| matches!(&node.node, Node::Scan(table, read) if is_affected(table, read)))
}

/// Whether a scan of the columns at `read` has a STRING to spell numbers in, and leaves out every
/// DECIMAL of a JSON table that has one.
fn is_affected(table: &Table, read: &[usize]) -> bool {
    let is_json = table
        .connector
        .as_ref()
        .is_some_and(|feed| matches!(feed.format, TextFormat::FlinkJson(_)));
    let type_at = |position: usize| table.fields[position].data_type;
    let is_decimal = |position: usize| matches!(type_at(position), DataType::Decimal(_));
    let has_decimal = (0..table.fields.len()).any(is_decimal);
    let reads_decimal = read.iter().any(|&position| is_decimal(position));
    let reads_string = read
        .iter()
        .any(|&position| type_at(position) == DataType::String);
    is_json && has_decimal && !reads_decimal && reads_string
}

fn projected(table: &Rc<Table>, read: &[usize], files: &Files) -> Result<Rc<Table>> {
    let format = match &table.connector().format {
        TextFormat::FlinkJson(format) if is_affected(table, read) => format,
        _ => return Ok(table.clone()),
    };
    let mut projected = Table::clone(table);
    for partition in &mut projected.files {
        if let Some(text) = files.get(&partition.path) {
            let read_again = format.read_without_decimals(&partition.path, text, &table.fields)?;
            partition.rows = read_again.rows;
        }
    }
    Ok(Rc::new(projected))
}
