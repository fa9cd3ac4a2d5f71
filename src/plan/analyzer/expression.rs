//! Resolves and types expressions.

use super::Analyzer;
use super::program::THIS;
use super::scope::NameScope;
use super::window::NEED_WINDOW;
use crate::base::error::{Class, Result, Span};
use crate::base::limits;
use crate::data::{DataType, Value};
use crate::expr::aggregate::{NamedCall, is_aggregate};
use crate::expr::{
    Attribute, CastMode, Comparison, Evaluator, Expr, ExprOp, Named, char_padding, columns_of,
    functions, typing,
};
use crate::plan::window::WindowCalls;
use crate::sql::ast::{self, ExprKind, Name};

/// What an expression may contain, given where it stands.
pub struct ExpressionContext<'p, 'a> {
    pub scope: &'p NameScope,
    pub aliases: Aliases<'p>,
    /// Where aggregates may not stand: the error's class, and the name of the clause.
    pub no_aggregates: Option<(Class, &'static str)>,
    /// Where window functions may stand: the windows that have names.
    pub windows: Option<&'a [(Name, ast::OverClause)]>,
    pub collected: Option<&'p mut Collected>,
}

/// The parts of expressions that take an operator of their own. Each stands in its expression as a
/// column.
#[derive(Default)]
pub struct Collected {
    pub calls: Vec<NamedCall>,
    /// Calls of `grouping`, with the keys that they ask about.
    pub markers: Vec<(Attribute, Vec<Expr>)>,

