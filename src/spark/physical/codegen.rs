//! Which operators Spark compiles into one loop, a WholeStageCodegen. Rows pass between those in
//! registers.
//!
//! Weir only shows the groups: its own operators hand each other batches either way.

use std::rc::Rc;

use super::{JoinStrategy, LimitScope, Physical, PhysicalOp, Scan, ScanSource};
use crate::base::settings::{self, Settings};
use crate::expr::aggregate::{AggregateFunction, BufferStorage, NamedCall};

/// The number in `*(1)`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CodegenId(pub u32);

fn can_fuse(node: &Physical) -> bool {
    match &node.op {
        PhysicalOp::Scan(Scan { source, .. }) => {
            matches!(
                source,
                ScanSource::Range(_) | ScanSource::OneRow | ScanSource::Values(_)
            )
        }
        PhysicalOp::Project(_)
        | PhysicalOp::Filter(_)
        | PhysicalOp::Sort { .. }
        | PhysicalOp::Expand(_)
        | PhysicalOp::ColumnarToRow => true,
        PhysicalOp::Union { is_aligned } => !is_aligned,
        PhysicalOp::Limit(scope, _) => *scope != LimitScope::Collect,
        // Only accumulators that Spark writes as expressions over fixed slots can be compiled.
        PhysicalOp::Aggregate(aggregate) => {
            aggregate.calls.iter().all(|(NamedCall { call, .. }, _)| {
                call.storage() == BufferStorage::Fixed
                    && !matches!(
                        call.function,
                        AggregateFunction::Only | AggregateFunction::ApproxCountDistinct
                    )
            })
        }
        PhysicalOp::Join(join) => {
            join.strategy() != JoinStrategy::Cartesian && !join.needs_one_task()
        }
        _ => false,
    }
}

/// The plan with each node's group noted. Groups are numbered from the leaves up, after `last`.
pub fn marked(plan: &Rc<Physical>, settings: &Settings, last: &mut CodegenId) -> Rc<Physical> {
    fn note(node: &Physical, groups: &mut impl Iterator<Item = Option<CodegenId>>) -> Rc<Physical> {
        let group = groups.next().flatten();
        let inputs = node.inputs.iter().map(|input| {
            if node.is_reused {
                input.clone()
            } else {
                note(input, groups)
            }
        });
        Rc::new(Physical {
            group,
            inputs: inputs.collect(),
            ..node.clone()
        })
    }
    let mut groups = Vec::new();
    if settings.get(&settings::CODEGEN) {
        visit(plan, None, &mut groups, last);
    }
    note(plan, &mut groups.into_iter())
}

/// `members` are the places in `groups` of the parent's group, if this node may join it.
fn visit(
    node: &Physical,
    members: Option<&mut Vec<usize>>,
    groups: &mut Vec<Option<CodegenId>>,
    last: &mut CodegenId,
) {
    let (mut own, place) = (Vec::new(), groups.len());
    groups.push(None);
    let is_lone_table = members.is_none()
        && matches!(
            node.op,
            PhysicalOp::Scan(Scan {
                source: ScanSource::Values(_),
                ..
            })
        );
    let mut members = (can_fuse(node) && !is_lone_table).then(|| members.unwrap_or(&mut own));
    members.iter_mut().for_each(|members| members.push(place));
    // A shuffled join pulls from two iterators, so each of its sides is a loop of its own.
    let passes_on = !node
        .as_join()
        .is_some_and(|join| join.strategy().is_shuffled());
    for input in node.inputs.iter().filter(|_| !node.is_reused) {
        visit(
            input,
            members.as_deref_mut().filter(|_| passes_on),
            groups,
            last,
        );
    }
    last.0 += u32::from(!own.is_empty());
    own.into_iter()
        .for_each(|member| groups[member] = Some(*last));
}
