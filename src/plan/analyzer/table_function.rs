//! Table-valued functions, which stand in FROM where a table would.
//!
//! Weir has Spark's `range`, which Spark keeps in `TableFunctionRegistry`, and Flink's windowing
//! functions, which `flink/time_windows.rs` resolves.

use std::rc::Rc;

use super::Analyzer;
use super::flink::TimeWindowType;
use crate::base::error::{Class, Error, Result};
use crate::base::limits;
use crate::data::{DataType, Value};
use crate::expr::functions::check_arity;
use crate::plan::{Node, Plan, Range};
use crate::sql::ast::{Argument, ArgumentValue, Name};

/// The table functions that Spark has and Weir lacks, separated by spaces.
const UNSUPPORTED_IN_SPARK: &str = "collations explode explode_outer inline inline_outer \
                                    json_tuple posexplode posexplode_outer python_worker_logs \
                                    sql_keywords stack variant_explode variant_explode_outer";

impl<'a> Analyzer<'a> {
    pub(super) fn resolve_table_function(
        &mut self,
        name: &Name,
        arguments: &'a [Argument],
    ) -> Result<Rc<Plan>> {
        let function = name.text.to_lowercase();
        if self.dialect.is_spark() {
            if function == "range" {
                return self.resolve_range(arguments);
            }
            if UNSUPPORTED_IN_SPARK.split(' ').any(|real| real == function) {
                let feature = format!("the table function {}", name.text.to_uppercase());
                return Err(Error::unsupported(feature).at(name.span));
            }
        } else if let Some(window_type) = TimeWindowType::named(&function) {
            return self.resolve_window_table_function(window_type, arguments);
        }
        let message = format!(
            "{:?} SQL has no table function `{}`.",
            self.dialect.engine, name.text
        );
        Err(Class::UnresolvableTableValuedFunction.at(name.span, message))
    }

    /// Resolves `range(end)`, or `range(start, end, step, tasks)` with the last two optional.
    fn resolve_range(&mut self, arguments: &'a [Argument]) -> Result<Rc<Plan>> {
        check_arity("range", &(1..=4), arguments.len())?;
        let mut numbers = Vec::new();
        for argument in arguments {
            numbers.push(self.evaluate_range_argument(argument)?);
        }
        if numbers.len() == 1 {
            numbers.insert(0, 0);
        }
        let start = numbers[0];
        let end = numbers[1];
        let step = numbers.get(2).copied().unwrap_or(1);
        let tasks = numbers.get(3).copied();
        if step == 0 || tasks.is_some_and(|tasks| tasks < 1) {
            let message = "A range needs a step other than 0, and at least one task.";
            return Err(Class::WeirInvalidQuery.error(message));
        }

        let steps_toward_end = (end > start) == (step > 0);
        let rows = if steps_toward_end {
            end.abs_diff(start).div_ceil(step.unsigned_abs())
        } else {
            0
        };
        limits::RANGE_ROWS.check(rows)?;
        if let Some(tasks) = tasks {
            limits::TASKS.check(tasks as u64)?;
        }
        let range = Range {
            start,
            step,
            rows,
            tasks: tasks.map(|tasks| tasks as u32),
        };
        let id = self.new_column("id", DataType::BigInt);
        Ok(Plan::with_output(Node::Range(range), Vec::new(), vec![id]))
    }

    fn evaluate_range_argument(&mut self, argument: &'a Argument) -> Result<i64> {
        let mismatch =
            || Class::DatatypeMismatch.error("The arguments of `range` are whole numbers.");
        let ArgumentValue::Expr(syntax) = &argument.value else {
            return Err(mismatch());
        };
        match self.evaluate_constant(syntax, "range")? {
            (Value::Int(number), data_type) if data_type.is_integer() => Ok(number),
            // This allows `range(1e6)`.
            (Value::Float(number), _) => Ok(number as i64),
            _ => Err(mismatch().at(syntax.span)),
        }
    }
}
