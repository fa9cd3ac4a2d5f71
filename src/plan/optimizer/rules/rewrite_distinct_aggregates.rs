//! Computes DISTINCT aggregates of different expressions in one pass over the input.
//!
//! One `count(DISTINCT a)` is easy: group by `a` first, and then count. But one shuffle cannot
//! group by `a` and also by `b`. So each row is copied once for each such expression, with NULL for
//! the others and a group id, `gid`, that tells the copies apart. Grouping by all of these leaves
//! each distinct value once, and a second aggregate has each call read only its own copies. Calls
//! that are not DISTINCT get copy 0, are computed by the first aggregate, and are passed on by the
//! second.
//!
//! ```text
//! Aggregate [count(DISTINCT a),           Aggregate [count(a) FILTER (gid = 1),
//!            count(DISTINCT b),                      count(b) FILTER (gid = 2),
//!            sum(c)]                =>               first(s) FILTER (gid = 0)]
//! +- t                                    +- Aggregate by [a, b, gid], [sum(c) AS s]
//!                                            +- Expand [null, null, 0, c],
//!                                               |      [a, null, 1, null],
//!                                               |      [null, b, 2, null]
//!                                               +- t
//! ```
//!
//! - **Catalyst:** `RewriteDistinctAggregates`.
//! - **Does not apply** if all DISTINCT calls have the same arguments and none has a FILTER. The
//!   physical planner handles that case without copies.
//! - **Order:** it follows `ColumnPruning` and `RemoveRedundantAggregates`, which may leave fewer
//!   DISTINCT calls.

use std::rc::Rc;

use crate::base::error::Result;
use crate::data::{DataType, Value};
use crate::expr::aggregate::{AggregateCall, AggregateSyntax, NamedCall};
use crate::expr::{Attribute, Comparison, Expr, NamedExpr, Naming, columns_of, typing};
use crate::plan::exprs::{compare, define, in_terms_of, inline_into, null, push_unique};
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Aggregate, Node, Plan};

pub const RULE: Rule = Rule::new("RewriteDistinctAggregates", rewrite)
    .spark_only()
    .required();

/// The `gid` of the copy for the calls that are not DISTINCT.
const REGULAR_GID: usize = 0;

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Aggregate(aggregate) = &plan.node else {
        return None;
    };
    let mut distinct_groups = Vec::new();
    let mut has_filter = false;
    for NamedCall { call, .. } in aggregate.calls.iter().filter(|named| named.call.distinct) {
        push_unique(&mut distinct_groups, call.arguments.as_slice());
        has_filter |= call.filter.is_some();
    }
    if distinct_groups.len() < 2 && !has_filter {
        return None;
    }
    let layout = ExpandLayout::new(aggregate, distinct_groups, context);
    let rewritten = aggregate_twice(plan, aggregate, &layout, context);
    context.or_fail(rewritten)
}

/// The columns of the expanded rows, in their order.
struct ExpandLayout<'a> {
    keys: &'a [Attribute],
    /// The arguments of the DISTINCT calls.
    distinct_arguments: Vec<NamedExpr>,
    gid: Attribute,
    /// The FILTER conditions of the DISTINCT calls.
    distinct_filters: Vec<NamedExpr>,
    /// What the other calls read.
    regular_inputs: Vec<NamedExpr>,
    /// The different argument lists of the DISTINCT calls. The first has the `gid` 1.
    distinct_groups: Vec<&'a [Expr]>,
}

impl<'a> ExpandLayout<'a> {
    fn new(
        aggregate: &'a Aggregate,
        distinct_groups: Vec<&'a [Expr]>,
        context: &mut RuleContext,
    ) -> Self {
        let calls = || aggregate.calls.iter().map(|named| &named.call);
        let filters = calls()
            .filter(|call| call.distinct)
            .flat_map(|call| &call.filter);
        let regular = calls()
            .filter(|call| !call.distinct)
            .flat_map(|call| call.exprs());
        ExpandLayout {
            keys: &aggregate.keys,
            distinct_arguments: columns_for(distinct_groups.iter().copied().flatten(), context),
            gid: context.columns.make("gid", DataType::Int),
            distinct_filters: columns_for(filters, context),
            regular_inputs: columns_for(regular, context),
            distinct_groups,
        }
    }

    /// The keys of the first aggregate.
    fn first_keys(&self) -> Vec<Attribute> {
        let mut keys = self.keys.to_vec();
        keys.extend(columns_of(&self.distinct_arguments));
        keys.push(self.gid.clone());
        keys
    }

    fn output(&self) -> Vec<Attribute> {
        [
            self.first_keys(),
            columns_of(&self.distinct_filters),
            columns_of(&self.regular_inputs),
        ]
        .concat()
    }

    /// The values of one copy of a row. What its calls do not read is NULL.
    fn copy(&self, gid: usize) -> Vec<Expr> {
        let is_regular = gid == REGULAR_GID;
        let value_if = |is_read: bool, item: &NamedExpr| {
            if is_read {
                item.expr.clone()
            } else {
                null(item.column.data_type)
            }
        };
        let mut values: Vec<Expr> = self.keys.iter().map(Attribute::expr).collect();
        for item in &self.distinct_arguments {
            let is_read = !is_regular && self.distinct_groups[gid - 1].contains(&item.expr);
            values.push(value_if(is_read, item));
        }
        values.push(gid_literal(gid));
        values.extend(
            self.distinct_filters
                .iter()
                .map(|item| value_if(!is_regular, item)),
        );
        values.extend(
            self.regular_inputs
                .iter()
                .map(|item| value_if(is_regular, item)),
        );
        values
    }

