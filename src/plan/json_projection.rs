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

fn is_affected(table: &Table, read: &[usize]) -> bool {
    let is_decimal = |at: usize| matches!(table.fields[at].data_type, DataType::Decimal(_));
    table
        .feed
        .as_ref()
        .is_some_and(|feed| matches!(feed.format, TextFormat::FlinkJson(_)))
        && (0..table.fields.len()).any(is_decimal)
        && !read.iter().any(|&at| is_decimal(at))
        && read
            .iter()
            .any(|&at| table.fields[at].data_type == DataType::String)
}

fn projected(table: &Rc<Table>, read: &[usize], files: &Files) -> Result<Rc<Table>> {
    let (true, TextFormat::FlinkJson(format)) = (is_affected(table, read), &table.feed().format)
    else {
        return Ok(table.clone());
    };
    let mut projected = Table::clone(table);
    for partition in &mut projected.partitions {
        if let Some(text) = files.get(&partition.file) {
            partition.rows = format
                .read_without_decimals(&partition.file, text, &table.fields)?
                .rows;
        }
    }
    Ok(Rc::new(projected))
}
