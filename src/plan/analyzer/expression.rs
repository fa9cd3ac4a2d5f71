//! Resolves expressions: binds each name, looks up each function, and types the result.
//!
//! An expression is resolved from its leaves up. By the time an operator is reached its operands
//! have types, so [`typing`] can pick the result's type and insert the implicit casts: `price + 1`
//! on a DOUBLE becomes `price#2 + CAST(1 AS DOUBLE)`.
//!
//! Spark spreads this work over `ResolveReferences`, `ResolveFunctions` and the rules of
//! `TypeCoercion`. In Calcite it is `SqlValidatorImpl.deriveType` and `StandardConvertletTable`.

use super::Analyzer;
use super::context::{Aliases, ExpressionContext, GroupingFunction};
use super::scope::NameScope;
use super::window::needs_over_clause;
use crate::base::error::{Class, Result, Span};
use crate::base::limits;
use crate::data::{DataType, Dialect, Value};
use crate::expr::aggregate::is_aggregate;
use crate::expr::{
    CastMode, Comparison, Evaluator, Expr, ExprOp, NamedExpr, char_padding, columns_of, functions,
    typing,
};
use crate::sql::ast::{ExprKind, FunctionCall, Name, ParsedExpr};

/// The qualifier that names a program's variable even where a column has the same name.
const VARIABLE_QUALIFIER: &str = "this";

