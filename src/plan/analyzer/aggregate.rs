//! Resolves a call of an aggregate function, and extracts it from its expression.
//!
//! The call is replaced by a column, which the Aggregate operator will produce. Equal calls share a
//! column, so `SELECT SUM(x) ... HAVING SUM(x) > 0` keeps one accumulator per group. Spark looks
//! the function up in `ResolveFunctions`. Calcite's counterpart is `AggConverter`.

use std::rc::Rc;

use super::Analyzer;
use super::context::ExpressionContext;
use super::dataflow::StoreTarget;
use super::scope::NameScope;
use crate::base::error::{Class, Result};
use crate::expr::aggregate::{
    AggregateCall, AggregateFunction, AggregateSyntax, NamedCall, UserAggregateFunction,
};
use crate::expr::functions::check_arity;
use crate::expr::{Expr, Naming};
use crate::plan::UserAggregate;
use crate::sql::ast::{FunctionCall, ParsedExpr};

impl<'a> Analyzer<'a> {
    /// Extracts an aggregate call, and returns the expression that stands for its result.
    pub(super) fn extract_aggregate(
        &mut self,
        call: &'a FunctionCall,
        arguments: &'a [ParsedExpr],
        context: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Expr> {
        let scope = context.scope;
        let extracted = &mut context.extracted_calls()?.aggregates;
        let arguments = self.resolve_arguments(arguments, &mut inside_aggregate(scope))?;
        let syntax = self.resolve_aggregate_clauses(call, arguments, scope)?;
        let function = &call.name.text;
        let column_name = syntax.column_name(function, Naming::for_names(self.dialect));

        let mut extract = |this: &mut Self, call: AggregateCall| {
            this.add_aggregate(call, &column_name, extracted)
        };
        let call = match self.user_aggregate(function) {
            Some(user) => self.user_aggregate_call(user, syntax)?,
            None if self.dialect.is_spark() => AggregateCall::new(self.dialect, function, syntax)?,
            None => return self.plan_flink_group_aggregate(function, syntax, &mut extract),
        };
        Ok(extract(self, call))
    }

    /// Resolves the clauses around an aggregate's arguments: FILTER and WITHIN GROUP.
    pub(super) fn resolve_aggregate_clauses(
        &mut self,
        call: &'a FunctionCall,
        arguments: Vec<Expr>,
        scope: &NameScope,
    ) -> Result<AggregateSyntax> {
        let filter = match &call.filter {
            Some(filter) => Some(self.resolve_condition(filter, scope, "FILTER")?),
            None => None,
        };
        let mut order = Vec::new();
        for (key, direction) in &call.within_group {
            order.push((
                self.resolve_expr(key, &mut inside_aggregate(scope))?,
                *direction,
            ));
        }
        Ok(AggregateSyntax {
            arguments,
            distinct: call.distinct,
            filter,
            ignores_nulls: call.ignores_nulls,
            order,
        })
    }

    /// Adds `call` to `extracted` unless an equal call is there already, and returns its column.
    fn add_aggregate(
        &mut self,
        call: AggregateCall,
        name: &str,
        extracted: &mut Vec<NamedCall>,
    ) -> Expr {
        if let Some(equal) = extracted.iter().find(|earlier| earlier.call == call) {
            // The column is named after the earlier call, which may have been spelled differently.
            return Expr {
                call_name: Some(name.to_owned().into()),
                ..equal.column.expr()
            };
        }
        let mut column = self.new_column(name, call.data_type);
        // In Flink, the MIN or the MAX of a CHAR(n) or a VARCHAR(n) keeps that length.
        if !self.dialect.is_spark()
            && matches!(
                call.function,
                AggregateFunction::Min | AggregateFunction::Max
            )
            && let Some(argument) = call.arguments.first()
        {
            column.length = argument.length();
        }
        let result = column.expr();
        extracted.push(NamedCall { call, column });
        result
    }

    /// Builds the call of an aggregate that the script has declared with CREATE AGGREGATE.
    fn user_aggregate_call(
        &self,
        user: Rc<UserAggregate>,
        mut syntax: AggregateSyntax,
    ) -> Result<AggregateCall> {
        let arity = user.parameters.len();
        check_arity(&user.name, &(arity..=arity), syntax.arguments.len())?;
        for (argument, data_type) in syntax.arguments.iter_mut().zip(&user.parameters) {
            let target = StoreTarget::ArgumentOf(&user.name);
            *argument = self.cast_for_store(argument.clone(), *data_type, target)?;
        }
        let result_type = user.program.outputs[0][0].data_type;
        Ok(AggregateCall::of_user(
            UserAggregateFunction(user),
            syntax,
            result_type,
        ))
    }
}

/// The context of an aggregate's arguments, which cannot hold another aggregate.
fn inside_aggregate<'c, 'a>(scope: &'c NameScope) -> ExpressionContext<'c, 'a> {
    ExpressionContext::scalar(scope, Class::NestedAggregateFunction, "another one")
}
