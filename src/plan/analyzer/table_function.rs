//! Functions that stand where a table does: Spark's `range` and Flink's windows.

use std::rc::Rc;

use super::Analyzer;
use crate::base::error::{Class, Error, Result};
use crate::base::limits;
use crate::base::settings::Engine;
use crate::data::{DataType, Value};
use crate::expr::functions::check_arity;
use crate::plan::{Node, Plan, Range};
use crate::sql::ast::{Argument, ArgumentValue, Name};

/// The table functions that Spark has and Weir lacks.
const MISSING_FROM_SPARK: &str = "collations explode explode_outer inline inline_outer json_tuple \
                                  posexplode posexplode_outer python_worker_logs sql_keywords \
                                  stack variant_explode variant_explode_outer";

impl<'a> Analyzer<'a> {
    pub(super) fn table_function(
        &mut self,
        name: &Name,
        arguments: &'a [Argument],
    ) -> Result<Rc<Plan>> {
        match (name.text.to_lowercase().as_str(), self.dialect.engine) {
            ("range", Engine::Spark) => self.range(arguments),
            (kind @ ("tumble" | "hop" | "cumulate" | "session"), Engine::Flink) => {
                self.window_table(kind, arguments)
            }
            (missing, Engine::Spark)
                if MISSING_FROM_SPARK.split(' ').any(|real| real == missing) =>
            {
                Err(
                    Error::unsupported(format!("the table function {}", name.text.to_uppercase()))
                        .at(name.span),
                )
            }
            _ => {
                let message = format!(
                    "{:?} SQL has no table function `{}`.",
                    self.dialect.engine, name.text
                );
                Err(Class::UnresolvableTableValuedFunction.at(name.span, message))
            }
        }
    }

    /// `range(end)`, or `range(start, end, step, tasks)` with the last two optional.
    fn range(&mut self, arguments: &'a [Argument]) -> Result<Rc<Plan>> {
        check_arity("range", &(1..=4), arguments.len())?;
        let mut numbers = Vec::new();
        for argument in arguments {
            let whole =
                || Class::DatatypeMismatch.error("The arguments of `range` are whole numbers.");
            let ArgumentValue::Expr(syntax) = &argument.value else {
                return Err(whole());
            };
            numbers.push(match self.constant(syntax, "range")? {
                (Value::Int(number), data_type) if data_type.is_integer() => number,
                (Value::Float(number), _) => number as i64,
                _ => return Err(whole().at(syntax.span)),
            });
        }
        let (start, end) = if let [end] = numbers[..] {
            (0, end)
        } else {
            (numbers[0], numbers[1])
        };
        let (step, tasks) = (
            numbers.get(2).copied().unwrap_or(1),
            numbers.get(3).copied(),
        );
        if step == 0 || tasks.is_some_and(|tasks| tasks < 1) {
            return Err(Class::WeirInvalidQuery
                .error("A range needs a step other than 0, and at least one task."));
        }
        let rows = if (end > start) == (step > 0) {
            end.abs_diff(start).div_ceil(step.unsigned_abs())
        } else {
            0
        };
        limits::RANGE_ROWS
            .check(rows)
            .and(limits::TASKS.check(tasks.unwrap_or(0) as u64))?;
        let range = Range {
            start,
            step,
            rows,
            tasks: tasks.map(|tasks| tasks as u32),
        };
        Ok(Plan::with_output(
            Node::Range(range),
            Vec::new(),
            vec![self.new_column("id", DataType::BigInt)],
        ))
    }
}
