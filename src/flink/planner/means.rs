//! Which of Flink's two ways of computing AVG a GROUP BY gets.
//!
//! Calcite's `AggregateReduceFunctionsRule` rewrites all the AVGs and SUMs of an aggregate to plain
//! sums and counts, and Flink keeps the cheaper of the two plans. That would be invisible, except
//! that a sum of INTs can wrap around where their AVG does not. So the result of `AVG(x)` can
//! depend on which other aggregates stand beside it.

use crate::expr::Expr;
use crate::expr::aggregate::{AggregateCall, AggregateFunction};
use crate::plan::{Aggregate, Plan};

/// The calls of `aggregate` as Flink plans them. It rewrites them if one is a variance, or if that
/// leaves fewer to compute.
pub(super) fn planned_calls(input: &Plan, aggregate: &Aggregate) -> Vec<AggregateCall> {
    let calls = || aggregate.calls.iter().map(|named| &named.call);
    let has_variance =
        calls().any(|call| matches!(call.function, AggregateFunction::CentralMoment(_)));
    let as_written = calls().map(|call| Computation::new(&call.function, call, input));
    let rewritten = calls().flat_map(|call| parts_of(call, input, aggregate));
    if has_variance || count_distinct(rewritten) < count_distinct(as_written) {
        calls()
            .cloned()
            .map(AggregateCall::with_mean_from_sum)
            .collect()
    } else {
        calls().cloned().collect()
    }
}

/// What the planner compares to find that two calls are the same.
#[derive(PartialEq)]
struct Computation<'c> {
    function: &'c AggregateFunction,
    arguments: &'c [Expr],
    is_distinct: bool,
    filter: Option<&'c Expr>,
}

impl<'c> Computation<'c> {
    /// `function` over the arguments of `call`. The count of a value that is never NULL is
    /// `COUNT(*)`.
    fn new(
        function: &'c AggregateFunction,
        call: &'c AggregateCall,
        input: &Plan,
    ) -> Computation<'c> {
        let counts_rows = *function == AggregateFunction::Count
            && !call.distinct
            && never_reads_null(call, input);
        let arguments = if counts_rows {
            &[]
        } else {
            &call.arguments[..]
        };
        Computation {
            function,
            arguments,
            is_distinct: call.distinct,
            filter: call.filter.as_ref(),
        }
    }
}

/// What the rule computes in place of `call`.
fn parts_of<'c>(
    call: &'c AggregateCall,
    input: &Plan,
    aggregate: &Aggregate,
) -> Vec<Computation<'c>> {
    let part = |function| Computation::new(function, call, input);
    // A sum needs a count only to tell that it has had no value, and so is NULL.
    let always_has_value =
        never_reads_null(call, input) && call.filter.is_none() && !aggregate.keys.is_empty();
    match call.function {
        AggregateFunction::Sum if always_has_value => vec![part(&AggregateFunction::Sum)],
        AggregateFunction::Sum | AggregateFunction::Avg => {
            vec![
                part(&AggregateFunction::Sum),
                part(&AggregateFunction::Count),
            ]
        }
        _ => vec![part(&call.function)],
    }
}

fn never_reads_null(call: &AggregateCall, input: &Plan) -> bool {
    call.arguments
        .iter()
        .all(|argument| !argument.is_nullable(&|column| !input.is_declared_not_null(column)))
}

fn count_distinct<'c>(computations: impl Iterator<Item = Computation<'c>>) -> usize {
    let mut distinct = Vec::new();
    for computation in computations {
        if !distinct.contains(&computation) {
            distinct.push(computation);
        }
    }
    distinct.len()
}
