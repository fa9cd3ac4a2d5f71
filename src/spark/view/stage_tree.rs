//! Cuts a physical plan at its exchanges into a tree of cards: one for each stage that has started,
//! and one for each part of the plan that will become a stage.
//!
//! A card here is only a description. `stage_cards.rs` draws it.

use std::rc::Rc;

use crate::base::units::Bytes;
use crate::expr::SubqueryId;
use crate::spark::execution::Execution;
use crate::spark::physical::{CodegenId, PhysicalOp, PhysicalPlan, ShufflePartitionSpec};
use crate::spark::stage::Stage;

/// A union of more inputs than this shows only its first few.
const UNION_SIDES_MAX: usize = 3;
const UNION_SIDES_KEPT: usize = 2;

/// One stage, started or planned, with the cards of the stages that it reads.
pub struct StageCard<'a> {
    /// The top of the stage's plan: its exchange, unless it is a result stage.
    pub top: &'a Rc<PhysicalPlan>,
    /// The stage, once it has started.
    pub stage: Option<&'a Stage>,
    /// What the card lists, in the order in which rows pass through it.
    pub parts: Vec<CardPart<'a>>,
    pub inputs: Vec<StageCard<'a>>,
    /// How the next stage reads this one, if not with one task for each partition.
    pub reads: Option<&'a [ShufflePartitionSpec]>,
    /// The scalar subquery of which this is the result stage.
    pub subquery: Option<SubqueryId>,
}

/// One entry in a card's list.
#[derive(Clone, Copy)]
pub enum CardPart<'a> {
    Operator(CardOperator<'a>),
    /// Starts the operators of a union's input with this number. Those before do not feed them.
    UnionSide(usize),
    /// Stands for this many further inputs of a union.
    UnionSidesLeftOut(usize),
}

/// An operator on a card.
#[derive(Clone, Copy)]
pub struct CardOperator<'a> {
    pub node: &'a Rc<PhysicalPlan>,
    /// The operator's position in [`PhysicalPlan::nodes`] of its stage's plan.
    pub position: usize,
}

/// The result card of each scalar subquery and then of the query, as they stand now.
pub fn current(execution: &Execution) -> Vec<StageCard<'_>> {
    // The queries run one after another, and each ends in the only one of its stages that has no
    // exchange on top.
    let mut result_stages = execution
        .stages
        .iter()
        .filter(|stage| !stage.plan.is_exchange());
    let mut cards = Vec::new();
    for (subquery, initial_plan) in initial_plans(execution) {
        let result_stage = result_stages.next();
        let plan = match result_stage {
            _ if subquery == execution.subquery() => &execution.plan,
            Some(finished) => &finished.plan,
            None => initial_plan,
        };
        cards.push(StageCard {
            subquery,
            ..StageCard::cut(plan, result_stage, execution)
        });
    }
    cards
}

/// The result card of each scalar subquery and then of the query, as planned before anything ran.
pub fn initial(execution: &Execution) -> Vec<StageCard<'_>> {
    initial_plans(execution)
        .map(|(subquery, plan)| StageCard {
            subquery,
            ..StageCard::cut(plan, None, execution)
        })
        .collect()
}

/// The initial plans in the order in which they run. The query itself has no subquery id.
fn initial_plans(
    execution: &Execution,
) -> impl Iterator<Item = (Option<SubqueryId>, &Rc<PhysicalPlan>)> {
    let subqueries = execution.initial_subqueries().iter();
    subqueries
        .map(|(id, plan)| (Some(*id), plan))
        .chain([(None, &execution.initial_plan)])
}

impl<'a> StageCard<'a> {
    /// The card of the stage whose plan is `top`, with the cards of all stages before it.
    fn cut(
        top: &'a Rc<PhysicalPlan>,
        stage: Option<&'a Stage>,
        execution: &'a Execution,
    ) -> StageCard<'a> {
        let card = StageCard {
            top,
            stage,
            parts: Vec::new(),
            inputs: Vec::new(),
            reads: None,
            subquery: None,
        };
        let mut cutter = CardCutter {
            card,
            execution,
            nodes_seen: 0,
        };
        cutter.visit(top, None);
        cutter.card
    }

    pub fn operators(&self) -> impl Iterator<Item = CardOperator<'a>> {
        self.parts.iter().filter_map(|part| match part {
            CardPart::Operator(operator) => Some(*operator),
            _ => None,
        })
    }

    /// This card and all that come before it.
    pub fn with_all_inputs(&self) -> Vec<&StageCard<'a>> {
        let mut cards = vec![self];
        cards.extend(self.inputs.iter().flat_map(StageCard::with_all_inputs));
        cards
    }

    /// The operator's codegen group. Spark generates code for a stage only when it starts it.
    pub fn codegen_id(&self, operator: CardOperator<'_>) -> Option<CodegenId> {
        self.stage?.plan.nodes().nth(operator.position)?.codegen_id
    }

    /// The reported size of every planned partition of the card's shuffle, so far.
    pub fn partition_sizes(&self) -> &[Bytes] {
        self.stage.map_or(&[], |stage| &stage.stats.partition_bytes)
    }

    pub fn largest_partition(&self) -> Bytes {
        let sizes = self.partition_sizes().iter();
        sizes.copied().max().unwrap_or_default()
    }

    pub fn is_broadcast(&self) -> bool {
        self.top.is_broadcast_exchange()
    }

    pub fn is_read_locally(&self) -> bool {
        self.reads
            .is_some_and(|reads| reads.iter().any(ShufflePartitionSpec::is_local))
    }

    pub fn is_running(&self) -> bool {
        self.stage.is_some_and(Stage::has_running_task)
    }
}

/// Walks one stage's plan, and fills in its card.
struct CardCutter<'a> {
    card: StageCard<'a>,
    execution: &'a Execution,
    nodes_seen: usize,
}

impl<'a> CardCutter<'a> {
    /// `reads` are those of the parent of `node`, if that is a shuffle read.
    fn visit(&mut self, node: &'a Rc<PhysicalPlan>, reads: Option<&'a [ShufflePartitionSpec]>) {
        let position = self.nodes_seen;
        self.nodes_seen += 1;
        match &node.op {
            PhysicalOp::Stage { id, plan } => {
                let stage = &self.execution.stages[id.index()];
                let input = StageCard::cut(plan, Some(stage), self.execution);
                self.card.inputs.push(StageCard { reads, ..input });
                return;
            }
            _ if node.is_exchange() && position > 0 => {
                self.card
                    .inputs
                    .push(StageCard::cut(node, None, self.execution));
                return;
            }
            PhysicalOp::Union { .. } => self.visit_union_sides(node),
            PhysicalOp::ShuffleRead(reads) => self.visit(node.input(), Some(reads)),
            _ => {
                for child in node.shown_children() {
                    self.visit(child, None);
                }
            }
        }
        self.card
            .parts
            .push(CardPart::Operator(CardOperator { node, position }));
    }

    /// Even a side that is left out is visited, for the stages that it reads.
    fn visit_union_sides(&mut self, union: &'a PhysicalPlan) {
        let mut side_starts = Vec::new();
        for (number, input) in (1..).zip(&union.inputs) {
            side_starts.push(self.card.parts.len());
            self.card.parts.push(CardPart::UnionSide(number));
            self.visit(input, None);
        }
        if union.inputs.len() > UNION_SIDES_MAX {
            let left_out = union.inputs.len() - UNION_SIDES_KEPT;
            self.card.parts.truncate(side_starts[UNION_SIDES_KEPT]);
            self.card.parts.push(CardPart::UnionSidesLeftOut(left_out));
        }
    }
}
