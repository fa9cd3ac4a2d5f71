//! The query as the parser saw it: operators over the user's own words, with no name looked up.

use super::outline::Outline;
use crate::base::error::{Span, comma_list};
use crate::sql::ast::{
    JoinOn, ParsedExpr, Query, QueryBody, SelectItem, TableKind, TableReference,
};

pub fn outline(query: &Query, sql: &str) -> Outline {
    Syntax(sql).query(query)
}

struct Syntax<'a>(&'a str);

impl Syntax<'_> {
    fn words(&self, span: Span) -> String {
        span.of(self.0)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn list<'e>(&self, exprs: impl IntoIterator<Item = &'e ParsedExpr>) -> String {
        format!(
            "[{}]",
            comma_list(exprs.into_iter().map(|expr| self.words(expr.span)))
        )
    }

    fn clause(&self, below: Outline, name: &str, expr: &Option<ParsedExpr>) -> Outline {
        expr.iter()
            .fold(below, |below, expr| below.then(name, self.words(expr.span)))
    }

    fn query(&self, query: &Query) -> Outline {
        let mut outline = self.body(&query.body);
        if !query.distribute_by.is_empty() {
            outline = outline.then("RepartitionByExpression", self.list(&query.distribute_by));
        }
        if !query.order_by.is_empty() {
            outline = outline.then("Sort", self.list(query.order_by.iter().map(|(key, _)| key)));
        }
        outline = self.clause(outline, "Offset", &query.offset);
        outline = self.clause(outline, "Limit", &query.limit);
        let common = query
            .with
            .iter()
            .map(|(alias, query)| self.query(query).then("CTE", alias.name.text.clone()));
        if query.with.is_empty() {
            outline
        } else {
            Outline::new("With", "", common.chain([outline]).collect())
        }
    }

    fn body(&self, body: &QueryBody) -> Outline {
        let select = match body {
            QueryBody::Select(select) => select,
            QueryBody::Values(rows) => {
                return Outline::new("UnresolvedInlineTable", self.list(&rows[0]), Vec::new());
            }
            QueryBody::Nested(query) => return self.query(query),
            QueryBody::Set {
                operator,
                sides,
                all,
                ..
            } => {
                let sides = sides.iter().map(|side| self.body(side)).collect();
                return Outline::new(
                    format!("{operator:?}"),
                    if *all { "all" } else { "distinct" },
                    sides,
                );
            }
        };
        let from = select.from.as_ref().map_or_else(
            || Outline::new("OneRowRelation", "", Vec::new()),
            |from| self.table(from),
        );
        let rows = self.clause(from, "Filter", &select.filter);
        let items = comma_list(select.items.iter().map(|item| {
            match item {
                SelectItem::Star { span, .. } => self.words(*span),
                SelectItem::Expr { expr, alias } => self.words(
                    expr.span
                        .to(alias.as_ref().map_or(expr.span, |name| name.span)),
                ),
            }
        }));
        let selected = match select.group_by.as_slice() {
            [] => rows.then("Project", format!("[{items}]")),
            keys => rows.then("Aggregate", format!("{}, [{items}]", self.list(keys))),
        };
        let selected = self.clause(selected, "UnresolvedHaving", &select.having);
        let selected = self.clause(selected, "UnresolvedQualify", &select.qualify);
        if select.distinct {
            selected.then("Distinct", String::new())
        } else {
            selected
        }
    }

    fn table(&self, table: &TableReference) -> Outline {
        let outline = match &table.kind {
            TableKind::Named(name) => {
                Outline::new("UnresolvedRelation", format!("[{}]", name.text), Vec::new())
            }
            TableKind::Query(query) | TableKind::Lateral(query) => self.query(query),
            TableKind::Function { .. } => Outline::new(
                "UnresolvedTableFunction",
                self.words(table.span),
                Vec::new(),
            ),
            TableKind::Pivot(input, pivot) => self.table(input).then(
                "Pivot",
                self.list(pivot.aggregates.iter().map(|(call, _)| call)),
            ),
            TableKind::Unpivot(input, unpivot) => self
                .table(input)
                .then("Unpivot", unpivot.label.text.clone()),
            TableKind::AsOf(input, time) => {
                self.table(input).then("Snapshot", self.words(time.span))
            }
            TableKind::Recognize(input, clause) => self.table(input).then(
                "Match",
                comma_list(clause.pattern.iter().map(|(variable, _)| &variable.text)),
            ),
            TableKind::Join {
                left,
                right,
                kind,
                on,
            } => {
                let on = match on {
                    JoinOn::Nothing => String::new(),
                    JoinOn::Natural => ", natural".into(),
                    JoinOn::Condition(condition) => format!(", {}", self.words(condition.span)),
                    JoinOn::Using(names) => format!(
                        ", using [{}]",
                        comma_list(names.iter().map(|name| &name.text))
                    ),
                };
                Outline::new(
                    "Join",
                    format!("{kind:?}{on}"),
                    vec![self.table(left), self.table(right)],
                )
            }
        };
        table.alias.iter().fold(outline, |below, alias| {
            below.then("SubqueryAlias", alias.name.text.clone())
        })
    }
}
