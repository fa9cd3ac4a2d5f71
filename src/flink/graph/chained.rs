//! The stateless operators that are chained behind the head of a vertex, or onto an edge.

use std::rc::Rc;

use crate::flink::operators::StatelessOperator;

/// A stateless operator in a chain.
#[derive(Clone)]
pub struct ChainedOperator {
    pub operator: StatelessOperator,
    /// `None` for one that only arranges columns for the next operator.
    pub name: Option<Rc<str>>,
    /// Each one that has a name gets an id, once the graph is complete.
    pub id: Option<OperatorId>,
}

/// A place at which rows and time are counted: the head of a vertex, an edge, or a chained
/// operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OperatorId(pub usize);
