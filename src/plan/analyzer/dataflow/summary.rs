//! The three ways to summarize the rows of a window or a micro-batch.
//!
//! | Operator | In Flink's DataStream API | State per key and window |
//! |---|---|---|
//! | `AGGREGATE SUM(x) AS total` | `AggregateFunction` | One accumulator for each call |
//! | `REDUCE (a, b) SET x = a.x + b.x` | `ReduceFunction` | One row |
//! | `PROCESS (SELECT ... FROM window_rows)` | `ProcessWindowFunction` | Every row |

use std::rc::Rc;

use super::graph::{OpenedStream, first_of_each_name, invalid};
use super::program::{MAIN_OUTPUT, new_state};
use crate::base::error::{Class, Result};
use crate::expr::{Attribute, Expr, NamedExpr};
use crate::plan::analyzer::Analyzer;
use crate::plan::analyzer::context::{ExpressionContext, ExtractedCalls};
use crate::plan::analyzer::scope::NameScope;
use crate::plan::dataflow::WindowSummary;
use crate::plan::program::{Block, Command, StateKind};
use crate::sql::ast::{Name, ParsedExpr, Query, SelectItem};
use crate::sql::dataflow::SummaryClause;

/// A summary, ready to be put into a window operator or a micro-batch stage.
pub(super) struct ResolvedSummary {
    pub title: &'static str,
    pub function: Rc<WindowSummary>,
    /// The columns that `function` emits.
    pub columns: Vec<Attribute>,
    result: SummaryResult,
}

/// What the stream shows of a summary.
enum SummaryResult {
    /// These items, which read the summary's columns and the key.
    Items(Vec<NamedExpr>),
    /// The summary's columns, which are those of an input row.
    InputRow,
}

impl ResolvedSummary {
    /// The items of the output stream: the `leading` columns, such as the key, and then the result.
    /// An input row has its own copy of the key, which is left out.
    pub fn items_after(self, leading: &[Attribute]) -> Vec<NamedExpr> {
        match self.result {
            SummaryResult::Items(items) => [first_of_each_name(leading), items].concat(),
            SummaryResult::InputRow => first_of_each_name(&[leading, &self.columns].concat()),
        }
    }
}

impl<'a> Analyzer<'a> {
    pub(super) fn resolve_summary(
        &mut self,
        syntax: &'a SummaryClause,
        input: &OpenedStream,
    ) -> Result<ResolvedSummary> {
        match syntax {
            SummaryClause::Aggregate(items) => self.resolve_aggregate_summary(items, input),
            SummaryClause::Reduce(row_names, assignments) => {
                self.resolve_reduce(row_names, assignments, input)
            }
            SummaryClause::Whole(query) => self.resolve_window_query(query, input),
        }
    }

    /// Resolves AGGREGATE. As after a GROUP BY, its items can read only the key and aggregates.
    fn resolve_aggregate_summary(
        &mut self,
        syntax: &'a [SelectItem],
        input: &OpenedStream,
    ) -> Result<ResolvedSummary> {
        let OpenedStream { scope, key, .. } = input;
        let mut extracted = ExtractedCalls::default();
        let mut context = ExpressionContext::aggregating(scope, &mut extracted);
        let items = self.resolve_items(syntax, scope, &mut |this, item, _| {
            this.resolve_expr(item, &mut context)
        })?;
        let mut items = items;
        let columns = extracted.aggregate_columns();

        for node in items.iter().map(|item| &item.expr).flat_map(Expr::nodes) {
            if let Some(column) = node.as_column()
                && !key.contains(column)
                && !columns.contains(column)
            {
                let message = format!(
                    "`{}` can differ between rows. Add it to KEY BY, or put it in an aggregate.",
                    column.name
                );
                return Err(Class::MissingAggregation.error(message).at(node.span));
            }
        }
        // The key comes first in the output, whether or not it is listed.
        items.retain(|item| !key.contains(&item.column));

        let calls = extracted.aggregates.into_iter().map(|named| named.call);
        Ok(ResolvedSummary {
            title: "Aggregate",
            function: Rc::new(WindowSummary::Aggregate(calls.collect())),
            columns,
            result: SummaryResult::Items(items),
        })
    }

    /// Resolves REDUCE, which combines the row so far with each new row. `row_names` qualify the
    /// columns of those two.
    fn resolve_reduce(
        &mut self,
        row_names: &[Name; 2],
        assignments: &'a [(Name, ParsedExpr)],
        input: &OpenedStream,
    ) -> Result<ResolvedSummary> {
        self.check_distinct(row_names, Class::ColumnAlreadyExists)?;
        for (name, _) in assignments {
            if input
                .key
                .iter()
                .any(|key| self.dialect.same_name(&key.name, &name.text))
            {
                return Err(invalid("REDUCE cannot change the key.").at(name.span));
            }
        }
        let [reduced_name, new_name] = row_names;
        let reduced_row = self.copy_columns(&input.rows.output);
        let new_row = self.copy_columns(&input.rows.output);
        let mut scope = NameScope::new(Some(&reduced_name.text), &reduced_row);
        scope.add(Some(&new_name.text), &new_row);
        let values = self.resolve_assignments(assignments, &reduced_row, &scope)?;
        Ok(ResolvedSummary {
            title: "Reduce",
            function: Rc::new(WindowSummary::Reduce {
                both: [reduced_row, new_row].concat(),
                values,
            }),
            columns: self.copy_columns(&input.rows.output),
            result: SummaryResult::InputRow,
        })
    }

    /// Resolves `PROCESS (query)`. It becomes a program whose one state is the list `window_rows`,
    /// and whose one statement emits the query's rows.
    fn resolve_window_query(
        &mut self,
        query: &'a Query,
        input: &OpenedStream,
    ) -> Result<ResolvedSummary> {
        let row = self.copy_columns(&input.rows.output);
        let states = vec![new_state("window_rows", StateKind::List, row)];
        let plan = self.in_block(states.iter().enumerate(), &[], |this| {
            this.resolve_local_query(query)
        })?;
        let columns = self.copy_columns(&plan.output);
        let blocks = vec![(Block::End, vec![Command::Emit(MAIN_OUTPUT, plan)])];
        let program = self.finish_program(states, blocks, vec![columns.clone()], query.span)?;
        Ok(ResolvedSummary {
            title: "Process",
            function: Rc::new(WindowSummary::Whole(program)),
            result: SummaryResult::Items(columns.iter().map(NamedExpr::passthrough).collect()),
            columns,
        })
    }
}
