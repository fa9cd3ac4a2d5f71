//! WITH RECURSIVE: a CTE that reads its own rows.
//!
//! ```sql
//! WITH RECURSIVE t(n) AS (
//!   SELECT 1                              -- the anchor
//!   UNION ALL
//!   SELECT n + 1 FROM t WHERE n < 3       -- the step
//! )
//! ```
//!
//! The anchor runs once. Then the step runs again and again, and each time `t` stands for only the
//! rows that the previous level added: first {1}, then {2}, then {3}. The recursion ends when a
//! level adds nothing, and its result is the rows of all levels.
//!
//! Spark plans a `UnionLoop` in `ResolveWithCTE`, and runs the levels in `UnionLoopExec`. Weir runs
//! them during analysis, before the simulated clock starts, as it does when it fills a table.

use std::rc::Rc;

use super::Analyzer;
use super::order_by::OrderClauses;
use crate::base::error::{Class, Error, Result, Span};
use crate::data::{Batch, Field};
use crate::expr::{types_of, typing};
use crate::plan::catalog::RelationDefinition;
use crate::plan::{Analyzed, JoinKind, Node, Plan};
use crate::sql::ast::{Alias, Name, Query, QueryBody, SetOperator};

/// Spark's default for `spark.sql.cteRecursionLevelLimit`.
const LEVELS_MAX: u32 = 100;
/// Spark's default for `spark.sql.cteRecursionRowLimit`. A recursion fails when it reaches this
/// many rows.
const ROW_LIMIT: usize = 1_000_000;

/// A CTE of the form `anchor UNION [ALL] step`, which is the only form that can be recursive.
struct UnionCte<'a> {
    name: &'a Name,
    query: &'a Query,
    anchor: &'a QueryBody,
    step: &'a QueryBody,
    is_union_all: bool,
    union_span: Span,
}

impl<'a> UnionCte<'a> {
    fn of(name: &'a Name, query: &'a Query) -> Option<UnionCte<'a>> {
        let QueryBody::Set {
            operator: SetOperator::Union,
            sides,
            all,
            span,
        } = &query.body
        else {
            return None;
        };
        let [anchor, step] = &**sides;
        Some(UnionCte {
            name,
            query,
            anchor,
            step,
            is_union_all: *all,
            union_span: *span,
        })
    }

    /// Refuses the clauses that are allowed only if the CTE does not read itself.
    fn check_clauses(&self) -> Result<()> {
        if !self.is_union_all {
            let message = "A recursion needs UNION ALL.";
            return Err(Class::UnionNotSupportedInRecursiveCte.at(self.union_span, message));
        }
        if self.query.limit.is_some() || !self.query.order_by.is_empty() {
            let feature = "ORDER BY and LIMIT inside a recursion";
            return Err(Error::unsupported(feature).at(self.query.span));
        }
        Ok(())
    }
}

impl<'a> Analyzer<'a> {
    /// Computes all rows of a CTE under WITH RECURSIVE. Returns `None` if it does not read itself,
    /// and so is an ordinary CTE.
    pub(super) fn evaluate_recursive_cte(
        &mut self,
        alias: &'a Alias,
        query: &'a Query,
    ) -> Result<Option<RelationDefinition<'a>>> {
        let name = &alias.name;
        self.refuse_reading_shadowed_table(name, query)?;
        let Some(cte) = UnionCte::of(name, query) else {
            return Ok(None);
        };
        let anchor = self.resolve_body(cte.anchor, OrderClauses::default())?;
        let anchor = self.rename_columns(&anchor, &alias.columns)?;
        let fields: Vec<Field> = anchor.output.iter().map(Field::from).collect();
        let mut all_rows = Batch::from_rows(types_of(&anchor.output), []);
        let mut new_rows = self.run_level(anchor)?;

