//! Computes DISTINCT aggregates of different expressions in one pass.
//!
//! Each row is copied once for each such expression, with NULL for the others and a number that
//! tells the copies apart. Grouping by all of these leaves each distinct value once, and a second
//! aggregate reads each call's own copies. Calls that are not DISTINCT get copy 0, are computed by
//! the first aggregate and passed on by the second.

use std::rc::Rc;

use super::{RewriteReason, Rule, RuleContext};
use crate::base::error::Result;
use crate::data::{DataType, Value};
use crate::expr::aggregate::{AggregateCall, AggregateSyntax, NamedCall};
use crate::expr::{Attribute, Comparison, Expr, ExprOp, Named, Naming, columns_of, typing};
use crate::plan::{Aggregate, Node, Plan, in_terms_of};

pub const RULE: Rule = Rule {
    spark_only: true,
    ..Rule::required("RewriteDistinctAggregates", rewrite)
};

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Aggregate(aggregate) = &plan.node else {
        return None;
    };
    let distinct = || {
        aggregate
            .calls
            .iter()
            .map(|named| &named.call)
            .filter(|call| call.distinct)
    };
    let mut sets: Vec<&[Expr]> = Vec::new();
    distinct().for_each(|call| {
        sets.extend((!sets.contains(&&call.arguments[..])).then_some(&call.arguments[..]))
    });
    if sets.len() < 2 && distinct().all(|call| call.filter.is_none()) {
        return None;
    }
    let expanded = expand(plan, aggregate, &sets, context);
    context.succeed(expanded)
}

/// A column for each of the expressions that is not a constant.
fn columns_for<'e>(exprs: impl Iterator<Item = &'e Expr>, context: &mut RuleContext) -> Vec<Named> {
    let mut items: Vec<Named> = Vec::new();
    for expr in exprs.filter(|expr| !expr.is_constant()) {
        if items.iter().all(|item| item.expr != *expr) {
            items.push(
                context
                    .columns
                    .named(&Naming::plain(context.dialect).bare(expr), expr.clone()),
            );
        }
    }
    items
}

fn expand(
    plan: &Plan,
    aggregate: &Aggregate,
    sets: &[&[Expr]],
    context: &mut RuleContext,
) -> Result<Rc<Plan>> {
    let (dialect, keys) = (context.dialect, &aggregate.keys);
    let (distinct, plain): (Vec<NamedCall>, Vec<NamedCall>) = aggregate
        .calls
        .iter()
        .cloned()
        .partition(|named| named.call.distinct);
    let values = columns_for(sets.iter().copied().flatten(), context);
    let copy_number = context.columns.make("gid", DataType::Int);
    let filters = columns_for(
        distinct.iter().flat_map(|named| &named.call.filter),
        context,
    );
    let others = columns_for(plain.iter().flat_map(|named| named.call.exprs()), context);

    let number = |copy: usize| Expr::literal(Value::Int(copy as i64), DataType::Int);
    let copy = |copy: usize| -> Vec<Expr> {
        let only_if = |is_wanted: bool, item: &Named| {
            if is_wanted {
                item.expr.clone()
            } else {
                Expr::literal(Value::Null, item.column.data_type)
            }
        };
        let values = values
            .iter()
            .map(|item| only_if(copy > 0 && sets[copy - 1].contains(&item.expr), item));
        let rest = filters
            .iter()
            .map(|item| only_if(copy > 0, item))
            .chain(others.iter().map(|item| only_if(copy == 0, item)));
        keys.iter()
            .map(Attribute::expr)
            .chain(values)
            .chain([number(copy)])
            .chain(rest)
            .collect()
    };
    let copies: Vec<Vec<Expr>> = (usize::from(plain.is_empty())..=sets.len())
        .map(copy)
        .collect();
    context.because(RewriteReason::DistinctExpanded {
        copies: copies.len(),
    });
    let fine_keys = [keys.clone(), columns_of(&values), vec![copy_number.clone()]].concat();
    let output = [fine_keys.clone(), columns_of(&filters), columns_of(&others)].concat();
    let expanded = Plan::with_output(Node::Expand(copies), plan.inputs.clone(), output);

    let is_copy = |copy: usize| {
        Expr::predicate(
            ExprOp::Compare(Comparison::Equal),
            vec![copy_number.expr(), number(copy)],
        )
    };
    let (mut first, mut second, mut filled): (Vec<NamedCall>, Vec<NamedCall>, Vec<Named>) =
        Default::default();
    for NamedCall { mut call, column } in distinct {
        let mut tests = vec![is_copy(
            1 + sets
                .iter()
                .position(|set| *set == call.arguments)
                .expect("sets come from calls"),
        )];
        if let Some(filter) = &call.filter {
            // A value counts if any of its rows passed.
            let passed = context.columns.make("passed", DataType::Boolean);
            tests.push(passed.expr());
            first.push(NamedCall {
                call: AggregateCall::of(dialect, "max", vec![in_terms_of(filter, &filters)])?,
                column: passed,
            });
        }
        call.arguments
            .iter_mut()
            .for_each(|argument| *argument = in_terms_of(argument, &values));
        second.push(NamedCall {
            call: AggregateCall {
                distinct: false,
                filter: Expr::conjunction(tests),
                ..call
            },
            column,
        });
    }
    let over_nothing = aggregate.calls_over_nothing(dialect)?;
    for NamedCall { mut call, column } in plain {
        call.exprs_mut()
            .for_each(|expr| *expr = in_terms_of(expr, &others));
        let early = context.columns.make(&column.name, column.data_type);
        let syntax = AggregateSyntax {
            arguments: vec![early.expr()],
            filter: Some(is_copy(0)),
            ignores_nulls: true,
            ..AggregateSyntax::default()
        };
        let expr = typing::coalesce(
            dialect,
            vec![column.expr(), column.expr().inline(&over_nothing)],
        )?;
        filled.push(Named {
            expr,
            column: column.clone(),
        });
        first.push(NamedCall {
            call,
            column: early,
        });
        second.push(NamedCall {
            call: AggregateCall::new(dialect, "first", syntax)?,
            column,
        });
    }
    let passed_on = fine_keys
        .iter()
        .chain(first.iter().map(|named| &named.column))
        .map(Named::same)
        .collect();
    let once_each = expanded.then(Node::Aggregate(Aggregate {
        keys: fine_keys,
        calls: first,
        results: passed_on,
    }));
    let results = aggregate.results.iter().map(|item| Named {
        expr: item.expr.inline(&filled),
        column: item.column.clone(),
    });
    Ok(plan.rebuilt(
        Node::Aggregate(Aggregate {
            keys: keys.clone(),
            calls: second,
            results: results.collect(),
        }),
        vec![once_each],
    ))
}
