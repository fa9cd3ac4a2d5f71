//! Finds the operators that Spark would compile into one loop, as its `CollapseCodegenStages` does.
//!
//! In *whole-stage codegen*, neighbouring operators become one Java method, and a row passes from
//! one to the next in local variables. `EXPLAIN` marks the members of group 1 with `*(1)`.
//!
//! Weir only shows the groups. Its own operators hand each other batches either way.

use std::rc::Rc;

use super::aggregate::PhysicalCall;
use super::join_choice::JoinStrategy;
use super::node::{CodegenId, LimitScope, PhysicalOp, PhysicalPlan};
use super::scan::{Scan, ScanSource};
use crate::base::settings::{self, Settings};
use crate::expr::aggregate::{AggregateFunction, BufferStorage};

/// Hands out the ids of groups, from 1 up. Under AQE, the ids run on from one stage to the next.
#[derive(Clone, Default)]
pub struct CodegenIds {
    last: CodegenId,
}

impl CodegenIds {
    /// The plan with each node's `codegen_id` set. Groups are numbered from the leaves up.
    pub fn assign(&mut self, plan: &PhysicalPlan, settings: &Settings) -> Rc<PhysicalPlan> {
        let mut ids = Vec::new();
        if settings.get(&settings::CODEGEN) {
            self.visit(plan, None, &mut ids);
        }
        with_ids(plan, &mut ids.into_iter())
    }

    /// Appends the id of `node` and of each node below it to `ids`, parents first.
    ///
    /// A group gets its number only after the groups below it. So until then, its members are
    /// collected as positions in `ids`. `parent_group` is the group that `node` may join.
    fn visit(
        &mut self,
        node: &PhysicalPlan,
        parent_group: Option<&mut Vec<usize>>,
        ids: &mut Vec<Option<CodegenId>>,
    ) {
        let position = ids.len();
        ids.push(None);

        // Spark starts no group just to scan literal rows.
        let is_values = matches!(
            node.op,
            PhysicalOp::Scan(Scan {
                source: ScanSource::Values(_),
                ..
            })
        );
        let is_lone_values = is_values && parent_group.is_none();

        let mut new_group = Vec::new();
        let mut inputs_group = None;
        if supports_codegen(node) && !is_lone_values {
            let group = parent_group.unwrap_or(&mut new_group);
            group.push(position);
            // A shuffled join pulls from two iterators, so each of its sides is a loop of its own.
            if !node.join_strategy().is_some_and(JoinStrategy::is_shuffled) {
                inputs_group = Some(group);
            }
        }
        if !node.is_reused {
            for input in &node.inputs {
                self.visit(input, inputs_group.as_deref_mut(), ids);
            }
        }

        if !new_group.is_empty() {
            self.last.0 += 1;
            for member in new_group {
                ids[member] = Some(self.last);
            }
        }
    }
}

/// Copies the plan, and gives its nodes the `ids` in the order in which `visit` listed them.
fn with_ids(
    node: &PhysicalPlan,
    ids: &mut impl Iterator<Item = Option<CodegenId>>,
) -> Rc<PhysicalPlan> {
    let mut copy = node.clone();
    copy.codegen_id = ids.next().flatten();
    if !node.is_reused {
        for input in &mut copy.inputs {
            *input = with_ids(input, ids);
        }
    }
    Rc::new(copy)
}

fn supports_codegen(node: &PhysicalPlan) -> bool {
    match &node.op {
        PhysicalOp::Scan(scan) => matches!(
            scan.source,
            ScanSource::Range(_) | ScanSource::OneRow | ScanSource::Values(_)
        ),
        PhysicalOp::Project(_)
        | PhysicalOp::Filter(_)
        | PhysicalOp::Sort { .. }
        | PhysicalOp::Expand(_)
        | PhysicalOp::ColumnarToRow => true,
        PhysicalOp::Union { is_aligned } => !is_aligned,
        PhysicalOp::Limit(scope, _) => *scope != LimitScope::Collect,
        PhysicalOp::Aggregate(aggregate) => aggregate.calls.iter().all(is_compilable),
        PhysicalOp::Join(join) => {
            join.strategy() != JoinStrategy::Cartesian && !join.needs_one_task()
        }
        _ => false,
    }
}

/// Only an accumulator that Spark writes as expressions over fixed slots can be compiled.
fn is_compilable(call: &PhysicalCall) -> bool {
    let call = &call.named.call;
    call.storage() == BufferStorage::Fixed
        && !matches!(
            call.function,
            AggregateFunction::PivotFirst | AggregateFunction::ApproxCountDistinct
        )
}
