//! WITH RECURSIVE. Like a stored table it is worked out before the clock starts: the anchor's rows
//! first, and then again and again the step over the rows that the previous round added, until a
//! round adds none.

use std::rc::Rc;

use super::Analyzer;
use super::arrangement::Arrangement;
use crate::base::error::{Class, Error, Result};
use crate::data::{Batch, Field};
use crate::expr::{Named, types_of, typing};
use crate::plan::catalog::RelationDefinition;
use crate::plan::{Analyzed, JoinKind, Node, Plan};
use crate::sql::ast::{Alias, Query, QueryBody, SetOperator};

/// Spark's default for `spark.sql.cteRecursionLevelLimit`.
const LEVELS_MAX: u32 = 100;
/// Spark's default for `spark.sql.cteRecursionRowLimit`. A recursion fails when it reaches so many
/// rows.
const ROW_LIMIT: usize = 1_000_000;

impl<'a> Analyzer<'a> {
    /// `None` if the query never reads itself.
    pub(super) fn recursive(
        &mut self,
        alias: &'a Alias,
        query: &'a Query,
    ) -> Result<Option<RelationDefinition<'a>>> {
        self.refuse_reading_namesake(alias, query)?;
        let QueryBody::Set {
            operator: SetOperator::Union,
            sides,
            all,
            span,
        } = &query.body
        else {
            return Ok(None);
        };
        let anchor = self.body(&sides[0], Arrangement::default())?;
        let anchor = self.renamed(&anchor, &alias.columns)?;
        let fields: Vec<Field> = anchor.output.iter().map(Field::from).collect();
        let (mut rows, mut latest) = (
            Batch::from_rows(types_of(&anchor.output), []),
            self.rows_of(anchor)?,
        );
        let (around, tables_read) = (self.catalog.clone(), self.tables_read);
        for level in 1.. {
            rows.extend(&latest);
            (self.catalog, self.tables_read) = (around.clone(), tables_read);
            self.catalog.add(
                &alias.name,
                RelationDefinition::Rows {
                    fields: fields.clone(),
                    rows: latest,
                },
            );
            let earlier_subqueries = self.subqueries.len();
            let step = self.body(&sides[1], Arrangement::default());
            let reads_itself = self
                .catalog
                .require(self.dialect, &alias.name)?
                .is_used
                .get();
            self.catalog = around.clone();
            let step = step?;
            if !reads_itself {
                return Ok(None);
            }
            if !all {
                return Err(Class::UnionNotSupportedInRecursiveCte
                    .at(*span, "A recursion needs UNION ALL."));
            }
            if query.limit.is_some() || !query.order_by.is_empty() {
                return Err(
                    Error::unsupported("ORDER BY and LIMIT inside a recursion").at(query.span)
                );
            }
            let subqueries = self.subqueries[earlier_subqueries..]
                .iter()
                .map(|subquery| &subquery.plan);
            for plan in subqueries.chain([&step]) {
                check_references(plan, &alias.name.text).map_err(|error| error.at(*span))?;
            }
            if rows.rows() >= ROW_LIMIT {
                let message = format!(
                    "`{}` has reached Spark's limit of {ROW_LIMIT} rows.",
                    alias.name.text
                );
                return Err(Class::RecursionRowLimitExceeded.at(alias.name.span, message));
            }
            let step = self
                .typed_like(&step, &fields)
                .map_err(|error| error.at(*span))?;
            latest = self.rows_of(step)?;
            if latest.rows() == 0 {
                break;
            }
            if level == LEVELS_MAX {
                let message = format!(
                    "`{}` still adds rows after {LEVELS_MAX} rounds. End it with a WHERE in its \
                     step: unlike Spark, Weir does not stop a recursion at an outer LIMIT.",
                    alias.name.text
                );
                return Err(Class::RecursionLevelLimitExceeded.at(alias.name.span, message));
            }
        }
        Ok(Some(RelationDefinition::Rows { fields, rows }))
    }

    /// Under WITH RECURSIVE, Spark takes the name for the CTE itself even outside the step, and
    /// fails. Weir would read the table or view of that name.
    fn refuse_reading_namesake(&mut self, alias: &'a Alias, query: &'a Query) -> Result<()> {
        let Some(namesake) = self.catalog.find(self.dialect, &alias.name.text) else {
            return Ok(());
        };
        let was_used = namesake.is_used.replace(false);
        match &query.body {
            QueryBody::Set {
                operator: SetOperator::Union,
                sides,
                ..
            } => self.body(&sides[0], Arrangement::default())?,
            _ => self.query(query)?,
        };
        if namesake.is_used.replace(was_used) {
            let feature =
                "a CTE of WITH RECURSIVE that starts from a table or view of its own name";
            return Err(Error::unsupported(feature).at(alias.name.span));
        }
        Ok(())
    }

    fn typed_like(&mut self, step: &Rc<Plan>, fields: &[Field]) -> Result<Rc<Plan>> {
        if step.output.len() != fields.len() {
            return Err(Class::NumColumnsMismatch.error(format!(
                "The two sides have {} and {} columns.",
                fields.len(),
                step.output.len()
            )));
        }
        let mut items: Vec<Named> = Vec::new();
        for (
            column,
            Field {
                name, data_type, ..
            },
        ) in step.output.iter().zip(fields)
        {
            if typing::common_type(self.dialect, column.data_type, *data_type) != Some(*data_type) {
                let [first, later] =
                    [*data_type, column.data_type].map(|it| self.dialect.sql_type(it));
                let message = format!(
                    "`{name}` starts as a {first}, which cannot hold the step's {later}. Cast it."
                );
                return Err(Class::CannotMergeIncompatibleDataType.error(message));
            }
            items.push(self.named(name, column.expr().cast(*data_type)));
        }
        Ok(step.then(Node::Project(items)))
    }

    fn rows_of(&mut self, plan: Rc<Plan>) -> Result<Batch> {
        if !plan.free_columns().is_empty() {
            return Err(Error::unsupported(
                "a recursion that reads the rows around it",
            ));
        }
        let mut rows = Batch::from_rows(types_of(&plan.output), []);
        let tasks = (self.run)(Analyzed {
            plan,
            subqueries: self.subqueries.clone(),
            columns: self.columns,
        })?;
        tasks.iter().for_each(|task| rows.extend(task));
        Ok(rows)
    }
}

