//! Resolves a join: its two sides, its condition, and the names that it makes visible.
//!
//! `JOIN ... USING (id)` and `NATURAL JOIN` are short for an equality on each shared column, but
//! they also change the names. The two `id` columns are shown as one, in front of the others:
//!
//! ```text
//! a(x, id) JOIN b(id, y) USING (id)     * is (id, x, y), while a.id and b.id still work
//! ```
//!
//! Spark's rule for this is `ResolveNaturalAndUsingJoin`. Calcite's counterpart of this file is
//! `SqlToRelConverter.convertJoin`.

use std::rc::Rc;

use super::Analyzer;
use super::context::ExpressionContext;
use super::scope::{NameScope, ScopedPlan};
use crate::base::error::{Class, Result, Span};
use crate::base::sorting::Sorting;
use crate::expr::{Attribute, Comparison, Expr, typing};
use crate::plan::{Join, JoinKind, Node, Plan, TemporalJoin};
use crate::sql::ast::{JoinOn, Name, ParsedExpr, TableKind, TableReference};

/// The two columns that one name of a USING or NATURAL join stands for.
struct UsingKey {
    left: Attribute,
    right: Attribute,
}

impl UsingKey {
    fn has(&self, column: &Attribute) -> bool {
        self.left == *column || self.right == *column
    }
}

impl<'a> Analyzer<'a> {
    pub(super) fn resolve_join(
        &mut self,
        left_syntax: &'a TableReference,
        right_syntax: &'a TableReference,
        kind: JoinKind,
        on: &'a JoinOn,
        span: Span,
    ) -> Result<ScopedPlan> {
        let is_lateral = matches!(right_syntax.kind, TableKind::Lateral(_));
        let left = self.resolve_leftmost_table(left_syntax)?;
        let right = if is_lateral {
            self.resolve_lateral(right_syntax, &left.scope)?
        } else {
            self.resolve_table(right_syntax)?
        };
        let both = NameScope {
            entries: [&left.scope.entries[..], &right.scope.entries].concat(),
            outer: self.outer.clone(),
        };

        let using_keys = self.resolve_using_keys(on, &left.scope, &right.scope, span)?;
        let condition = match on {
            JoinOn::Condition(condition) => Some(self.resolve_join_condition(condition, &both)?),
            _ => self.equate_using_keys(&using_keys)?,
        };
        if is_lateral && !is_driven_by_left(kind) {
            let message = "LATERAL takes only an inner, cross or left join.";
            return Err(Class::WeirInvalidQuery.error(message));
        }

        let join = Join {
            is_lateral,
            ..Join::new(kind, condition)
        };
        let node = match &right_syntax.kind {
            TableKind::AsOf(_, time) => Node::TemporalJoin(TemporalJoin {
                time: self.resolve_as_of(time, &left.scope, kind)?,
                version_time: right.plan.event_time(),
                join,
            }),
            _ => Node::Join(join),
        };
        let joined = ScopedPlan {
            plan: Plan::new(node, vec![left.plan, right.plan]).at(span),
            // A semi or an anti join emits only the left side's columns.
            scope: if kind.is_semi_or_anti() {
                left.scope
            } else {
                both
            },
        };
        self.merge_using_keys(joined, kind, &using_keys)
    }

    /// Resolves the condition after ON.
    pub(super) fn resolve_join_condition(
        &mut self,
        syntax: &'a ParsedExpr,
        scope: &NameScope,
    ) -> Result<Expr> {
        let mut context = ExpressionContext::scalar(scope, Class::UnsupportedExprForOperator, "ON");
        let condition = self.resolve_expr(syntax, &mut context)?;
        let class = Class::UnsupportedSubqueryExpressionCategory;
        self.refuse_correlated_scalar_subquery(&condition, class, "ON")?;
        typing::boolean(self.dialect, "ON", condition)
            .map_err(|error| error.with_class(Class::JoinConditionIsNotBooleanType))
    }

    /// Resolves a LATERAL subquery, which can read the columns of the join's left side.
    fn resolve_lateral(
        &mut self,
        table: &'a TableReference,
        left: &NameScope,
    ) -> Result<ScopedPlan> {
        let visible = NameScope {
            entries: left.entries.clone(),
            outer: self.outer.clone(),
        };
        let enclosing = self.outer.replace(Rc::new(visible));
        let result = self.resolve_table(table);
        self.outer = enclosing;
        result
    }

