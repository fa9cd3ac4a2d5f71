//! Shows the syntax tree as a plan, like the "Parsed Logical Plan" of Spark's `EXPLAIN EXTENDED`.
//!
//! Spark's parser builds plan nodes directly, with names that are not yet resolved. Weir's builds a
//! syntax tree, so this file draws the same picture from that: operators in the order in which the
//! clauses apply, each labelled with the user's own words.

use super::outline::Outline;
use crate::base::error::{Span, comma_list};
use crate::sql::ast::{
    JoinOn, ParsedExpr, Query, QueryBody, Select, SelectItem, TableKind, TableReference,
};

pub fn outline(query: &Query, sql: &str) -> Outline {
    SyntaxOutliner { sql }.query(query)
}

struct SyntaxOutliner<'a> {
    sql: &'a str,
}

impl SyntaxOutliner<'_> {
    fn query(&self, query: &Query) -> Outline {
        let mut outline = self.body(&query.body);
        if !query.distribute_by.is_empty() {
            outline = outline.then("RepartitionByExpression", self.list(&query.distribute_by));
        }
        if !query.order_by.is_empty() {
            outline = outline.then("Sort", self.list(query.order_by.iter().map(|(key, _)| key)));
        }
        outline = self.with_clause(outline, "Offset", &query.offset);
        outline = self.with_clause(outline, "Limit", &query.limit);
        if query.with.is_empty() {
            return outline;
        }

        let mut children = Vec::new();
        for (alias, definition) in &query.with {
            children.push(self.query(definition).then("CTE", alias.name.text.clone()));
        }
        children.push(outline);
        Outline::new("With", "", children)
    }

    fn body(&self, body: &QueryBody) -> Outline {
        match body {
            QueryBody::Select(select) => self.select(select),
            QueryBody::Values(rows) => Outline::leaf("UnresolvedInlineTable", self.list(&rows[0])),
            QueryBody::Nested(query) => self.query(query),
            QueryBody::Set {
                operator,
                sides,
                all,
                ..
            } => {
                let quantifier = if *all { "all" } else { "distinct" };
                let sides = sides.iter().map(|side| self.body(side)).collect();
                Outline::new(format!("{operator:?}"), quantifier, sides)
            }
        }
    }

    fn select(&self, select: &Select) -> Outline {
        let mut outline = match &select.from {
            Some(from) => self.table(from),
            None => Outline::leaf("OneRowRelation", ""),
        };
        outline = self.with_clause(outline, "Filter", &select.filter);
        let items = comma_list(select.items.iter().map(|item| self.select_item(item)));
        outline = match select.group_by.as_slice() {
            [] => outline.then("Project", format!("[{items}]")),
            keys => outline.then("Aggregate", format!("{}, [{items}]", self.list(keys))),
        };
        outline = self.with_clause(outline, "UnresolvedHaving", &select.having);
        outline = self.with_clause(outline, "UnresolvedQualify", &select.qualify);
        if select.distinct {
            outline = outline.then("Distinct", String::new());
        }
        outline
    }

    fn select_item(&self, item: &SelectItem) -> String {
        self.words(match item {
            SelectItem::Star { span, .. } => *span,
            SelectItem::Expr { expr, alias: None } => expr.span,
            SelectItem::Expr {
                expr,
                alias: Some(alias),
            } => expr.span.to(alias.span),
        })
    }

    fn table(&self, table: &TableReference) -> Outline {
        let outline = match &table.kind {
            TableKind::Named(name) => {
                Outline::leaf("UnresolvedRelation", format!("[{}]", name.text))
            }
            TableKind::Query(query) | TableKind::Lateral(query) => self.query(query),
            TableKind::Function { .. } => {
                Outline::leaf("UnresolvedTableFunction", self.words(table.span))
            }
            TableKind::Pivot(input, pivot) => {
                let calls = self.list(pivot.aggregates.iter().map(|(call, _)| call));
                self.table(input).then("Pivot", calls)
            }
            TableKind::Unpivot(input, unpivot) => self
                .table(input)
                .then("Unpivot", unpivot.label.text.clone()),
            TableKind::AsOf(input, time) => {
                self.table(input).then("Snapshot", self.words(time.span))
            }
            TableKind::Recognize(input, clause) => {
                let variables = clause.pattern.iter().map(|(variable, _)| &variable.text);
                self.table(input).then("Match", comma_list(variables))
            }
            TableKind::Join {
                left,
                right,
                kind,
                on,
            } => {
                let detail = format!("{kind:?}{}", self.join_on(on));
                Outline::new("Join", detail, vec![self.table(left), self.table(right)])
            }
        };
        match &table.alias {
            Some(alias) => outline.then("SubqueryAlias", alias.name.text.clone()),
            None => outline,
        }
    }

    fn join_on(&self, on: &JoinOn) -> String {
        match on {
            JoinOn::Nothing => String::new(),
            JoinOn::Natural => ", natural".into(),
            JoinOn::Condition(condition) => format!(", {}", self.words(condition.span)),
            JoinOn::Using(names) => {
                format!(
                    ", using [{}]",
                    comma_list(names.iter().map(|name| &name.text))
                )
            }
        }
    }

    /// `below` under an operator for a clause, if the query has that clause.
    fn with_clause(&self, below: Outline, name: &str, clause: &Option<ParsedExpr>) -> Outline {
        match clause {
            Some(expr) => below.then(name, self.words(expr.span)),
            None => below,
        }
    }

    fn list<'e>(&self, exprs: impl IntoIterator<Item = &'e ParsedExpr>) -> String {
        let texts = exprs.into_iter().map(|expr| self.words(expr.span));
        format!("[{}]", comma_list(texts))
    }

    /// A piece of the SQL, on one line.
    fn words(&self, span: Span) -> String {
        let words: Vec<&str> = span.of(self.sql).split_whitespace().collect();
        words.join(" ")
    }
}
