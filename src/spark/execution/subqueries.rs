//! The scalar subqueries of a script, which run one after another before the query itself.
//!
//! In `WHERE price > (SELECT avg(price) FROM t)`, the subquery has the same value for every row. So
//! it runs first, as a query of its own, and its value is then written into the outer plan as a
//! literal. Spark's counterpart is `ScalarSubquery`.

use std::rc::Rc;

use crate::base::error::{Class, Result};
use crate::data::{Batch, Row, Value};
use crate::expr::{Expr, ExprOp, SubqueryId, types_of};
use crate::plan::{Plan, Script};
use crate::spark::stage::Stage;

/// How far a script has got through its scalar subqueries.
#[derive(Clone)]
pub struct ScalarSubqueries {
    script: Rc<Script>,
    /// The row that each finished subquery produced, in the order of `script.scalars`.
    results: Vec<Row>,
}

impl ScalarSubqueries {
    pub fn new(script: Rc<Script>) -> ScalarSubqueries {
        ScalarSubqueries {
            script,
            results: Vec::new(),
        }
    }

    /// The first subquery that has not finished, or `None` once it is the turn of the query itself.
    pub fn current(&self) -> Option<SubqueryId> {
        let (id, _) = self.script.scalars.get(self.results.len())?;
        Some(*id)
    }

    /// The logical plan whose turn it is, with the values of the finished subqueries filled in.
    pub fn current_plan(&self) -> Rc<Plan> {
        let plan = match self.script.scalars.get(self.results.len()) {
            Some((_, plan)) => plan,
            None => &self.script.optimized,
        };
        plan.with_all_exprs(&mut |expr| expr.rewrite(&mut |part| self.value_of(part)))
    }

    /// The literal that replaces `expr`, if that is a scalar subquery.
    fn value_of(&self, expr: &Expr) -> Option<Expr> {
        let ExprOp::Subquery(id, _) = expr.op else {
            return None;
        };
        // Several subqueries can be columns of one plan, which is listed under the first one's id.
        let subquery = &self.script.subqueries[id.0 as usize];
        let first_id = subquery.first_id(id);
        let position = self
            .script
            .scalars
            .iter()
            .position(|(id, _)| *id == first_id)?;
        let value = self.results[position][subquery.column].clone();
        Some(Expr::literal(value, expr.data_type))
    }

    /// Takes the row of subquery `id` from its finished `result` stage, and moves on to the next.
    /// A subquery without rows counts as NULL, and one with several rows is an error.
    pub fn finish(&mut self, id: SubqueryId, result: &Stage) -> Result<Batch> {
        let rows = result.stats.rows;
        if rows > 1 {
            let message = format!("A subquery that is used as a value gave {rows} rows.");
            let span = self.script.subqueries[id.0 as usize].plan.span;
            return Err(Class::ScalarSubqueryTooManyRows.error(message).at(span));
        }
        let columns = &result.plan.output;
        let row = match result.collected().next() {
            Some(batch) => batch.row(0),
            None => vec![Value::Null; columns.len()],
        };
        let batch = Batch::from_rows(types_of(columns), [&row]);
        self.results.push(row);
        Ok(batch)
    }
}
