//! Runs a script's queries one after another: each subquery that gives a single row, and then the
//! query itself.

use super::{Execution, Tick};
use crate::base::error::{Class, Result};
use crate::data::{Batch, Value};
use crate::expr::{self, Expr, SubqueryId};
use crate::protocol::StageId;
use crate::spark::CodegenId;
use crate::spark::physical::codegen;
use crate::spark::planner::Planner;
use crate::spark::scheduler::event::BatchEvent;
use crate::spark::shuffle::Stats;

impl Execution {
    /// The subquery that is running, if the query itself is not yet.
    pub fn subquery(&self) -> Option<SubqueryId> {
        self.script
            .scalars
            .get(self.values.len())
            .map(|(id, _)| *id)
    }

    /// Plans the next subquery, or after the last the query, with the values of those before it
    /// filled in.
    pub(crate) fn begin_next_query(&mut self) {
        let next = self
            .script
            .scalars
            .get(self.values.len())
            .map_or(&self.script.optimized, |(_, plan)| plan);
        let known = |expr: &Expr| {
            let expr::ExprOp::Subquery(id, _) = expr.op else {
                return None;
            };
            let subquery = &self.script.subqueries[id.0 as usize];
            let position = self
                .script
                .scalars
                .iter()
                .position(|(first, _)| *first == subquery.first_id(id))?;
            Some(Expr::literal(
                self.values[position][subquery.column].clone(),
                expr.data_type,
            ))
        };
        self.logical = next.with_all_exprs(&mut |expr| expr.rewrite(&mut |part| known(part)));
        self.plan = Planner::new(&self.script.settings, &[], None).plan(&self.logical);
        if !self.is_adaptive() {
            self.plan =
                codegen::marked(&self.plan, &self.script.settings, &mut CodegenId::default());
        }
        (self.result_stage, self.fingerprints) = (None, Vec::new());
        for join in self.plan.clone().nodes().filter_map(|node| node.as_join()) {
            self.record(BatchEvent::JoinPlanned(join.choice.clone()));
        }
        self.keep_version();
        self.wake_driver();
    }

    pub(crate) fn notice_if_done(&mut self, id: StageId) -> Result<()> {
        let stage = &self.stages[id.index()];
        let Some(&Stats {
            rows, data_size, ..
        }) = stage.measured()
        else {
            return Ok(());
        };
        match self.subquery() {
            _ if self.result_stage != Some(id) => {
                self.record(BatchEvent::StageFinished {
                    stage: id,
                    rows,
                    size: data_size,
                    is_broadcast: stage.is_broadcast(),
                });
                self.wake_driver();
            }
            Some(_) if rows > 1 => {
                let error = Class::ScalarSubqueryTooManyRows.error(format!(
                    "A subquery that is used as a value gave {rows} rows."
                ));
                return Err(error.at(self
                    .subquery()
                    .and_then(|id| self.script.subqueries[id.0 as usize].plan.span)));
            }
            Some(subquery) => {
                let row = stage
                    .collected()
                    .next()
                    .map_or(vec![Value::Null; self.plan.output.len()], |rows| {
                        rows.row(0)
                    });
                self.record(BatchEvent::SubqueryFinished {
                    subquery,
                    row: Batch::from_rows(expr::types_of(&self.plan.output), [&row]),
                });
                self.values.push(row);
                self.begin_next_query();
            }
            None => self.finish(rows),
        }
        Ok(())
    }

    fn finish(&mut self, rows: u64) {
        let mut missed: Vec<StageId> = self
            .slowed
            .keys()
            .copied()
            .filter(|id| id.index() >= self.stages.len())
            .collect();
        self.scheduler.retain(|tick| {
            missed.extend(if let Tick::Slow { stage, .. } = tick {
                Some(*stage)
            } else {
                None
            });
            false
        });
        missed
            .into_iter()
            .for_each(|stage| self.record(BatchEvent::SlowingMissed { stage }));
        self.record(BatchEvent::Finished { rows });
    }
}