    pub windows: Vec<WindowCalls>,
}

impl Collected {
    /// The columns that come to be only after the rows have been grouped.
    pub fn later_columns(&self) -> Vec<Attribute> {
        self.markers
            .iter()
            .map(|(column, _)| column.clone())
            .chain(self.windows.iter().flat_map(WindowCalls::columns))
            .collect()
    }
}

/// Whether the names given in a SELECT list can be used, and whether they hide the input's columns.
#[derive(Clone, Copy)]
pub enum Aliases<'p> {
    None,
    First(&'p [Named]),
    Last(&'p [Named]),
}

impl<'p, 'a> ExpressionContext<'p, 'a> {
    /// A place where only the input's columns can be named.
    pub fn row(
        scope: &'p NameScope,
        class: Class,
        clause: &'static str,
    ) -> ExpressionContext<'p, 'a> {
        ExpressionContext {
            scope,
            aliases: Aliases::None,
            no_aggregates: Some((class, clause)),
            windows: None,
            collected: None,
        }
    }

    /// The SELECT list or its ORDER BY, where anything may stand.
    pub fn of_select(
        scope: &'p NameScope,
        aliases: Aliases<'p>,
        select: &'a ast::Select,
        collected: &'p mut Collected,
    ) -> ExpressionContext<'p, 'a> {
        ExpressionContext {
            scope,
            aliases,
            no_aggregates: None,
            windows: Some(&select.windows),
            collected: Some(collected),
        }
    }

    pub fn for_aggregates(&mut self) -> Result<&mut Collected> {
        match (self.no_aggregates, self.collected.as_deref_mut()) {
            (None, Some(collected)) => Ok(collected),
            (refusal, _) => {
                let (class, clause) = refusal.unwrap_or((Class::WeirInvalidQuery, "this clause"));
                Err(class.error(format!("An aggregate function cannot be used in {clause}.")))
            }
        }
    }
}

impl<'a> Analyzer<'a> {
    pub(super) fn expr(
        &mut self,
        syntax: &'a ast::ParsedExpr,
        place: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Expr> {
        let expr = self
            .build(syntax, place)
            .map_err(|error| error.at(syntax.span))?;
        Ok(Expr {
            span: Some(syntax.span),
            ..expr
        })
    }

    /// The arguments of a call, with each star replaced by its columns.
    pub(super) fn arguments(
        &mut self,
        args: &'a [ast::ParsedExpr],
        place: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Vec<Expr>> {
        let mut exprs = Vec::new();
        for arg in args {
            if let ExprKind::Star { table, except } = &arg.kind {
                let columns = place
                    .scope
                    .star_except(self.dialect, table.as_ref(), except)?;
                exprs.extend(columns.iter().map(|column| Expr {
                    span: Some(arg.span),
                    ..column.expr()
                }));
                if columns.is_empty() && table.is_some() {
                    return Err(
                        Class::CannotResolveStarExpand.at(arg.span, "There is no such table here.")
                    );
                }
            } else {
                exprs.push(self.expr(arg, place)?);
            }
        }
        Ok(exprs)
    }

    pub(super) fn condition(
        &mut self,
        syntax: &'a ast::ParsedExpr,
        scope: &NameScope,
        clause: &'static str,
    ) -> Result<Expr> {
        let (for_aggregate, for_type) = match clause {
            "ON" => (
                Class::UnsupportedExprForOperator,
                Class::JoinConditionIsNotBooleanType,
            ),
            _ => (Class::InvalidWhereCondition, Class::DatatypeMismatch),
        };
        let condition = self.expr(
            syntax,
            &mut ExpressionContext::row(scope, for_aggregate, clause),
        )?;
        if clause == "ON" {
            self.refuse_value_for_each_row(
                &condition,
                Class::UnsupportedSubqueryExpressionCategory,
                "ON",
            )?;
        }
        typing::boolean(self.dialect, clause, condition).map_err(|error| error.with_class(for_type))
    }

    /// The value of an expression that names no column.
    pub(super) fn constant(
        &mut self,
        syntax: &'a ast::ParsedExpr,
        clause: &'static str,
    ) -> Result<(Value, DataType)> {
        let expr = self.expr(
            syntax,
            &mut ExpressionContext::row(&NameScope::default(), Class::WeirInvalidQuery, clause),
        )?;
        Ok((Evaluator::constant(self.dialect, &expr)?, expr.data_type))
    }

    fn build(
        &mut self,
        syntax: &'a ast::ParsedExpr,
        place: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Expr> {
        let dialect = self.dialect;
        if let Some(expr) = self.only_in_flink(syntax, place)? {
            return Ok(expr);
        }
        if let ExprKind::Call(call) = &syntax.kind {
            let name = call.name.text.to_lowercase();
            if call.over.is_some() && self.user_aggregate(&name).is_some() {
                return Err(Class::WeirUnsupported.error(format!(
                    "`{name}` is a user aggregate, and those are not for OVER."
                )));
            } else if let Some(over) = &call.over {
                return self.window_call(call, over, &syntax.args, place);
            } else if NEED_WINDOW.contains(&name.as_str()) {
                return Err(Class::WindowFunctionWithoutOverClause
                    .error(format!("`{name}` needs an OVER clause.")));
            } else if is_aggregate(dialect, &name) || self.user_aggregate(&name).is_some() {
                return self.aggregate(call, &syntax.args, place);
            }
        }
        let mut args = self.arguments(&syntax.args, place)?;
        let compare = |comparison: Comparison, left: &Expr, right: &Expr| {
            typing::compare(dialect, comparison, left.clone(), right.clone())
        };
        let conditions = |what: &str, args: Vec<Expr>| {
            args.into_iter()
                .map(|arg| typing::boolean(dialect, what, arg))
                .collect::<Result<Vec<_>>>()
        };
        let expr = match &syntax.kind {
            ExprKind::Column { table, name } => {
                self.column(table.as_ref(), name, syntax.span, place)?
            }
            ExprKind::Star { .. } => {
                return Err(Class::WeirInvalidQuery.error("`*` cannot stand here."));
            }
            ExprKind::Literal(Value::Int(local), instant @ DataType::Instant(_)) => {
                Expr::literal(Value::Int(dialect.zone.instant(*local)), *instant)
            }
            ExprKind::Literal(Value::Text(text), DataType::Instant(_)) => {
                typing::zoned_timestamp(dialect, text)?
            }
            ExprKind::Literal(value, data_type) => Expr::literal(value.clone(), *data_type),
            ExprKind::Arithmetic(operator) => {
                typing::arithmetic(dialect, *operator, args.remove(0), args.remove(0))?
            }
            ExprKind::Compare(comparison) => {
                typing::compare(dialect, *comparison, args.remove(0), args.remove(0))?
            }
            ExprKind::CompareFields(comparison) => {
                typing::compare_unpadded(dialect, *comparison, args.remove(0), args.remove(0))?
            }
            ExprKind::And => Expr::predicate(ExprOp::And, conditions("AND", args)?),
            ExprKind::Or => Expr::predicate(ExprOp::Or, conditions("OR", args)?),
            ExprKind::Not
                if args[0].op == ExprOp::IsNull
                    && syntax.span.start == syntax.args[0].span.start =>
            {
                Expr::predicate(ExprOp::IsNotNull, args.remove(0).args)
            }
            ExprKind::Not => Expr::predicate(ExprOp::Not, conditions("NOT", args)?),
            ExprKind::Negate => typing::negate(dialect, args.remove(0))?,
            ExprKind::IsNull => Expr::predicate(ExprOp::IsNull, args),
            ExprKind::Between => {
                args[0] = args[0].clone().shared();
                let low = compare(Comparison::GreaterOrEqual, &args[0], &args[1])?;
                Expr::predicate(
                    ExprOp::And,
                    vec![low, compare(Comparison::LessOrEqual, &args[0], &args[2])?],
                )
            }
            ExprKind::In => Expr::predicate(
                ExprOp::In,
                typing::unify(dialect, "IN", char_padding::for_membership(dialect, args)?)?,
            ),
            ExprKind::Case { operand } => {
                if *operand {
                    let operand = args.remove(0);
                    for arm in args.chunks_exact_mut(2) {
                        arm[0] = compare(Comparison::Equal, &operand, &arm[0])?;
                    }
                }
                typing::case(dialect, args)?
            }
            ExprKind::Cast { to, null_on_error } => {
                let mode = if *null_on_error {
                    CastMode::Try
                } else {
                    CastMode::Explicit
                };
                typing::explicit_cast(dialect, args.remove(0), *to, mode)?
            }
            ExprKind::Call(call)
                if let name @ ("grouping" | "grouping_id") =
                    call.name.text.to_lowercase().as_str() =>
            {
                self.grouping_marker(name, args, place)?
            }
            ExprKind::Call(call) => {
                let expr = functions::resolve(dialect, &call.name.text, args)?;
                if call.distinct || call.filter.is_some() || !call.within_group.is_empty() {
                    return Err(Class::InvalidSqlSyntax.error(
                        "DISTINCT, FILTER and WITHIN GROUP belong to aggregate functions.",
                    ));
                }
                expr
            }
            ExprKind::Subquery(kind, query) => self.subquery(*kind, query, args, place.scope)?,
        };
        // BETWEEN, NULLIF and aliases copy their operands, so nesting them doubles the size at each
        // level.
        limits::EXPRESSION_NODES
            .check(expr.nodes().count() as u64)
            .and(limits::NESTING.check(expr.height() / 2))?;
        Ok(expr)
    }

    fn column(
        &self,
        table: Option<&Name>,
        name: &Name,
        span: Span,
        place: &ExpressionContext<'_, 'a>,
    ) -> Result<Expr> {
        let alias = |items: &[Named]| -> Result<Option<Expr>> {
            let columns: Vec<Attribute> = columns_of(items);
            Ok(NameScope::new(None, &columns)
                .find(self.dialect, table, name)?
                .map(|column| column.expr().inline(items)))
        };
        if let Aliases::First(items) = place.aliases
            && let Some(expr) = alias(items)?
        {
            return Ok(expr);
        }
        let found = match (place.scope.find(self.dialect, table, name)?, place.aliases) {
            // Spark spells a column as the query does, which shows in the names that it makes up.
            (Some(column), _) if self.dialect.is_spark() => Some(
                Attribute {
                    name: name.text.as_str().into(),
                    ..column
                }
                .expr(),
            ),
            (Some(column), _) => Some(column.expr()),
            (None, Aliases::Last(items)) => alias(items)?,
            (None, _) => None,
        };
        found.map_or_else(|| self.variable(table, name, span, place.scope), Ok)
    }

    /// Inside a program, what no column is called can be an argument or a VALUE.
    fn variable(
        &self,
        table: Option<&Name>,
        name: &Name,
        span: Span,
        columns: &NameScope,
    ) -> Result<Expr> {
        let variables = NameScope::new(Some(THIS), &columns_of(&self.variables));
        let all = || NameScope {
            entries: [&columns.entries[..], &variables.entries].concat(),
            outer: None,
        };
        let found = variables
            .find(self.dialect, table, name)?
            .map(|column| column.expr().inline(&self.variables));
        found.ok_or_else(|| all().not_found(table, name, span))
    }
}
