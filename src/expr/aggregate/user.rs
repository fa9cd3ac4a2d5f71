//! Aggregates that a script defines with `CREATE AGGREGATE`.
//!
//! Their programs are plans, and plans belong to a later layer than expressions. This layer
//! therefore knows them only through the trait [`UserAggregateDefinition`].

use std::fmt;
use std::rc::Rc;

use crate::base::error::Result;
use crate::data::{Row, Value};

/// The operations of a user's aggregate. Its accumulator is one packed value, which is NULL until
/// the first row.
pub trait UserAggregateDefinition {
    fn name(&self) -> &str;

    /// Whether two accumulators merge into one of the same size. If not, each has to keep all its
    /// rows.
    fn merges(&self) -> bool;

    /// The accumulator after one more row.
    fn add(&self, state: &Value, arguments: Row) -> Result<Value>;

    /// The accumulator for the rows of both `state` and `other`.
    fn merge(&self, state: &Value, other: &Value) -> Result<Value>;

    fn result(&self, state: &Value) -> Result<Value>;
}

/// A shared handle to a definition. Two handles are equal if they refer to the same one.
#[derive(Clone)]
pub struct UserAggregateFunction(pub Rc<dyn UserAggregateDefinition>);

impl PartialEq for UserAggregateFunction {
    fn eq(&self, other: &UserAggregateFunction) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for UserAggregateFunction {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0.name())
    }
}
