//! What the analyzer hands to the optimizer. Spark calls this stage of a query
//! `QueryExecution.analyzed`.

use std::rc::Rc;

use super::columns::Columns;
use super::{Plan, Subquery};

/// One query with every name resolved and every expression typed.
pub struct Analyzed {
    pub(super) plan: Rc<Plan>,
    /// The subqueries that its expressions refer to, each at the position of its id.
    pub(super) subqueries: Vec<Subquery>,
    /// The optimizer goes on from here, so that the columns it makes get ids of their own.
    pub(super) columns: Columns,
}
