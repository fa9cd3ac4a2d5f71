//! The SELECT list: expands each `*`, and gives every item a column and a name.
//!
//! An item without an alias is named by the engine. Spark prints the expression, so `a + 1` is
//! called `(a + 1)`, in the rule `ResolveAliases`. Flink uses the item's position, as in `EXPR$0`.
//!
//! Spark also lets an item use the alias of an earlier one, as in `SELECT a + 1 AS b, b * 2`. Its
//! rule for that is `ResolveLateralColumnAliasReference`.

use super::Analyzer;
use super::context::{Aliases, ExpressionContext, ExtractedCalls};
use super::naming::{flink_column_name, number_duplicate_names};
use super::scope::NameScope;
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::{DataType, Dialect, Value};
use crate::expr::{Attribute, Expr, ExprOp, NamedExpr, Naming};
use crate::sql::ast::{ExprKind, Name, ParsedExpr, Select, SelectItem};

/// Resolves the expression of one item. Its last argument is the items before that one.
type ItemResolver<'r, 'a> =
    dyn FnMut(&mut Analyzer<'a>, &'a ParsedExpr, &[NamedExpr]) -> Result<Expr> + 'r;

impl<'a> Analyzer<'a> {
    pub(super) fn resolve_select_list(
        &mut self,
        select: &'a Select,
        scope: &NameScope,
        extracted: &mut ExtractedCalls,
    ) -> Result<Vec<NamedExpr>> {
        self.resolve_items(&select.items, scope, &mut |this, syntax, earlier| {
            let mut context = ExpressionContext::of_select(scope, select, extracted);
            if this.dialect.is_spark() {
                context.aliases = Aliases::AfterColumns(earlier);
            }
            this.resolve_expr(syntax, &mut context)
        })
    }

    /// Expands the stars of a list and names its items. `resolve` decides what their expressions
    /// may contain.
    pub(super) fn resolve_items(
        &mut self,
        syntax: &'a [SelectItem],
        scope: &NameScope,
        resolve: &mut ItemResolver<'_, 'a>,
    ) -> Result<Vec<NamedExpr>> {
        let mut items = Vec::new();
        for item in syntax {
            match item {
                SelectItem::Star {
                    table,
                    except,
                    span,
                } => {
                    let columns = scope.star_except(self.dialect, table.as_ref(), except)?;
                    if columns.is_empty() {
                        let message = "There is no table here for `*` to expand.";
                        return Err(Class::CannotResolveStarExpand.at(*span, message));
                    }
                    for column in &columns {
                        let mut item = NamedExpr::passthrough(column);
                        item.expr.span = Some(*span);
                        items.push(item);
                    }
                }
                SelectItem::Expr {
                    expr: written,
                    alias,
                } => {
                    let expr = resolve(self, written, &items)?;
                    let item = match (alias, &written.kind) {
                        (Some(alias), _) => self.alias(&alias.text, expr),
                        (None, ExprKind::Column { name, .. }) => self.bare_name(name, expr, scope),
                        (None, _) => {
                            let name = self.generated_name(&expr, scope, items.len());
                            self.alias(&name, expr)
                        }
                    };
                    items.push(item);
                }
            }
            limits::COLUMNS.check(items.len() as u64)?;
        }
        if !self.dialect.is_spark() {
            number_duplicate_names(&mut items);
        }
        Ok(items)
    }

    /// The item for a name that stands alone. A column of the input passes through with its id,
    /// spelled as the query spells it. Anything else, such as a column of an enclosing query, needs
    /// a new column.
    fn bare_name(&mut self, name: &Name, expr: Expr, scope: &NameScope) -> NamedExpr {
        match expr.as_column() {
            Some(column) if scope.contains(column) => {
                let column = Attribute {
                    name: name.text.as_str().into(),
                    ..column.clone()
                };
                NamedExpr { expr, column }
            }
            _ => self.alias(&name.text, expr),
        }
    }

    fn generated_name(&self, expr: &Expr, scope: &NameScope, position: usize) -> String {
        if !self.dialect.is_spark() {
            return flink_column_name(position);
        }
        // In Spark, the cast of a column keeps the column's name.
        if let (ExprOp::Cast(_), [operand]) = (&expr.op, expr.args.as_slice())
            && let Some(column) = operand.as_column()
            && scope.contains(column)
        {
            return column.name.to_string();
        }
        Naming::for_names(self.dialect).expr(expr)
    }
}

/// The expression of the item that `GROUP BY 2` or `ORDER BY 2` refers to, or `None` if `syntax` is
/// not an ordinal. Spark's rule is `ResolveOrdinalInOrderByAndGroupBy`.
pub(super) fn resolve_ordinal(
    syntax: &ParsedExpr,
    items: &[NamedExpr],
    out_of_range: Class,
) -> Result<Option<Expr>> {
    let ExprKind::Literal(Value::Int(ordinal), DataType::Int) = syntax.kind else {
        return Ok(None);
    };
    if !(1..=items.len() as i64).contains(&ordinal) {
        let message = format!(
            "There is no column {ordinal}: the SELECT has {}.",
            items.len()
        );
        return Err(out_of_range.at(syntax.span, message));
    }
    Ok(Some(items[ordinal as usize - 1].expr.clone()))
}

/// Whether `key`, the only key of an ORDER BY or a GROUP BY, is the keyword ALL. The parser cannot
/// tell, because an item or an input column called `all` takes precedence.
pub(super) fn is_keyword_all(
    dialect: Dialect,
    key: &ParsedExpr,
    items: &[NamedExpr],
    input: &NameScope,
) -> bool {
    let ExprKind::Column { table: None, name } = &key.kind else {
        return false;
    };
    let is_all = |name: &str| name.eq_ignore_ascii_case("all");
    let selected = items.iter().map(|item| &item.column);
    let mut columns = selected.chain(input.star(dialect, None));
    dialect.is_spark() && is_all(&name.text) && !columns.any(|column| is_all(&column.name))
}