impl<'a> Analyzer<'a> {
    /// Resolves an expression. The result, or the error, points back at the SQL text.
    pub(super) fn resolve_expr(
        &mut self,
        syntax: &'a ParsedExpr,
        context: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Expr> {
        match self.resolve_node(syntax, context) {
            Ok(expr) => Ok(Expr {
                span: Some(syntax.span),
                ..expr
            }),
            Err(error) => Err(error.at(syntax.span)),
        }
    }

    pub(super) fn resolve_exprs(
        &mut self,
        list: &'a [ParsedExpr],
        context: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Vec<Expr>> {
        list.iter()
            .map(|syntax| self.resolve_expr(syntax, context))
            .collect()
    }

    /// Resolves an expression over one row. `clause` names its place if it holds an aggregate.
    pub(super) fn resolve_scalar(
        &mut self,
        syntax: &'a ParsedExpr,
        scope: &NameScope,
        clause: &'static str,
    ) -> Result<Expr> {
        let mut context = ExpressionContext::scalar(scope, Class::WeirInvalidQuery, clause);
        self.resolve_expr(syntax, &mut context)
    }

    /// Resolves the boolean condition of a clause such as WHERE.
    pub(super) fn resolve_condition(
        &mut self,
        syntax: &'a ParsedExpr,
        scope: &NameScope,
        clause: &'static str,
    ) -> Result<Expr> {
        let mut context = ExpressionContext::scalar(scope, Class::InvalidWhereCondition, clause);
        let condition = self.resolve_expr(syntax, &mut context)?;
        typing::boolean(self.dialect, clause, condition)
            .map_err(|error| error.with_class(Class::DatatypeMismatch))
    }

    /// Evaluates an expression that names no column, and returns its value and its type.
    pub(super) fn evaluate_constant(
        &mut self,
        syntax: &'a ParsedExpr,
        clause: &'static str,
    ) -> Result<(Value, DataType)> {
        let expr = self.resolve_scalar(syntax, &NameScope::default(), clause)?;
        Ok((Evaluator::constant(self.dialect, &expr)?, expr.data_type))
    }

    /// Resolves the arguments of a call, and replaces each `*` among them by its columns.
    pub(super) fn resolve_arguments(
        &mut self,
        arguments: &'a [ParsedExpr],
        context: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Vec<Expr>> {
        let mut exprs = Vec::new();
        for argument in arguments {
            let ExprKind::Star { table, except } = &argument.kind else {
                exprs.push(self.resolve_expr(argument, context)?);
                continue;
            };
            let columns = context
                .scope
                .star_except(self.dialect, table.as_ref(), except)?;
            if columns.is_empty() && table.is_some() {
                let message = "There is no such table here.";
                return Err(Class::CannotResolveStarExpand.at(argument.span, message));
            }
            for column in columns {
                exprs.push(Expr {
                    span: Some(argument.span),
                    ..column.expr()
                });
            }
        }
        Ok(exprs)
    }

    fn resolve_node(
        &mut self,
        syntax: &'a ParsedExpr,
        context: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Expr> {
        // These two kinds of expression resolve their own operands, in a different context.
        if !self.dialect.is_spark()
            && let Some(expr) = self.resolve_flink_expr(syntax, context)?
        {
            return Ok(expr);
        }
        if let ExprKind::Call(call) = &syntax.kind
            && let Some(expr) = self.extract_call(call, &syntax.args, context)?
        {
            return Ok(expr);
        }

        let operands = self.resolve_arguments(&syntax.args, context)?;
        let expr = self.apply_operator(syntax, operands, context)?;
        // BETWEEN, NULLIF and aliases copy their operands, so nesting them doubles the size of the
        // expression at each level.
        limits::EXPRESSION_NODES.check(expr.nodes().count() as u64)?;
        limits::NESTING.check(expr.height() / 2)?;
        Ok(expr)
    }

    /// Extracts a call of a window function or an aggregate. Returns `None` for a scalar function.
    fn extract_call(
        &mut self,
        call: &'a FunctionCall,
        arguments: &'a [ParsedExpr],
        context: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Option<Expr>> {
        let name = call.name.text.to_lowercase();
        let is_user_aggregate = self.user_aggregate(&name).is_some();
        if let Some(over) = &call.over {
            if is_user_aggregate {
                let message = format!("`{name}` is a user aggregate, and those are not for OVER.");
                return Err(Class::WeirUnsupported.error(message));
            }
            return self
                .extract_window_call(call, over, arguments, context)
                .map(Some);
        }
        if needs_over_clause(&name) {
            let message = format!("`{name}` needs an OVER clause.");
            return Err(Class::WindowFunctionWithoutOverClause.error(message));
        }
        if is_user_aggregate || is_aggregate(self.dialect, &name) {
            return self.extract_aggregate(call, arguments, context).map(Some);
        }
        Ok(None)
    }

    /// Builds the expression at the root of `syntax` from its resolved operands.
    fn apply_operator(
        &mut self,
        syntax: &'a ParsedExpr,
        mut operands: Vec<Expr>,
        context: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Expr> {
        let dialect = self.dialect;
        let mut next_operand = || operands.remove(0);
        match &syntax.kind {
            ExprKind::Column { table, name } => {
                self.resolve_name(table.as_ref(), name, syntax.span, context)
            }
            ExprKind::Star { .. } => Err(Class::WeirInvalidQuery.error("`*` cannot stand here.")),
            ExprKind::Literal(value, data_type) => literal(dialect, value, *data_type),
            ExprKind::Arithmetic(operator) => {
                typing::arithmetic(dialect, *operator, next_operand(), next_operand())
            }
            ExprKind::Negate => typing::negate(dialect, next_operand()),
            ExprKind::Compare(comparison) => {
                typing::compare(dialect, *comparison, next_operand(), next_operand())
            }
            ExprKind::CompareFields(comparison) => {
                typing::compare_unpadded(dialect, *comparison, next_operand(), next_operand())
            }
            ExprKind::Between => between(dialect, next_operand(), next_operand(), next_operand()),
            ExprKind::And => logical(dialect, ExprOp::And, "AND", operands),
            ExprKind::Or => logical(dialect, ExprOp::Or, "OR", operands),
            ExprKind::Not => not(dialect, syntax, operands),
            ExprKind::IsNull => Ok(Expr::predicate(ExprOp::IsNull, operands)),
            ExprKind::In => {
                let padded = char_padding::for_membership(dialect, operands)?;
                Ok(Expr::predicate(
                    ExprOp::In,
                    typing::unify_membership(dialect, padded)?,
                ))
            }
            ExprKind::Case { operand: true } => simple_case(dialect, next_operand(), operands),
            ExprKind::Case { operand: false } => typing::case(dialect, operands),
            ExprKind::Cast { to, null_on_error } => {
                let mode = if *null_on_error {
                    CastMode::Try
                } else {
                    CastMode::Explicit
                };
                typing::explicit_cast(dialect, next_operand(), *to, mode)
            }
            ExprKind::Call(call) => match GroupingFunction::named(&call.name.text.to_lowercase()) {
                Some(function) => self.extract_grouping_call(function, operands, context),
                None => scalar_call(dialect, call, operands),
            },
            ExprKind::Subquery(kind, query) => {
                self.resolve_subquery(*kind, query, operands, context.scope)
            }
        }
    }

    /// Resolves a name to a column, an alias of the SELECT list or a program's variable.
    fn resolve_name(
        &self,
        table: Option<&Name>,
        name: &Name,
        span: Span,
        context: &ExpressionContext<'_, 'a>,
    ) -> Result<Expr> {
        // An alias or a variable is replaced by the expression that defines it.
        let find_among =
            |qualifier: Option<&str>, definitions: &[NamedExpr]| -> Result<Option<Expr>> {
                let scope = NameScope::new(qualifier, &columns_of(definitions));
                let found = scope.find(self.dialect, table, name)?;
                Ok(found.map(|column| column.expr().inline(definitions)))
            };

        if let Aliases::BeforeColumns(items) = context.aliases
            && let Some(expr) = find_among(None, items)?
        {
            return Ok(expr);
        }
        if let Some(mut column) = context.scope.find(self.dialect, table, name)? {
            // Spark spells a column as the query does, which shows in the names that it makes up.
            if self.dialect.is_spark() {
                column.name = name.text.as_str().into();
            }
            return Ok(column.expr());
        }
        if let Aliases::AfterColumns(items) = context.aliases
            && let Some(expr) = find_among(None, items)?
        {
            return Ok(expr);
        }
        if let Some(expr) = find_among(Some(VARIABLE_QUALIFIER), &self.variables)? {
            return Ok(expr);
        }

        let mut candidates = context.scope.clone();
        candidates.add(Some(VARIABLE_QUALIFIER), &columns_of(&self.variables));
        Err(candidates.not_found(table, name, span))
    }
}

/// The parser does not know the session's time zone, so it leaves the literal of an instant as a
/// local time, or as text if the literal names its own zone.
fn literal(dialect: Dialect, value: &Value, data_type: DataType) -> Result<Expr> {
    match (value, data_type) {
        (Value::Int(local), DataType::TimestampLtz(_)) => Ok(Expr::literal(
            Value::Int(dialect.zone.instant(*local)),
            data_type,
        )),
        (Value::Text(text), DataType::TimestampLtz(_)) => typing::zoned_timestamp(dialect, text),
        _ => Ok(Expr::literal(value.clone(), data_type)),
    }
}

/// Builds AND, OR or NOT. `keyword` names the operator if an operand is not a boolean.
fn logical(dialect: Dialect, op: ExprOp, keyword: &str, operands: Vec<Expr>) -> Result<Expr> {
    let mut conditions = Vec::new();
    for operand in operands {
        // Flink takes a bare NULL as a whole condition, but not as a part of one.
        typing::refuse_bare_null(dialect, &operand)?;
        conditions.push(typing::boolean(dialect, keyword, operand)?);
    }
    Ok(Expr::predicate(op, conditions))
}

/// The parser reads both `x IS NOT NULL` and `NOT (x IS NULL)` as a NOT over an IS NULL. Only in
/// the first do the two nodes start at the same place in the text.
fn not(dialect: Dialect, syntax: &ParsedExpr, mut operands: Vec<Expr>) -> Result<Expr> {
    if operands[0].op == ExprOp::IsNull && syntax.span.start == syntax.args[0].span.start {
        return Ok(Expr::predicate(ExprOp::IsNotNull, operands.remove(0).args));
    }
    logical(dialect, ExprOp::Not, "NOT", operands)
}

/// Rewrites `value BETWEEN low AND high` as `value >= low AND value <= high`.
fn between(dialect: Dialect, value: Expr, low: Expr, high: Expr) -> Result<Expr> {
    let value = value.shared();
    let is_above_low = typing::compare(dialect, Comparison::GreaterOrEqual, value.clone(), low)?;
    let is_below_high = typing::compare(dialect, Comparison::LessOrEqual, value, high)?;
    Ok(Expr::predicate(
        ExprOp::And,
        vec![is_above_low, is_below_high],
    ))
}

/// Rewrites `CASE x WHEN 1 THEN ...` as `CASE WHEN x = 1 THEN ...`. `branches` alternate between
/// WHEN and THEN, and may end with an ELSE.
fn simple_case(dialect: Dialect, operand: Expr, mut branches: Vec<Expr>) -> Result<Expr> {
    for branch in branches.chunks_exact_mut(2) {
        let when = &mut branch[0];
        *when = typing::compare(dialect, Comparison::Equal, operand.clone(), when.clone())?;
    }
    typing::case(dialect, branches)
}

fn scalar_call(dialect: Dialect, call: &FunctionCall, arguments: Vec<Expr>) -> Result<Expr> {
    let expr = functions::resolve(dialect, &call.name.text, arguments)?;
    if call.distinct || call.filter.is_some() || !call.within_group.is_empty() {
        let message = "DISTINCT, FILTER and WITHIN GROUP belong to aggregate functions.";
        return Err(Class::InvalidSqlSyntax.error(message));
    }
    Ok(expr)
}