        let relations_resolved = self.relations_resolved;
        for _ in 0..LEVELS_MAX {
            all_rows.extend(&new_rows);
            // The step counts once against the limit on a plan's size, however often it runs.
            self.relations_resolved = relations_resolved;
            let Some(step) = self.resolve_step(&cte, &fields, new_rows)? else {
                return Ok(None);
            };
            if all_rows.rows() >= ROW_LIMIT {
                let message = format!(
                    "`{}` has reached Spark's limit of {ROW_LIMIT} rows.",
                    name.text
                );
                return Err(Class::RecursionRowLimitExceeded.at(name.span, message));
            }
            let step = self
                .cast_to_anchor_types(&step, &fields)
                .map_err(|error| error.at(cte.union_span))?;
            new_rows = self.run_level(step)?;
            if new_rows.rows() == 0 {
                return Ok(Some(RelationDefinition::Rows {
                    fields,
                    rows: all_rows,
                }));
            }
        }
        let message = format!(
            "`{}` still adds rows after {LEVELS_MAX} rounds. End it with a WHERE in its step: \
             unlike Spark, Weir does not stop a recursion at an outer LIMIT.",
            name.text
        );
        Err(Class::RecursionLevelLimitExceeded.at(name.span, message))
    }

    /// Resolves the step, with the CTE's name bound to the rows of the previous level. Returns
    /// `None` if the step does not use that name.
    fn resolve_step(
        &mut self,
        cte: &UnionCte<'a>,
        fields: &[Field],
        previous_level: Batch,
    ) -> Result<Option<Rc<Plan>>> {
        let enclosing_catalog = self.catalog.clone();
        let earlier_subqueries = self.subqueries.len();
        let binding = RelationDefinition::Rows {
            fields: fields.to_vec(),
            rows: previous_level,
        };
        self.catalog.add(cte.name, binding);
        let result = self.resolve_body(cte.step, OrderClauses::default());
        let is_recursive = self.catalog.require(self.dialect, cte.name)?.is_used.get();
        self.catalog = enclosing_catalog;
        let step = result?;
        if !is_recursive {
            return Ok(None);
        }

        cte.check_clauses()?;
        let subqueries = self.subqueries[earlier_subqueries..].iter();
        for plan in subqueries.map(|subquery| &subquery.plan).chain([&step]) {
            check_self_references(plan, &cte.name.text)
                .map_err(|error| error.at(cte.union_span))?;
        }
        Ok(Some(step))
    }

    /// Refuses a CTE that reads, outside its step, a table or view with the CTE's own name. Spark
    /// takes that name for the CTE itself and fails, whereas Weir would read the table.
    fn refuse_reading_shadowed_table(&mut self, name: &'a Name, query: &'a Query) -> Result<()> {
        let Some(shadowed) = self.catalog.find(self.dialect, &name.text) else {
            return Ok(());
        };
        let was_used = shadowed.is_used.replace(false);
        match UnionCte::of(name, query) {
            Some(cte) => self.resolve_body(cte.anchor, OrderClauses::default())?,
            None => self.resolve_query(query)?,
        };
        let is_read = shadowed.is_used.replace(was_used);
        if is_read {
            let feature =
                "a CTE of WITH RECURSIVE that starts from a table or view of its own name";
            return Err(Error::unsupported(feature).at(name.span));
        }
        Ok(())
    }

    /// The anchor fixes the types of the columns, so the step's values have to fit those.
    fn cast_to_anchor_types(&mut self, step: &Rc<Plan>, fields: &[Field]) -> Result<Rc<Plan>> {
        if step.output.len() != fields.len() {
            let message = format!(
                "The two sides have {} and {} columns.",
                fields.len(),
                step.output.len()
            );
            return Err(Class::NumColumnsMismatch.error(message));
        }
        let mut items = Vec::new();
        for (column, field) in step.output.iter().zip(fields) {
            let common_type = typing::common_type(self.dialect, column.data_type, field.data_type);
            if common_type != Some(field.data_type) {
                let message = format!(
                    "`{}` starts as a {}, which cannot hold the step's {}. Cast it.",
                    field.name,
                    self.dialect.sql_type(field.data_type),
                    self.dialect.sql_type(column.data_type)
                );
                return Err(Class::CannotMergeIncompatibleDataType.error(message));
            }
            items.push(self.alias(&field.name, column.expr().cast(field.data_type)));
        }
        Ok(step.then(Node::Project(items)))
    }

    /// Runs the anchor or one step as a job of its own, and returns its rows.
    fn run_level(&mut self, plan: Rc<Plan>) -> Result<Batch> {
        if !plan.free_columns().is_empty() {
            return Err(Error::unsupported(
                "a recursion that reads the rows around it",
            ));
        }
        let mut rows = Batch::from_rows(types_of(&plan.output), []);
        let query = Analyzed {
            plan,
            subqueries: self.subqueries.clone(),
            columns: self.columns,
        };
        for task_rows in (self.run)(query)? {
            rows.extend(&task_rows);
        }
        Ok(rows)
    }
}

/// Checks where a step reads the CTE called `name`.
///
/// A step sees only the rows of the previous level. Spark therefore forbids it to read them where
/// the answer would depend on the rows of other levels: under an aggregate or a window, or on a
/// side of a join whose missing rows matter.
fn check_self_references(plan: &Plan, name: &str) -> Result<()> {
    let reads_cte = |plan: &Plan| {
        plan.nodes()
            .any(|below| matches!(&below.node, Node::Alias(alias) if **alias == *name))
    };
    let misplaced = |place: &str| {
        let message = format!("The recursion `{name}` cannot read itself {place}.");
        Err(Class::InvalidRecursiveReference.error(message))
    };

    let mut inputs = &plan.inputs;
    match &plan.node {
        Node::Aggregate(aggregate) => {
            let input = plan.input();
            let is_distinct = aggregate.calls.is_empty() && plan.output == input.output;
            // INTERSECT and EXCEPT are allowed. They have been planned as a DISTINCT of a join, or
            // with ALL as counts over a union, so the check skips both of those operators.
            let is_set_operation = match input.node {
                Node::Join(_) => is_distinct,
                Node::Union => true,
                _ => false,
            };
            if is_set_operation {
                inputs = &input.inputs;
            } else if !is_distinct && reads_cte(input) {
                return misplaced("under an aggregate or a GROUP BY");
            }
        }
        Node::Window(_) if reads_cte(plan) => return misplaced("under a window function"),
        Node::Join(join) => {
            let is_on_left = || reads_cte(&inputs[0]);
            let is_on_right = || reads_cte(&inputs[1]);
            let is_misplaced = match join.kind {
                JoinKind::Inner | JoinKind::Cross => false,
                JoinKind::RightOuter => is_on_left(),
                JoinKind::FullOuter => is_on_left() || is_on_right(),
                _ => is_on_right(),
            };
            if is_misplaced {
                return misplaced("on this side of this kind of join");
            }
        }
        _ => {}
    }
    for input in inputs {
        check_self_references(input, name)?;
    }
    Ok(())
}