/// A step sees only the rows of the previous round. Spark therefore forbids it to read them where
/// the answer would depend on the rows of other rounds: in an aggregate or a window, or on a side
/// of a join whose missing rows matter.
fn check_references(step: &Plan, name: &str) -> Result<()> {
    let reads_itself = |plan: &Plan| {
        plan.nodes()
            .any(|it| matches!(&it.node, Node::Alias(alias) if **alias == *name))
    };
    let misplaced = |place: &str| {
        Err(Class::InvalidRecursiveReference.error(format!(
            "The recursion `{name}` cannot read itself {place}."
        )))
    };
    let mut inputs = &step.inputs;
    match &step.node {
        Node::Aggregate(aggregate) => {
            let input = step.input();
            let is_distinct = aggregate.calls.is_empty() && step.output == input.output;
            // INTERSECT and EXCEPT are allowed. Weir plans them as a DISTINCT of a join, or with
            // ALL as counts of a union.
            let is_set_operation = match input.node {
                Node::Join(_) => is_distinct,
                Node::Union => true,
                _ => false,
            };
            if is_set_operation {
                inputs = &input.inputs;
            } else if !is_distinct && reads_itself(input) {
                return misplaced("under an aggregate or a GROUP BY");
            }
        }
        Node::Window(_) if reads_itself(step) => return misplaced("under a window function"),
        Node::Join(join) => {
            let forbidden = match join.kind {
                JoinKind::Inner | JoinKind::Cross => &inputs[..0],
                JoinKind::RightOuter => &inputs[..1],
                JoinKind::FullOuter => &inputs[..],
                _ => &inputs[1..],
            };
            if forbidden.iter().any(|side| reads_itself(side)) {
                return misplaced("on this side of this kind of join");
            }
        }
        _ => {}
    }
    inputs
        .iter()
        .try_for_each(|input| check_references(input, name))
}
