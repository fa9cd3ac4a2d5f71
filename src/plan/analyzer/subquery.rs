//! Resolves a subquery inside an expression: `(SELECT ...)`, `EXISTS (...)` or `x IN (...)`.
//!
//! The subquery is resolved with the enclosing query's scope as its outer scope. The outer columns
//! that it reads become its *parameters*, and a subquery that has any is *correlated*. In
//! `EXISTS (SELECT * FROM b WHERE b.k = a.k)` the one parameter is `a.k`.
//!
//! The subquery's plan goes into a list of its own, and the expression holds only its id and passes
//! the parameters as arguments. It stays an expression until the optimizer has found the best place
//! to turn it into a join. Spark's rule is `ResolveSubquery`, and Calcite's expression is
//! `RexSubQuery`.

use std::rc::Rc;

use super::Analyzer;
use super::scope::NameScope;
use crate::base::error::{Class, Result, Span};
use crate::base::units::counted;
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Expr, ExprOp, Naming, SubqueryId, SubqueryKind, typing};
use crate::plan::{Node, Plan, Subquery};
use crate::sql::ast::Query;

impl<'a> Analyzer<'a> {
    /// Resolves a subquery that stands in `scope`. `values` are the expressions before IN, and are
    /// empty for the other kinds.
    pub(super) fn resolve_subquery(
        &mut self,
        kind: SubqueryKind,
        query: &'a Query,
        values: Vec<Expr>,
        scope: &NameScope,
    ) -> Result<Expr> {
        let enclosing = self.outer.replace(Rc::new(scope.clone()));
        let result = self.resolve_query(query);
        self.outer = enclosing;
        let plan = result?;

        match kind {
            SubqueryKind::Value => self.scalar_subquery(plan, query.span),
            SubqueryKind::Exists => Ok(self.exists_subquery(plan, query.span)),
            SubqueryKind::In => self.in_subquery(values, &plan, query.span),
        }
    }

    fn scalar_subquery(&mut self, plan: Rc<Plan>, span: Span) -> Result<Expr> {
        let columns = plan.output.len();
        if columns != 1 {
            let message = format!(
                "A subquery that is used as a value has to give one column, not {columns}."
            );
            return Err(Class::InvalidSubqueryExpression.error(message));
        }
        Ok(self.register_subquery(SubqueryKind::Value, plan.at(span), Vec::new()))
    }

    /// An uncorrelated EXISTS has the same answer for every row, and one row of the subquery
    /// settles it. So Spark's `RewriteNonCorrelatedExists` makes it
    /// `(SELECT 1 ... LIMIT 1) IS NOT NULL`.
    fn exists_subquery(&mut self, plan: Rc<Plan>, span: Span) -> Expr {
        let is_correlated = !plan.free_columns().is_empty();
        if is_correlated || !self.dialect.is_spark() {
            return self.register_subquery(SubqueryKind::Exists, plan.at(span), Vec::new());
        }
        let one = self.alias("col", Expr::literal(Value::Int(1), DataType::Int));
        let first_row = plan.then(Node::Project(vec![one])).then(Node::Limit(1));
        let value = self.register_subquery(SubqueryKind::Value, first_row.at(span), Vec::new());
        Expr {
            call_name: Some("exists()".to_owned().into()),
            ..Expr::predicate(ExprOp::IsNotNull, vec![value])
        }
    }

    fn in_subquery(&mut self, mut values: Vec<Expr>, plan: &Rc<Plan>, span: Span) -> Result<Expr> {
        let value_count = values.len();
        if value_count != plan.output.len() {
            let message = format!(
                "IN compares {} with {}.",
                counted(value_count as u64, "value"),
                counted(plan.output.len() as u64, "column")
            );
            return Err(Class::DatatypeMismatch.error(message));
        }

        // Each value and its column of the subquery are cast to their common type.
        let mut items = Vec::new();
        for (value, column) in values.iter_mut().zip(&plan.output) {
            let mut pair =
                typing::unify_membership(self.dialect, vec![value.clone(), column.expr()])?;
            *value = pair.remove(0);
            items.push(self.column_for(&column.name, pair.remove(0)));
        }
        let plan = plan.then(Node::Project(items)).at(span);
        let mut expr = self.register_subquery(SubqueryKind::In, plan, values);

        let naming = Naming::for_names(self.dialect);
        let (values, parameters) = expr.args.split_at(value_count);
        let name = format!(
            "({} IN (listquery({})))",
            naming.exprs(values),
            naming.exprs(parameters)
        );
        expr.call_name = Some(name.into());
        Ok(expr)
    }

    /// Adds a subquery to the statement's list, and returns the expression that refers to it. That
    /// expression's arguments are `values`, followed by the subquery's parameters.
    fn register_subquery(&mut self, kind: SubqueryKind, plan: Rc<Plan>, values: Vec<Expr>) -> Expr {
        let data_type = match kind {
            SubqueryKind::Value => plan.output[0].data_type,
            SubqueryKind::Exists | SubqueryKind::In => DataType::Boolean,
        };
        let parameters = plan.free_columns();
        let mut arguments = values;
        arguments.extend(parameters.iter().map(Attribute::expr));

        let id = SubqueryId(self.subqueries.len() as u32);
        self.subqueries.push(Subquery {
            plan,
            parameters,
            column: 0,
        });
        Expr::new(ExprOp::Subquery(id, kind), arguments, data_type)
    }

    /// Refuses a correlated scalar subquery anywhere in `expr`. Spark allows one only in some
    /// clauses, and `clause` names one of the others.
    pub(super) fn refuse_correlated_scalar_subquery(
        &self,
        expr: &Expr,
        class: Class,
        clause: &str,
    ) -> Result<()> {
        let is_correlated_scalar = |node: &&Expr| {
            matches!(node.op, ExprOp::Subquery(_, SubqueryKind::Value)) && node.needs_join()
        };
        if self.dialect.is_spark()
            && let Some(subquery) = expr.nodes().find(is_correlated_scalar)
        {
            let message = format!(
                "A subquery that reads the row around it cannot give a value in {clause}. Select \
                 it first."
            );
            return Err(class.error(message).at(subquery.span));
        }
        Ok(())
    }
}
