//! A typed call of an aggregate function, and the questions that planners ask about one: what it
//! reads from each row, what its accumulator is like, and whether duplicates or the order of the
//! rows can change its result.

use super::function::{AggregateFunction, BitwiseOperator};
use super::syntax::AggregateSyntax;
use super::user::UserAggregateFunction;
use crate::data::DataType;
use crate::expr::{Attribute, Expr, ExprOp, Naming};

/// An aggregate function applied to its arguments. Spark calls this an `AggregateExpression`.
#[derive(Clone, Debug, PartialEq)]
pub struct AggregateCall {
    pub function: AggregateFunction,
    /// The name that the query used, in lower case.
    pub name: &'static str,
    /// The arguments that are read from each row. Constant ones are part of `function`.
    pub arguments: Vec<Expr>,
    /// The condition of `FILTER (WHERE ...)`.
    pub filter: Option<Expr>,
    pub distinct: bool,
    /// Whether a sum that overflows becomes NULL, as in `try_sum`.
    pub forgives_overflow: bool,
    /// The type of the result.
    pub data_type: DataType,
    /// The types of the accumulator's values.
    pub state_types: Vec<DataType>,
}

/// An aggregate call, and the column that its results become.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedCall {
    pub call: AggregateCall,
    pub column: Attribute,
}

/// How Spark has to store an accumulator, from the easiest to the hardest. The hardest among an
/// aggregate's calls decides which operator runs them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum BufferStorage {
    /// Slots of a fixed width, which `HashAggregateExec` updates in place in its hash table.
    #[default]
    Fixed,
    /// A string, which might outgrow its slot. `SortAggregateExec` sorts the rows instead, and
    /// holds one group at a time.
    Variable,
    /// An object that grows, which `ObjectHashAggregateExec` keeps in an ordinary hash map.
    Object,
}

impl AggregateCall {
    /// The `value` of the one row that meets `filter`, which is one cell of a PIVOT.
    pub fn pivot_first(value: Expr, filter: Expr) -> AggregateCall {
        let data_type = value.data_type;
        AggregateCall {
            function: AggregateFunction::PivotFirst,
            name: "pivotfirst",
            arguments: vec![value],
            filter: Some(filter),
            distinct: false,
            forgives_overflow: false,
            data_type,
            state_types: vec![data_type],
        }
    }

    /// A call of an aggregate that the script defines.
    pub fn of_user(
        user: UserAggregateFunction,
        syntax: AggregateSyntax,
        data_type: DataType,
    ) -> AggregateCall {
        AggregateCall {
            function: AggregateFunction::User(user),
            name: "user aggregate",
            arguments: syntax.arguments,
            filter: syntax.filter,
            distinct: syntax.distinct,
            forgives_overflow: false,
            data_type,
            state_types: vec![DataType::String],
        }
    }

    pub fn user(&self) -> Option<&UserAggregateFunction> {
        match &self.function {
            AggregateFunction::User(user) => Some(user),
            _ => None,
        }
    }

    /// The function's name for plans and messages, whether it is built in or the script's own.
    pub fn shown_name(&self) -> &str {
        self.user().map_or(self.name, |user| user.0.name())
    }

    /// The call as text, such as `sum(DISTINCT price) FILTER (WHERE paid)`.
    pub fn describe(&self, naming: Naming) -> String {
        let name = self.shown_name();
        let distinct = if self.distinct { "DISTINCT " } else { "" };
        let arguments = naming.exprs(&self.arguments);
        let mut text = format!("{name}({distinct}{arguments})");
        if let Some(filter) = &self.filter {
            text += &format!(" FILTER (WHERE {})", naming.expr(filter));
        }
        text
    }

    /// The arguments, then the filter.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.arguments.iter().chain(&self.filter)
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.arguments.iter_mut().chain(&mut self.filter)
    }

    /// What an operator has to compute from each row: the arguments, then the filter.
    ///
    /// Each argument is wrapped in `CASE WHEN filter`, so it is not computed for a row that the
    /// filter rejects. `sum(10 / n) FILTER (WHERE n <> 0)` therefore never divides by zero.
    pub fn inputs(&self) -> Vec<Expr> {
        let Some(filter) = &self.filter else {
            return self.arguments.clone();
        };
        let mut inputs = Vec::new();
        for argument in &self.arguments {
            let arm = vec![filter.clone(), argument.clone()];
            inputs.push(Expr::new(ExprOp::Case, arm, argument.data_type));
        }
        inputs.push(filter.clone());
        inputs
    }

    /// Whether the accumulator grows with the rows, so that it has to be kept outside a hash
    /// table's fixed slots.
    pub fn collects(&self) -> bool {
        matches!(
            self.function,
            AggregateFunction::Collected(_) | AggregateFunction::ApproxPercentile(_)
        )
    }

    pub fn storage(&self) -> BufferStorage {
        let holds_string = self
            .state_types
            .iter()
            .any(|part| part.is_string_or_binary());
        if self.collects() {
            BufferStorage::Object
        } else if holds_string {
            BufferStorage::Variable
        } else {
            BufferStorage::Fixed
        }
    }

    /// Whether the result is the same however often each row is repeated.
    pub fn ignores_duplicates(&self) -> bool {
        match self.function {
            AggregateFunction::Min
            | AggregateFunction::Max
            | AggregateFunction::FirstOrLast { .. }
            | AggregateFunction::Bitwise(BitwiseOperator::And | BitwiseOperator::Or) => true,
            _ => self.distinct,
        }
    }

    /// Whether the order in which rows arrive can change the result.
    pub fn depends_on_order(&self) -> bool {
        use AggregateFunction::{Avg, Bitwise, CentralMoment, Count, Max, Min, Sum};
        match self.function {
            Count | Min | Max | Bitwise(_) => false,
            // Floating-point addition rounds at each step, so it is not associative.
            Sum | Avg | CentralMoment(_) => self.arguments[0].data_type.is_floating(),
            _ => true,
        }
    }

    /// An AVG as Flink computes it once its planner has rewritten it to `SUM / COUNT`. Any other
    /// call stays as it is.
    ///
    /// An AVG by itself adds up in a BIGINT or a DOUBLE. A SUM adds up in the type of its argument,
    /// so the total of an INT can wrap around, and that of a FLOAT keeps only seven digits.
    pub fn with_mean_from_sum(mut self) -> AggregateCall {
        let is_primitive = self.data_type.is_integer() || self.data_type.is_floating();
        if self.function == AggregateFunction::Avg && is_primitive {
            self.state_types[0] = self.data_type;
        }
        self
    }
}
