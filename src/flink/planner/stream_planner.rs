//! The walk over a logical plan, and the checks that many operators share.
//!
//! The walk is depth first, and each node adds its operators after those of its inputs. A few
//! operators cover several nodes, as a top-N covers a filter and the ROW_NUMBER below it. The
//! uppermost of those nodes looks down for the pattern, in a method whose name begins with `try_`.

use super::extension::PlannerExtension;
use super::graph_builder::GraphBuilder;
use super::stream::{ChangelogKind, Stream};
use crate::base::error::{Class, Error, Result};
use crate::base::settings::{self, RuntimeMode, Settings};
use crate::expr::{Attribute, Expr, ExprOp};
use crate::flink::graph::JobGraph;
use crate::flink::time::Clock;
use crate::plan::{Node, Plan, Script};

/// Flink's `StreamPlanner`. To plan a job, translate its query, add a sink for the result, and
/// finish.
///
/// Each of the other files adds the methods that translate one family of nodes, as one of Flink's
/// `StreamPhysical…Rule`s and its exec node do.
pub struct StreamPlanner<'a, E> {
    pub script: &'a Script,
    pub builder: GraphBuilder,
    pub extension: E,
    pub(super) seed: u64,
    pub(super) is_batch: bool,
    /// The nodes from the root down to the one that is being translated.
    pub(super) path: Vec<&'a Plan>,
    /// The window functions whose work the aggregate above them does.
    pub(super) fused_windows: Vec<&'a Plan>,
}

impl<'a, E: PlannerExtension> StreamPlanner<'a, E> {
    pub fn new(script: &'a Script, seed: u64, extension: E) -> Self {
        StreamPlanner {
            script,
            builder: GraphBuilder::default(),
            extension,
            seed,
            is_batch: script.settings.get(&settings::RUNTIME_MODE) == RuntimeMode::Batch,
            path: Vec::new(),
            fused_windows: Vec::new(),
        }
    }

    /// The graph's operators are still to be numbered, so that the extension can add some first.
    pub fn finish(self) -> (JobGraph, E) {
        (self.builder.finish(), self.extension)
    }

    /// Adds the operators that compute `plan`, inputs first, and returns their output.
    pub fn translate(&mut self, plan: &'a Plan) -> Result<Stream> {
        self.path.push(plan);
        let stream = self.translate_node(plan);
        self.path.pop();
        stream.map_err(|error| error.at(plan.span))
    }

    fn translate_node(&mut self, plan: &'a Plan) -> Result<Stream> {
        refuse_subqueries(plan)?;
        match &plan.node {
            Node::Scan(..)
            | Node::Watermark { .. }
            | Node::Values(_)
            | Node::OneRow
            | Node::Empty => match self.try_normalized_source(plan, None)? {
                Some(stream) => Ok(stream),
                None => self.translate_source(plan),
            },
            Node::Stream(outlet, _) => E::translate_outlet(self, *outlet, &plan.output),

            Node::Project(items) => {
                let input = self.translate(plan.input())?;
                Ok(self.add_projection(input, items))
            }
            Node::Filter(condition) => self.translate_filter(plan, condition),
            Node::Expand(copies) => self.translate_expand(plan, copies),
            Node::Replicate(count) => self.translate_replicate(plan, count),
            Node::Union => self.translate_union(plan),
            Node::Alias(_) | Node::Hint(_) | Node::Repartition(_) => self.translate(plan.input()),

            Node::TimeWindows(windows) => self.translate_window_function(plan, windows),
            Node::Aggregate(aggregate) => self.translate_aggregate(plan, aggregate),
            Node::Join(join) => self.translate_join(plan, join),
            Node::TemporalJoin(join) => self.translate_temporal_join(plan, join),
            Node::Limit(_) | Node::Offset(_) => self.translate_limit(plan),
            Node::Sort(keys) => self.translate_sort(plan, keys),
            Node::Window(window) => self.translate_over(plan, window),
            Node::Recognize(clause) => self.translate_pattern(plan, clause),

            Node::Range(_)
            | Node::State(_)
            | Node::LocalSort(_)
            | Node::LocalLimit(_)
            | Node::GroupLimit(_) => {
                Err(Error::unsupported("this part of Spark's SQL on a stream"))
            }
        }
    }

    pub fn settings(&self) -> &'a Settings {
        &self.script.settings
    }

    /// The error for what Flink refuses on a stream. In batch mode Flink might run it, and the
    /// limit is Weir's.
    pub fn refusal(&self, message: impl Into<String>) -> Error {
        let message = message.into();
        if self.is_batch {
            return Class::WeirUnsupported.error(format!(
                "In batch mode Weir runs only what a stream can. {message}"
            ));
        }
        Class::WeirInvalidQuery.error(message)
    }

    /// Refuses a stream with updates. `operator` begins the sentence that says so.
    pub fn require_inserts(&self, stream: &Stream, operator: &str) -> Result<()> {
        match stream.changelog {
            ChangelogKind::InsertOnly => Ok(()),
            ChangelogKind::Updating(cause) => Err(self.refusal(format!(
                "{operator} takes only inserts, and {cause} before it takes rows back."
            ))),
        }
    }

    /// The clock of `time`, which has to be a time attribute.
    pub(super) fn require_time_attribute(
        &self,
        stream: &Stream,
        time: &Expr,
        operator: &str,
    ) -> Result<Clock> {
        if let Some(clock) = stream.clock_of(time) {
            return Ok(clock);
        }
        // The analyzer's own columns, `_w0` and so on, have names that the user has never seen.
        let name = match time.as_column() {
            Some(column) if !column.name.starts_with("_w") => format!("`{}`", column.name),
            _ => "this".into(),
        };
        Err(self.refusal(format!(
            "{operator} needs a time attribute, and {name} is none. A column is one if its table \
             has a WATERMARK FOR it or defines it AS PROCTIME(), and only until it is computed \
             with, or passes a GROUP BY or a regular join."
        )))
    }

    /// Whether any node above the one that is being translated may look at `column`.
    pub(super) fn is_read_above(&self, column: &Attribute) -> bool {
        for ancestor in self.path.iter().rev().skip(1) {
            let is_in_exprs = || {
                let exprs = ancestor.node.exprs();
                exprs
                    .iter()
                    .flat_map(Expr::columns)
                    .any(|read| read == column)
            };
            match &ancestor.node {
                Node::Filter(_) if !is_in_exprs() => continue,
                // These two drop each column that they do not read.
                Node::Project(_) => return is_in_exprs(),
                Node::Aggregate(aggregate) => {
                    return aggregate.keys.contains(column) || is_in_exprs();
                }
                _ => return true,
            }
        }
        true
    }
}

/// The optimizer has turned into joins all the subqueries that can run on a stream.
fn refuse_subqueries(plan: &Plan) -> Result<()> {
    let exprs = plan.node.exprs();
    let mut parts = exprs.iter().flat_map(Expr::nodes);
    match parts.find(|part| matches!(part.op, ExprOp::Subquery(..))) {
        Some(subquery) => Err(Error::unsupported("a subquery here on a stream").at(subquery.span)),
        None => Ok(()),
    }
}
