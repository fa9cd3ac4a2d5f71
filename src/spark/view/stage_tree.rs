//! Cuts a physical plan at its exchanges into cards: one for each stage, or for the part that will
//! become one.

use std::rc::Rc;

use crate::base::units::Bytes;
use crate::expr::SubqueryId;
use crate::spark::physical::{Physical, PhysicalOp, Read};
use crate::spark::{CodegenId, Execution, Stage};

/// A union of more sides than this shows only its first two.
const UNION_SIDES_MAX: usize = 3;

pub struct StageCard<'a> {
    pub top: &'a Rc<Physical>,
    pub stage: Option<&'a Stage>,
    /// In the order that rows pass them.
    pub parts: Vec<CardPart<'a>>,
    pub inputs: Vec<StageCard<'a>>,
    /// How the next stage reads this one, if not a partition a task.
    pub reads: Option<&'a [Read]>,
    /// The subquery whose value this card gives.
    pub subquery: Option<SubqueryId>,
}

#[derive(Clone, Copy)]
pub enum CardPart<'a> {
    /// An operator, with its position in the stage's counts of rows.
    Node(usize, &'a Rc<Physical>),
    /// Starts the operators of this side of a union, which are not fed by those before them.
    Side(usize),
    SidesLeftOut(usize),
}

/// The last card of each subquery and then of the query, as they stand now.
pub fn current(execution: &Execution) -> Vec<StageCard<'_>> {
    // They run one after another, and each ends in the only stage of its plan that has no exchange
    // on top.
    let mut last_stages = execution
        .stages
        .iter()
        .filter(|stage| !stage.plan.is_exchange());
    let cut = |(subquery, first_plan)| {
        let card = match last_stages.next() {
            stage if subquery == execution.subquery() => {
                StageCard::cut(&execution.plan, stage, execution)
            }
            Some(stage) => StageCard::cut(&stage.plan, Some(stage), execution),
            None => StageCard::cut(first_plan, None, execution),
        };
        StageCard { subquery, ..card }
    };
    first_plans(execution).map(cut).collect()
}

/// The same, as they were planned before anything ran.
pub fn initial(execution: &Execution) -> Vec<StageCard<'_>> {
    first_plans(execution)
        .map(|(subquery, plan)| StageCard {
            subquery,
            ..StageCard::cut(plan, None, execution)
        })
        .collect()
}

fn first_plans(execution: &Execution) -> impl Iterator<Item = (Option<SubqueryId>, &Rc<Physical>)> {
    execution
        .initial_subqueries
        .iter()
        .map(|(id, plan)| (Some(*id), plan))
        .chain([(None, &execution.initial_plan)])
}

impl<'a> StageCard<'a> {
    /// The card of the stage whose top is `top`, with the cards of all stages before it.
    fn cut(
        top: &'a Rc<Physical>,
        stage: Option<&'a Stage>,
        execution: &'a Execution,
    ) -> StageCard<'a> {
        let mut card = StageCard {
            top,
            stage,
            parts: Vec::new(),
            inputs: Vec::new(),
            reads: None,
            subquery: None,
        };
        card.gather(top, None, &mut 0, execution);
        card
    }

    fn gather(
        &mut self,
        node: &'a Rc<Physical>,
        reads: Option<&'a [Read]>,
        next_position: &mut usize,
        execution: &'a Execution,
    ) {
        let position = std::mem::replace(next_position, *next_position + 1);
        match &node.op {
            PhysicalOp::Stage { id, plan } => self.inputs.push(StageCard {
                reads,
                ..StageCard::cut(plan, Some(&execution.stages[id.index()]), execution)
            }),
            _ if node.is_exchange() && position > 0 => {
                self.inputs.push(StageCard::cut(node, None, execution))
            }
            PhysicalOp::Union { .. } => {
                let mut starts = Vec::new();
                for (side, input) in node.inputs.iter().enumerate() {
                    starts.push(self.parts.len());
                    self.parts.push(CardPart::Side(side + 1));
                    self.gather(input, None, next_position, execution);
                }
                if starts.len() > UNION_SIDES_MAX {
                    self.parts.truncate(starts[2]);
                    self.parts.push(CardPart::SidesLeftOut(starts.len() - 2));
                }
                self.parts.push(CardPart::Node(position, node));
            }
            op => {
                let reads = if let PhysicalOp::ShuffleRead(reads) = op {
                    Some(reads.as_slice())
                } else {
                    None
                };
                node.shown_below()
                    .iter()
                    .for_each(|input| self.gather(input, reads, next_position, execution));
                self.parts.push(CardPart::Node(position, node));
            }
        }
    }

    pub fn nodes(&self) -> impl Iterator<Item = (usize, &'a Rc<Physical>)> {
        self.parts.iter().filter_map(|part| {
            if let CardPart::Node(position, node) = *part {
                Some((position, node))
            } else {
                None
            }
        })
    }

    /// This card and all before it.
    pub fn all(&self) -> Vec<&StageCard<'a>> {
        [self]
            .into_iter()
            .chain(self.inputs.iter().flat_map(StageCard::all))
            .collect()
    }

    /// Spark generates code for a stage only when it starts it.
    pub fn fused(&self, position: usize) -> Option<CodegenId> {
        self.stage?.plan.nodes().nth(position)?.group
    }

    pub fn partition_sizes(&self) -> &[Bytes] {
        self.stage.map_or(&[], |stage| &stage.stats.partition_bytes)
    }

    pub fn is_broadcast(&self) -> bool {
        matches!(self.top.op, PhysicalOp::BroadcastExchange(_))
    }

    pub fn is_running(&self) -> bool {
        self.stage
            .is_some_and(|stage| stage.tasks() > 0 && stage.tasks_launched > stage.tasks_done)
    }
}
