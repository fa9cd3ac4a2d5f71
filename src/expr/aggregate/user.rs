//! Aggregates that a script defines. Their programs are plans, which this layer knows only through
//! [`UserAggregateDefinition`].

use std::any::Any;
use std::fmt;
use std::rc::Rc;

use crate::base::error::Result;
use crate::data::{Row, Value};

/// An accumulator is one packed value, and NULL until its first row.
pub trait UserAggregateDefinition: Any {
    fn name(&self) -> &str;
    /// Whether two accumulators make one of the same size. If not, each has to keep all its rows.
    fn merges(&self) -> bool;
    fn add(&self, state: &Value, arguments: Row) -> Result<Value>;
    fn merge(&self, state: &Value, other: &Value) -> Result<Value>;
    fn result(&self, state: &Value) -> Result<Value>;
}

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
