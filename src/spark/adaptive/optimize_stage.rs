//! Runs the rules that fit a new stage's tasks to the shuffles that it reads, and picks the
//! decisions that are worth reporting. Spark's `queryStageOptimizerRules`.

use std::rc::Rc;

use super::coalesce::{Coalescing, coalesce_partitions};
use super::local_read::{LocalRead, read_locally};
use super::skew::split_skewed_rebalances;
use crate::base::settings::Settings;
use crate::spark::physical::{PhysicalPlan, SkewFinding, SkewOutcome};
use crate::spark::stage::Stage;

/// What one rule decided about the shuffles that a stage reads.
pub enum StageDecision {
    Skew(SkewFinding),
    Coalescing(Coalescing),
    LocalRead(LocalRead),
}

/// Optimizes `body`: the operators of a stage that is about to start, without its own exchange.
pub fn optimize_stage(
    body: &Rc<PhysicalPlan>,
    stages: &[Stage],
    settings: &Settings,
) -> (Rc<PhysicalPlan>, Vec<StageDecision>) {
    // The order matters. Coalescing works around the splits, and a local read aims for the number
    // of tasks that coalescing chose.
    let (split, rebalance_findings) = split_skewed_rebalances(body, stages, settings);
    let (coalesced, coalescings) = coalesce_partitions(&split, stages, settings);
    let (optimized, local_reads) = read_locally(&coalesced, stages, settings);

    // The joins were examined for skew during re-planning, but only now is that plan certain to
    // run.
    let join_findings = body.joins().flat_map(|join| join.skew_findings.clone());
    let findings = worth_reporting(join_findings.chain(rebalance_findings));
    let mut decisions: Vec<StageDecision> = findings.into_iter().map(StageDecision::Skew).collect();
    for coalescing in coalescings {
        let is_replaced = local_reads
            .iter()
            .any(|read| read.is_applied() && coalescing.stages.contains(&read.stage));
        if !is_replaced {
            decisions.push(StageDecision::Coalescing(coalescing));
        }
    }
    decisions.extend(local_reads.into_iter().map(StageDecision::LocalRead));
    (optimized, decisions)
}

/// The findings for all skewed shuffles. If there is none, the finding that came nearest.
fn worth_reporting(findings: impl Iterator<Item = SkewFinding>) -> Vec<SkewFinding> {
    let (even, skewed): (Vec<_>, Vec<_>) =
        findings.partition(|finding| finding.outcome == SkewOutcome::NotSkewed);
    if !skewed.is_empty() {
        return skewed;
    }
    let per_mille_of_median =
        |finding: &SkewFinding| u128::from(finding.largest.0) * 1000 / u128::from(finding.median.0);
    Vec::from_iter(even.into_iter().max_by_key(per_mille_of_median))
}
