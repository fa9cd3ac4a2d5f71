//! Lowers a logical plan to an operator graph, and refuses what cannot run on a stream.
//!
//! Stateless operators are chained onto the vertex before them. A stateful one starts a new vertex
//! behind a hash edge, and its input is first projected so that the key is the leading columns.

mod aggregate;
mod boxes;
mod chains;
mod constraints;
mod drops;
mod join;
mod loops;
mod means;
mod normalize;
mod order;
mod rank;
mod sink;
mod source;
mod spread;
mod stateful;
mod stream;
mod tuning;
mod windows;

use std::rc::Rc;

use stream::{ColumnRole, Stream};

use super::graph::{ChainedOperator, JobGraph};
use super::operators::StatelessOperator;
use super::state::Hashing;
use super::time::Clock;
use crate::base::error::{Class, Error, Result};
use crate::base::settings;
use crate::base::settings::RuntimeMode;
use crate::data::{DataType, Dialect};
use crate::expr::{Attribute, ClockReading, ColumnId, Expr, ExprOp, Named};
use crate::plan::dataflow::{self, BoxId, Outlet};
use crate::plan::{Node, Plan, Script};
use crate::protocol::VertexId;

pub fn lower(script: &Script, seed: u64) -> Result<JobGraph> {
    let (graph, above, fused, branches, hashing, open_loops, pipeline, names, dissolved) =
        Default::default();
    let mut lowering = Lowering {
        script,
        dialect: script.dialect,
        seed,
        is_batch: script.settings.get(&settings::RUNTIME_MODE) == RuntimeMode::Batch,
        graph,
        above,
        fused,
        reads: dataflow::reads(&script.boxes, &script.optimized),
        built: vec![None; script.boxes.len()],
        branches,
        hashing,
        open_loops,
        pipeline,
        names,
        dissolved,
    };
    let stream = lowering.stream(&script.optimized)?;
    lowering.close_loops()?;
    lowering.sink(stream)?;
    lowering.place_drops()?;
    lowering.tune()?;
    Ok(lowering.graph)
}

struct Lowering<'a> {
    script: &'a Script,
    dialect: Dialect,
    seed: u64,
    is_batch: bool,
    graph: JobGraph,
    /// The nodes from the root down to the one in hand.
    above: Vec<&'a Plan>,
    /// Window nodes whose work the aggregate above them does.
    fused: Vec<&'a Plan>,
    reads: Vec<Outlet>,
    /// The outputs of each box that has been lowered.
    built: Vec<Option<Vec<Stream>>>,
    /// For each, the output that it carries, and its own chain so far.
    branches: Vec<(usize, Vec<ChainedOperator>)>,
    /// Of the box or query in hand.
    hashing: Hashing,
    /// The loops whose feedback is still to be connected.
    open_loops: Vec<(BoxId, VertexId)>,
    /// That of the box in hand, which its operators are called after.
    pipeline: Option<Rc<str>>,
    /// Each name that operators have been called after, once for each of them.
    names: Vec<Rc<str>>,
    /// The merges that their senders run.
    dissolved: Vec<Rc<str>>,
}

impl<'a> Lowering<'a> {
    fn stream(&mut self, plan: &'a Plan) -> Result<Stream> {
        self.above.push(plan);
        let stream = self.operator(plan).map_err(|error| error.at(plan.span));
        self.above.pop();
        stream
    }

    fn operator(&mut self, plan: &'a Plan) -> Result<Stream> {
        self.check_expressions(plan)?;
        match &plan.node {
            Node::Scan(..)
            | Node::Watermark { .. }
            | Node::Values(_)
            | Node::OneRow
            | Node::Empty => self
                .normalized(plan, None)?
                .map_or_else(|| self.source(plan), Ok),
            Node::Project(items) => self
                .stream(plan.input())
                .map(|input| self.project(input, items)),
            Node::Filter(condition) => self.rows_where(plan.input(), condition),
            Node::Expand(copies) => self
                .stream(plan.input())
                .map(|input| self.expand(input, copies, &plan.output)),
            Node::Replicate(count) => {
                let input = self.stream(plan.input())?;
                let step = StatelessOperator::Replicate(count.position_in(&input.layout));
                Ok(Stream {
                    unique_key: None,
                    ..self.then(input, step)
                })
            }
            Node::Stream(outlet, _) => self.outlet(*outlet, &plan.output),
            Node::Union => self.union(plan),
            Node::Windows(windows) => self.windows(plan, windows),
            Node::Aggregate(aggregate) => self.aggregate(plan, aggregate),
            Node::Join(join) => self.join(plan, join),
            Node::TemporalJoin(join) => self.temporal_join(plan, join),
            Node::Limit(_) | Node::Offset(_) => self.limit(plan),
            Node::Sort(keys) => self.sort(plan, keys),
            Node::Window(window) => self.over(plan, window),
            Node::Recognize(clause) => self.pattern(plan, clause),
            Node::Alias(_) | Node::Hint(_) | Node::Repartition(_) => self.stream(plan.input()),
            Node::Range(_)
            | Node::State(_)
            | Node::LocalSort(_)
            | Node::LocalLimit(_)
            | Node::GroupLimit(_) => {
                Err(Error::unsupported("this part of Spark's SQL on a stream"))
            }
        }
    }

