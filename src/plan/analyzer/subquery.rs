//! Resolves a subquery in an expression. It stays an expression until the optimiser has found the
//! best place for it.

use std::rc::Rc;

use super::Analyzer;
use super::scope::NameScope;
use crate::base::error::{Class, Result};
use crate::base::units::counted;
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Expr, ExprOp, Naming, SubqueryId, SubqueryKind, typing};
use crate::plan::{Node, Plan, Subquery};
use crate::sql::ast::Query;

impl<'a> Analyzer<'a> {
    /// `values` are those before IN.
    pub(super) fn subquery(
        &mut self,
        kind: SubqueryKind,
        query: &'a Query,
        mut values: Vec<Expr>,
        scope: &NameScope,
    ) -> Result<Expr> {
        let around = self.outer.replace(Rc::new(scope.clone()));
        let plan = self.query(query);
        self.outer = around;
        let mut plan = plan?;
        let columns = plan.output.len();
        match kind {
            SubqueryKind::Value if columns != 1 => {
                let message = format!(
                    "A subquery that is used as a value has to give one column, not {columns}."
                );
                return Err(Class::InvalidSubqueryExpression.error(message));
            }
            SubqueryKind::In if columns != values.len() => {
                let (values, columns) = (
                    counted(values.len() as u64, "value"),
                    counted(columns as u64, "column"),
                );
                return Err(
                    Class::DatatypeMismatch.error(format!("IN compares {values} with {columns}."))
                );
            }
            SubqueryKind::In => plan = self.comparable(&mut values, &plan)?,
            // It has one answer for all rows, so one row of it settles the matter.
            SubqueryKind::Exists if plan.free_columns().is_empty() && self.dialect.is_spark() => {
                let one = self.named("col", Expr::literal(Value::Int(1), DataType::Int));
                let first = plan.then(Node::Project(vec![one])).then(Node::Limit(1));
                let value = self.register(SubqueryKind::Value, first.at(query.span), values);
                return Ok(Expr {
                    call_name: Some("exists()".to_owned().into()),
                    ..Expr::predicate(ExprOp::IsNotNull, vec![value])
                });
            }
            _ => {}
        }
        let (tested, naming) = (values.len(), Naming::for_names(self.dialect));
        let expr = self.register(kind, plan.at(query.span), values);
        let name = || {
            format!(
                "({} IN (listquery({})))",
                naming.exprs(&expr.args[..tested]),
                naming.exprs(&expr.args[tested..])
            )
        };
        Ok(Expr {
            call_name: (kind == SubqueryKind::In).then(|| name().into()),
            ..expr
        })
    }

    /// Spark takes a subquery that gives each row its own value only in some places.
    pub(super) fn refuse_value_for_each_row(
        &self,
        expr: &Expr,
        class: Class,
        place: &str,
    ) -> Result<()> {
        let is_refused = |part: &&Expr| {
            matches!(part.op, ExprOp::Subquery(_, SubqueryKind::Value)) && part.needs_join()
        };
        let message = format!(
            "A subquery that reads the row around it cannot give a value in {place}. Select it \
             first."
        );
        let refused = expr
            .nodes()
            .find(is_refused)
            .filter(|_| self.dialect.is_spark());
        refused.map_or(Ok(()), |part| {
            Err(class.error(message).with_span(part.span))
        })
    }

    /// Casts each of `values` and its column of `plan` to the type that they share.
    fn comparable(&mut self, values: &mut [Expr], plan: &Rc<Plan>) -> Result<Rc<Plan>> {
        let mut items = Vec::new();
        for (value, column) in values.iter_mut().zip(&plan.output) {
            let mut pair = typing::unify(self.dialect, "IN", vec![value.clone(), column.expr()])?;
            *value = pair.remove(0);
            items.push(self.column_for(&column.name, pair.remove(0)));
        }
        Ok(plan.then(Node::Project(items)))
    }

    fn register(&mut self, kind: SubqueryKind, plan: Rc<Plan>, mut args: Vec<Expr>) -> Expr {
        let data_type = if kind == SubqueryKind::Value {
            plan.output[0].data_type
        } else {
            DataType::Boolean
        };
        let (id, parameters) = (
            SubqueryId(self.subqueries.len() as u32),
            plan.free_columns(),
        );
        args.extend(parameters.iter().map(Attribute::expr));
        self.subqueries.push(Subquery {
            plan,
            parameters,
            column: 0,
        });
        Expr::new(ExprOp::Subquery(id, kind), args, data_type)
    }
}