    fn gid_of(&self, distinct_call: &AggregateCall) -> usize {
        let position = self
            .distinct_groups
            .iter()
            .position(|group| *group == distinct_call.arguments);
        1 + position.expect("the groups come from the calls")
    }

    fn has_gid(&self, gid: usize) -> Expr {
        compare(self.gid.expr(), Comparison::Equal, gid_literal(gid))
    }
}

fn gid_literal(gid: usize) -> Expr {
    Expr::literal(Value::Int(gid as i64), DataType::Int)
}

/// A new column for each different expression that is not a constant.
fn columns_for<'e>(
    exprs: impl Iterator<Item = &'e Expr>,
    context: &mut RuleContext,
) -> Vec<NamedExpr> {
    let mut items: Vec<NamedExpr> = Vec::new();
    for expr in exprs {
        if !expr.is_constant() && items.iter().all(|item| item.expr != *expr) {
            let name = Naming::plain(context.dialect).bare(expr);
            items.push(context.columns.named(&name, expr.clone()));
        }
    }
    items
}

/// Builds the expand and the two aggregates that take the place of `plan`.
fn aggregate_twice(
    plan: &Plan,
    aggregate: &Aggregate,
    layout: &ExpandLayout,
    context: &mut RuleContext,
) -> Result<Rc<Plan>> {
    let (distinct, regular): (Vec<NamedCall>, Vec<NamedCall>) = aggregate
        .calls
        .iter()
        .cloned()
        .partition(|named| named.call.distinct);
    let first_gid = if regular.is_empty() { 1 } else { REGULAR_GID };
    let copies: Vec<Vec<Expr>> = (first_gid..=layout.distinct_groups.len())
        .map(|gid| layout.copy(gid))
        .collect();
    context.because(RewriteReason::DistinctExpanded {
        copies: copies.len(),
    });
    let expanded = Plan::with_output(Node::Expand(copies), plan.inputs.clone(), layout.output());

    let mut calls = SplitCalls::default();
    for named in distinct {
        calls.add_distinct(named, layout, context)?;
    }
    // If there are no rows at all, `first` finds no copy 0 and is NULL, where a count must be 0.
    let over_nothing = aggregate.calls_over_nothing(context.dialect)?;
    let mut filled = Vec::new();
    for named in regular {
        let value = named.column.expr();
        let default = value.inline(&over_nothing);
        filled.push(define(
            &named.column,
            typing::coalesce(context.dialect, vec![value, default])?,
        ));
        calls.add_regular(named, layout, context)?;
    }

    let first = Aggregate::bare(layout.first_keys(), calls.first);
    let second = Aggregate {
        keys: aggregate.keys.clone(),
        calls: calls.second,
        results: inline_into(&aggregate.results, &filled),
    };
    Ok(plan.rebuilt(
        Node::Aggregate(second),
        vec![expanded.then(Node::Aggregate(first))],
    ))
}

/// The calls of the two aggregates.
#[derive(Default)]
struct SplitCalls {
    first: Vec<NamedCall>,
    second: Vec<NamedCall>,
}

impl SplitCalls {
    /// The first aggregate removes the duplicates, so the second makes an ordinary call.
    fn add_distinct(
        &mut self,
        NamedCall { mut call, column }: NamedCall,
        layout: &ExpandLayout,
        context: &mut RuleContext,
    ) -> Result<()> {
        let mut conditions = vec![layout.has_gid(layout.gid_of(&call))];
        if let Some(filter) = &call.filter {
            // A value counts if any of its rows passed the filter, and TRUE is the greater Boolean.
            let passed = context.columns.make("passed", DataType::Boolean);
            conditions.push(passed.expr());
            let filter = in_terms_of(filter, &layout.distinct_filters);
            self.first.push(NamedCall {
                call: AggregateCall::of(context.dialect, "max", vec![filter])?,
                column: passed,
            });
        }
        for argument in &mut call.arguments {
            *argument = in_terms_of(argument, &layout.distinct_arguments);
        }
        call.distinct = false;
        call.filter = Expr::conjunction(conditions);
        self.second.push(NamedCall { call, column });
        Ok(())
    }

    /// The first aggregate makes the call, and the second picks its result out of copy 0.
    fn add_regular(
        &mut self,
        NamedCall { mut call, column }: NamedCall,
        layout: &ExpandLayout,
        context: &mut RuleContext,
    ) -> Result<()> {
        for expr in call.exprs_mut() {
            *expr = in_terms_of(expr, &layout.regular_inputs);
        }
        let result = context.columns.make(&column.name, column.data_type);
        let pick = AggregateSyntax {
            arguments: vec![result.expr()],
            filter: Some(layout.has_gid(REGULAR_GID)),
            ignores_nulls: true,
            ..AggregateSyntax::default()
        };
        self.first.push(NamedCall {
            call,
            column: result,
        });
        self.second.push(NamedCall {
            call: AggregateCall::new(context.dialect, "first", pick)?,
            column,
        });
        Ok(())
    }
}
