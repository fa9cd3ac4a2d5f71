//! COMPONENTS and SPANNER, which read each row of a stream as an edge of a graph.
//!
//! COMPONENTS finds the connected components, by union-find or by iteration. SPANNER keeps only
//! enough edges that no distance grows by more than a given *stretch*. After a KEY BY, each
//! partition summarizes its own edges, and the summaries are merged.

use std::rc::Rc;

use super::graph::{NewOperator, OpenedStream, OperatorSite, StreamHandle, invalid};
use crate::base::error::Result;
use crate::expr::typing;
use crate::plan::analyzer::Analyzer;
use crate::plan::dataflow::{GraphAlgorithm, GraphSummary, OperatorWork};
use crate::sql::dataflow::GraphClause;

impl<'a> Analyzer<'a> {
    pub(super) fn resolve_graph_algorithm(
        &mut self,
        input: &StreamHandle,
        syntax: &'a GraphClause,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let OpenedStream {
            rows,
            scope,
            mut key,
            ..
        } = self.open_stream(input, site);
        let source = self.resolve_value(&syntax.ends[0], &scope)?;
        let target = self.resolve_value(&syntax.ends[1], &scope)?;
        let ends = typing::unify(self.dialect, "An edge", vec![source, target])?;
        let algorithm = self.choose_graph_algorithm(syntax)?;
        let period_ms = match &syntax.period {
            Some(period) => Some(self.evaluate_duration_ms(period)?),
            None => None,
        };
        if syntax.is_by_iteration {
            // An iteration has no summaries to merge, so it ignores the input's key.
            key.clear();
        } else if key.is_empty() && (period_ms.is_some() || syntax.filters_again) {
            return Err(invalid(
                "Without a KEY BY there is one partition, and so nothing to merge.",
            ));
        }

        let (title, column_names) = match algorithm {
            GraphAlgorithm::Spanner { .. } => ("Spanner", ["src", "dst"]),
            GraphAlgorithm::UnionFind | GraphAlgorithm::Iteration => {
                ("Components", ["vertex", "component"])
            }
        };
        let mut columns = Vec::new();
        for name in column_names {
            columns.push(self.new_column(name, ends[0].data_type));
        }
        let summary = GraphSummary {
            ends: [ends[0].clone(), ends[1].clone()],
            algorithm,
            period_ms,
        };
        let operator =
            NewOperator::new(title, rows, OperatorWork::Graph(Rc::new(summary)), columns);
        self.add_operator(operator.keyed_by(key), site)
    }

    fn choose_graph_algorithm(&mut self, syntax: &'a GraphClause) -> Result<GraphAlgorithm> {
        Ok(match &syntax.stretch {
            Some(stretch) => GraphAlgorithm::Spanner {
                // A count is at most a billion, so it fits.
                stretch: self.evaluate_count(stretch)? as u32,
                filters_again: syntax.filters_again,
            },
            None if syntax.is_by_iteration => GraphAlgorithm::Iteration,
            None => GraphAlgorithm::UnionFind,
        })
    }
}