    /// A top-N and a `ChangelogNormalize` each take the filter above them into themselves.
    fn rows_where(&mut self, input: &'a Plan, condition: &Expr) -> Result<Stream> {
        if let Some(stream) = self.top_rows(input, condition)? {
            return Ok(stream);
        }
        if let Some(stream) = self.normalized(input, Some(condition))? {
            return Ok(stream);
        }
        let input = self.stream(input)?;
        Ok(self.filter(input, condition))
    }

    fn check_expressions(&self, plan: &Plan) -> Result<()> {
        let exprs = plan.node.exprs();
        let subquery = exprs
            .iter()
            .flat_map(Expr::nodes)
            .find(|expr| matches!(expr.op, ExprOp::Subquery(..)));
        let refusal = |expr: &Expr| Error::unsupported("a subquery here on a stream").at(expr.span);
        subquery.map(refusal).map_or(Ok(()), Err)
    }

    /// What Flink refuses on a stream. Over bounded input it might run it.
    fn refusal(&self, message: impl Into<String>) -> Error {
        let message = message.into();
        match self.is_batch {
            true => Class::WeirUnsupported.error(format!(
                "In batch mode Weir runs only what a stream can. {message}"
            )),
            false => Class::WeirInvalidQuery.error(message),
        }
    }

    fn require_inserts(&self, stream: &Stream, what: &str) -> Result<()> {
        let refusal = |cause: &str| {
            self.refusal(format!(
                "{what} takes only inserts, and {cause} before it takes rows back."
            ))
        };
        stream.updated_by.map(refusal).map_or(Ok(()), Err)
    }

    fn require_clock(&self, stream: &Stream, time: &Expr, what: &str) -> Result<Clock> {
        stream.clock_of(time).ok_or_else(|| {
            let name = time
                .as_column()
                .filter(|it| !it.name.starts_with("_w"))
                .map_or("this".into(), |it| format!("`{}`", it.name));
            self.refusal(format!(
                "{what} needs a time attribute, and {name} is none. A column is one if its table \
                 has a WATERMARK FOR it or defines it AS PROCTIME(), and only until it is \
                 computed with, or passes a GROUP BY or a regular join."
            ))
        })
    }

    /// Whether anything above the node in hand looks at `column`.
    fn is_read_above(&self, column: &Attribute) -> bool {
        let mut parents = self.above.iter().rev().skip(1);
        let is_dropped = |plan: &&Plan| matches!(plan.node, Node::Project(_) | Node::Aggregate(_));
        let reads = |plan: &Plan| match &plan.node {
            Node::Aggregate(aggregate) if aggregate.keys.contains(column) => true,
            Node::Project(_) | Node::Aggregate(_) | Node::Filter(_) => plan
                .node
                .exprs()
                .iter()
                .any(|expr| expr.columns().any(|read| read == column)),
            _ => true,
        };
        parents
            .find(|plan| reads(plan) || is_dropped(plan))
            .is_none_or(|plan| reads(plan))
    }

    /// A column keeps a role only if it has it in every input.
    fn union(&mut self, plan: &'a Plan) -> Result<Stream> {
        let mut inputs = Vec::new();
        for input in &plan.inputs {
            inputs.push(self.stream(input)?.renamed(
                &plan.output,
                &input.output.iter().map(Some).collect::<Vec<_>>(),
            ));
        }
        let mut roles = inputs[0].roles_in_time();
        roles.retain(|role| inputs.iter().all(|input| input.roles.contains(role)));
        Ok(Stream {
            from: inputs.iter().flat_map(|input| input.from.clone()).collect(),
            layout: plan.output.clone(),
            updated_by: inputs.iter().find_map(|input| input.updated_by),
            roles,
            ..Stream::default()
        })
    }
}

/// A column that an operator gives, and that the query does not ask for.
fn unread(name: &str, data_type: DataType) -> Attribute {
    Attribute {
        id: ColumnId(u64::MAX),
        name: name.into(),
        data_type,
        length: Default::default(),
    }
}

fn processing_times(items: &[Named]) -> impl Iterator<Item = (Attribute, ColumnRole)> {
    let marked = items
        .iter()
        .filter(|item| item.expr.op == ExprOp::Clock(ClockReading::ProcessingTime));
    marked.map(|item| (item.column.clone(), ColumnRole::Time(Clock::Processing)))
}