    /// Finds the columns that USING lists, or that NATURAL implies. Other joins have none.
    fn resolve_using_keys(
        &self,
        on: &JoinOn,
        left: &NameScope,
        right: &NameScope,
        span: Span,
    ) -> Result<Vec<UsingKey>> {
        let names = match on {
            JoinOn::Using(names) => names.clone(),
            JoinOn::Natural => self.shared_names(left, right, span),
            JoinOn::Nothing | JoinOn::Condition(_) => Vec::new(),
        };
        let mut keys = Vec::new();
        for name in &names {
            let find_in = |side: &NameScope| {
                side.find(self.dialect, None, name)?.ok_or_else(|| {
                    let message = format!("`{}` is not on both sides.", name.text);
                    Class::UnresolvedUsingColumnForJoin.at(name.span, message)
                })
            };
            keys.push(UsingKey {
                left: find_in(left)?,
                right: find_in(right)?,
            });
        }
        Ok(keys)
    }

    /// The names of the left side's columns that the right side has too. A name that is ambiguous
    /// on the right is included, so that looking it up reports the ambiguity.
    fn shared_names(&self, left: &NameScope, right: &NameScope, span: Span) -> Vec<Name> {
        left.star(self.dialect, None)
            .map(|column| Name {
                text: column.name.to_string(),
                span,
            })
            .filter(|name| !matches!(right.find(self.dialect, None, name), Ok(None)))
            .collect()
    }

    fn equate_using_keys(&self, keys: &[UsingKey]) -> Result<Option<Expr>> {
        let equate = |key: &UsingKey| {
            typing::compare(
                self.dialect,
                Comparison::Equal,
                key.left.expr(),
                key.right.expr(),
            )
        };
        let equalities = keys.iter().map(equate).collect::<Result<_>>()?;
        Ok(Expr::conjunction(equalities))
    }

    /// Shows each pair of USING keys as one column, in front of the others.
    fn merge_using_keys(
        &mut self,
        joined: ScopedPlan,
        kind: JoinKind,
        keys: &[UsingKey],
    ) -> Result<ScopedPlan> {
        let ScopedPlan {
            mut plan,
            mut scope,
        } = joined;

        // The merged key comes from a side that the join never pads with NULLs. A full join pads
        // both, so it takes whichever key is present.
        let mut merged = Vec::new();
        for UsingKey { left, right } in keys {
            merged.push(match kind {
                JoinKind::RightOuter => right.clone(),
                JoinKind::FullOuter => {
                    let either = typing::coalesce(self.dialect, vec![left.expr(), right.expr()])?;
                    let either = self.alias(&left.name, either);
                    plan = plan.adding([either.clone()]);
                    either.column
                }
                _ => left.clone(),
            });
        }

        let key_position = |column: &Attribute| keys.iter().position(|key| key.has(column));
        for entry in &mut scope.entries {
            entry.needs_qualifier |= key_position(&entry.column).is_some();
        }
        if self.dialect.is_spark() {
            // In Spark, `table.*` starts with the keys too.
            scope
                .entries
                .order_by_key(|entry| key_position(&entry.column).unwrap_or(keys.len()));
        }
        scope
            .entries
            .splice(..0, NameScope::new(None, &merged).entries);
        Ok(ScopedPlan { plan, scope })
    }

    /// Resolves the time of `FOR SYSTEM_TIME AS OF time`, which has to be a column of the left
    /// side.
    fn resolve_as_of(
        &mut self,
        syntax: &'a ParsedExpr,
        left: &NameScope,
        kind: JoinKind,
    ) -> Result<Attribute> {
        if !is_driven_by_left(kind) {
            let message = "A temporal join is an inner or a left join: only a left row says which \
                           version to read.";
            return Err(Class::WeirInvalidQuery.at(syntax.span, message));
        }
        let time = self.resolve_scalar(syntax, left, "AS OF")?;
        time.as_column().cloned().ok_or_else(|| {
            let message = "AS OF takes the event time or the processing time of the left table.";
            Class::WeirInvalidQuery.at(syntax.span, message)
        })
    }
}

/// Whether a join of this kind may have a right side that depends on the left row.
fn is_driven_by_left(kind: JoinKind) -> bool {
    kind.is_inner() || kind == JoinKind::LeftOuter
}
