//! ORDER BY, SORT BY and DISTRIBUTE BY: the clauses that move rows without changing them.
//!
//! ORDER BY sorts all rows, which takes a shuffle. SORT BY sorts each partition by itself, and
//! DISTRIBUTE BY shuffles by a hash of its keys without sorting. Spark resolves sort keys in
//! `ResolveReferencesInSort`.

use std::rc::Rc;

use super::Analyzer;
use super::context::ExpressionContext;
use super::scope::NameScope;
use super::select_list::{is_keyword_all, resolve_ordinal};
use crate::base::error::{Class, Result};
use crate::data::Direction;
use crate::expr::{Expr, NamedExpr};
use crate::plan::{Node, Plan, Repartition, RepartitionKind, SortKey};
use crate::sql::ast::{ParsedExpr, Query};

/// These clauses of a query, as written. The default has none of them.
#[derive(Clone, Copy, Default)]
pub(super) struct OrderClauses<'a> {
    distribute_by: &'a [ParsedExpr],
    order_by: &'a [(ParsedExpr, Direction)],
    /// Whether `order_by` was written as SORT BY.
    sorts_locally: bool,
}

impl OrderClauses<'_> {
    pub fn of(query: &Query) -> OrderClauses<'_> {
        OrderClauses {
            distribute_by: &query.distribute_by,
            order_by: &query.order_by,
            sorts_locally: query.sorts_locally,
        }
    }

    /// Puts the shuffle and the sort over `plan`. `keys` come from
    /// [`Analyzer::resolve_order_keys`].
    pub fn apply(self, mut plan: Rc<Plan>, mut keys: Vec<SortKey>) -> Rc<Plan> {
        let sort_keys = keys.split_off(self.distribute_by.len());
        if !keys.is_empty() {
            plan = plan.then(Node::Repartition(Repartition {
                kind: RepartitionKind::Hash,
                keys: keys.into_iter().map(|key| key.expr).collect(),
                partitions: None,
            }));
        }
        let Some((first_key, _)) = self.order_by.first() else {
            return plan;
        };
        let sort = if self.sorts_locally {
            Node::LocalSort(sort_keys)
        } else {
            Node::Sort(sort_keys)
        };
        plan.then(sort).at(first_key.span)
    }
}

impl<'a> Analyzer<'a> {
    /// Resolves the keys to distribute by, followed by those to sort by. They share one list, since
    /// the SELECT has to compute both kinds in the same way.
    ///
    /// `remaining_input` has the input columns that still exist where the rows are sorted. One of
    /// them that is called `all` hides the keyword of `ORDER BY ALL`.
    pub(super) fn resolve_order_keys(
        &mut self,
        clauses: OrderClauses<'a>,
        items: &[NamedExpr],
        remaining_input: &NameScope,
        context: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Vec<SortKey>> {
        let mut keys = Vec::new();
        for syntax in clauses.distribute_by {
            let expr = self.resolve_expr(syntax, context)?;
            keys.push(SortKey {
                expr,
                direction: Direction::ASCENDING,
            });
        }

        let sorts_by_all = !clauses.sorts_locally
            && matches!(clauses.order_by, [(only, _)]
                if is_keyword_all(self.dialect, only, items, remaining_input));
        for (syntax, direction) in clauses.order_by {
            let sort_key = |expr: Expr| SortKey {
                expr: Expr {
                    span: Some(syntax.span),
                    ..expr
                },
                direction: *direction,
            };
            if sorts_by_all {
                keys.extend(items.iter().map(|item| sort_key(item.expr.clone())));
            } else if let Some(item) = resolve_ordinal(syntax, items, Class::OrderByPosOutOfRange)?
            {
                keys.push(sort_key(item));
            } else {
                keys.push(sort_key(self.resolve_expr(syntax, context)?));
            }
        }
        Ok(keys)
    }

    /// Resolves an ORDER BY inside another clause, such as OVER, where a number is not an ordinal.
    pub(super) fn resolve_sort_keys(
        &mut self,
        order_by: &'a [(ParsedExpr, Direction)],
        context: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Vec<SortKey>> {
        let mut keys = Vec::new();
        for (syntax, direction) in order_by {
            let expr = self.resolve_expr(syntax, context)?;
            keys.push(SortKey {
                expr,
                direction: *direction,
            });
        }
        Ok(keys)
    }
}
