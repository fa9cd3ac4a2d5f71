//! MATCH_RECOGNIZE: Flink's `StreamExecMatch`. It reads each key's rows in order of time, and a
//! match is final once it is found, so its output only inserts.

use super::column_role::ColumnRole;
use super::extension::PlannerExtension;
use super::operator_input::OperatorInput;
use super::stateful::StatefulNode;
use super::stream::Stream;
use super::stream_planner::StreamPlanner;
use crate::base::error::Result;
use crate::expr::{Attribute, Expr};
use crate::flink::operators::{CepOperator, Stamp};
use crate::plan::{MatchRecognize, Pick, Plan, Probe};

impl<'a, E: PlannerExtension> StreamPlanner<'a, E> {
    pub(super) fn translate_pattern(
        &mut self,
        plan: &'a Plan,
        clause: &MatchRecognize,
    ) -> Result<Stream> {
        let input = self.translate(plan.input())?;
        let time = &clause.order[0];
        let clock = self.require_time_order(&input, time, "MATCH_RECOGNIZE")?;

        let probed = clause.probes.iter().map(|probe| &probe.operand);
        let tie_breakers = clause.order[1..].iter().map(|key| &key.expr);
        let operands = probed.chain(tie_breakers).cloned().collect();
        let key = clause.partition.iter().map(Attribute::expr).collect();
        let rows = OperatorInput::of_rows(&input, key)
            .with_time(clock, &time.expr)
            .with_operands(operands);

        let operator = CepOperator {
            clause: clause.clone(),
            clock,
            width: input.layout.len(),
        };
        let node = StatefulNode::new("match", "Pattern", Stamp::by(clock), operator);
        let mut stream = self.add_keyed(node, vec![rows], &plan.output);
        for measure in &clause.measures {
            if is_match_time(&measure.expr, &clause.probes) {
                stream
                    .roles
                    .push((measure.column.clone(), ColumnRole::Time(clock)));
            }
        }
        Ok(stream)
    }
}

/// Whether a measure is just `MATCH_ROWTIME()` or `MATCH_PROCTIME()`, and so a time attribute.
fn is_match_time(measure: &Expr, probes: &[Probe]) -> bool {
    probes.iter().any(|probe| {
        matches!(probe.pick, Pick::MatchTime) && measure.as_column() == Some(&probe.column)
    })
}
