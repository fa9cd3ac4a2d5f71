//! The result of planning: the query at each of its stages, and all that an engine needs to run it.
//! The counterpart is Spark's `QueryExecution`, up to its `optimizedPlan`.

use std::rc::Rc;

use super::columns::Columns;
use super::dataflow::DataflowOperator;
use super::estimate::{Estimate, Estimator};
use super::optimizer::{self, Pass};
use super::outline::{self, Outline, OutlineKind};
use super::{Analyzed, ExplainMode, Node, Plan, SinkTable, Subquery, TtlTarget, UserAggregate};
use crate::base::error::Result;
use crate::base::settings::Settings;
use crate::data::{Batch, Cell, DataType, Dialect, Field, Value};
use crate::expr::aggregate::UserAggregateFunction;
use crate::expr::{Expr, ExprOp, Naming, SubqueryId};
use crate::protocol::NodeId;
use crate::sim::Duration;

/// A script, planned as far as it can be without knowing how it will run.
pub struct Script {
    pub sql: String,
    pub settings: Settings,
    pub dialect: Dialect,
    /// The query as the parser saw it.
    pub parsed: Outline,
    pub analyzed: Rc<Plan>,
    /// The subqueries as they were analyzed, each at the position of its id.
    pub subqueries: Vec<Subquery>,
    pub optimized: Rc<Plan>,
    /// The optimized subqueries that have the same value for all rows, in the order in which they
    /// have to run before the query.
    pub scalars: Vec<(SubqueryId, Rc<Plan>)>,
    /// The steps from the analyzed plan to the optimized one.
    pub passes: Vec<Pass>,
    /// Set if the script asks for the query's plan, and not for its rows.
    pub explain: Option<ExplainMode>,
    /// The columns of the result.
    pub fields: Vec<Field>,
    /// The table that a streaming INSERT writes to.
    pub sink: Option<SinkTable>,
    /// How long operators are to keep their state, by Flink's `STATE_TTL` hints.
    pub ttl_hints: Vec<(TtlTarget, Duration)>,
    /// The operators of every `dataflow` pipeline, each at the position of its id.
    pub dataflow_operators: Vec<DataflowOperator>,
    /// The aggregates that the script defines with `CREATE AGGREGATE`.
    pub(super) user_aggregates: Vec<Rc<UserAggregate>>,
    pub warnings: Vec<String>,
}

impl Script {
    /// Optimizes a query, and numbers the nodes of its plans. What only a script's last statement
    /// has is left empty.
    pub(super) fn new(analyzed: Analyzed, settings: &Settings) -> Result<Script> {
        let optimized = optimizer::optimize(&analyzed, settings)?;
        let mut last_id = NodeId::default();
        let plan = optimized.plan.numbered(&mut last_id);
        let mut scalars = optimized.scalars;
        for (_, scalar) in &mut scalars {
            *scalar = scalar.numbered(&mut last_id);
        }
        Ok(Script {
            sql: String::new(),
            settings: settings.clone(),
            dialect: Dialect::of(settings),
            parsed: Outline::leaf("", ""),
            fields: analyzed.plan.output.iter().map(Field::from).collect(),
            analyzed: analyzed.plan,
            subqueries: optimized.subqueries,
            optimized: plan,
            scalars,
            passes: optimized.passes,
            explain: None,
            sink: None,
            ttl_hints: Vec::new(),
            dataflow_operators: Vec::new(),
            user_aggregates: Vec::new(),
            warnings: Vec::new(),
        })
    }

    /// A row of the result, as the dialect's `CAST(x AS STRING)` prints it. `None` is NULL.
    pub fn print_row<'a>(&self, cells: impl Iterator<Item = Cell<'a>>) -> Vec<Option<String>> {
        cells
            .zip(&self.fields)
            .map(|(cell, field)| self.dialect.print(cell, field.data_type))
            .collect()
    }

    /// A script whose result is the single value `text`, as that of EXPLAIN is. It keeps this
    /// script's earlier plans and passes, so that the page can still show them.
    pub fn with_text_result(&self, text: &str) -> Script {
        let column = Columns::default().make("plan", DataType::String);
        let rows = Batch::from_rows([DataType::String], [&vec![Value::Text(text.into())]]);
        Script {
            sql: self.sql.clone(),
            settings: self.settings.clone(),
            dialect: self.dialect,
            parsed: self.parsed.clone(),
            analyzed: self.analyzed.clone(),
            subqueries: self.subqueries.clone(),
            passes: self.passes.clone(),
            warnings: self.warnings.clone(),
            fields: vec![Field::from(&column)],
            optimized: Plan::with_output(Node::Values(rows), Vec::new(), vec![column]),
            scalars: Vec::new(),
            explain: None,
            sink: None,
            ttl_hints: Vec::new(),
            dataflow_operators: Vec::new(),
            user_aggregates: Vec::new(),
        }
    }

    /// The definition behind a call. `expr` comes before `plan`, and so knows it only by a trait.
    pub fn user_aggregate(&self, function: &UserAggregateFunction) -> &UserAggregate {
        let is_called = |definition: &&Rc<UserAggregate>| {
            std::ptr::addr_eq(Rc::as_ptr(definition), Rc::as_ptr(&function.0))
        };
        let called = self.user_aggregates.iter().find(is_called);
        called.expect("a script calls only the aggregates that it defines")
    }

    /// Describes one of this script's logical plans. A subquery is shown under the node that uses
    /// it.
    pub fn outline(&self, plan: &Plan) -> Outline {
        self.outline_with(plan, &|_| None)
    }

    /// Describes the optimized plan with each node's estimate, as `EXPLAIN COST` does.
    pub fn estimated_outline(&self) -> Outline {
        let estimator = Estimator::new(&self.settings);
        self.outline_with(&self.optimized, &|plan| Some(estimator.of(plan)))
    }

    fn outline_with(&self, plan: &Plan, estimate: &dyn Fn(&Plan) -> Option<Estimate>) -> Outline {
        let mut children = Vec::new();
        for expr in plan.node.exprs().iter().flat_map(Expr::nodes) {
            if let ExprOp::Subquery(id, _) = expr.op {
                let subquery = self.outline_with(self.subquery_plan(id, plan), estimate);
                children.push(subquery.then("Subquery", format!("#{}", id.0)));
            }
        }

        let inputs = plan
            .inputs
            .iter()
            .map(|input| self.outline_with(input, estimate));
        match plan.node {
            // Spark writes a limit as two nodes: one for each partition, and one for all.
            Node::Limit(rows) => children.push(Outline {
                kind: OutlineKind::FilterOrLimit,
                estimate: estimate(plan.input()),
                ..Outline::new("LocalLimit", rows.to_string(), inputs.collect())
            }),
            _ => children.extend(inputs),
        }

        let detail = outline::node_detail(plan, Naming::in_plans(self.dialect));
        Outline {
            kind: outline::node_kind(&plan.node),
            estimate: estimate(plan),
            ..Outline::new(outline::node_name(&plan.node), detail, children)
        }
    }

    /// The plan of a subquery, at the same stage as the plan of its `user`.
    fn subquery_plan(&self, id: SubqueryId, user: &Plan) -> &Plan {
        // Only the nodes of optimized plans are numbered.
        let is_optimized = user.id != NodeId::default();
        match self.scalars.iter().find(|(known, _)| *known == id) {
            Some((_, optimized)) if is_optimized => optimized,
            _ => &self.subqueries[id.0 as usize].plan,
        }
    }
}
