//! MERGE INTO and UPSERT INTO: a stream of changes, applied to a table with a primary key.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Analyzer;
use super::boxes::refusal;
use super::pipelines::{Site, StreamHandle};
use super::scope::NameScope;
use crate::base::error::{Class, Result, comma_list};
use crate::data::{Row, Value};
use crate::expr::{Attribute, CastMode, Expr, ExprOp};
use crate::plan::catalog::RelationDefinition;
use crate::plan::dataflow::{Clause, Lake, StageWork};
use crate::plan::table::TableOptions;
use crate::plan::{Join, JoinKind, Node, Plan, connector};
use crate::sql::ast::{self, Name};
use crate::sql::boxes::{MergeAction, MergeStatement};

impl<'a> Analyzer<'a> {
    /// The table, with nothing yet to change it.
    fn lake(&mut self, name: &Name) -> Result<Lake> {
        let entry = self.declared.require(self.dialect, name)?;
        let RelationDefinition::Table { create, loaded } = &entry.definition else {
            return Err(
                Class::ExpectTableNotView.at(name.span, format!("`{}` is not a table.", name.text))
            );
        };
        let table = match loaded.borrow().clone() {
            Some(table) => table,
            None => {
                let options = TableOptions {
                    dialect: self.dialect,
                    create,
                };
                Rc::new(
                    connector::load_for_insert(&options, self.files, &mut self.warnings)
                        .map_err(|error| error.at(name.span))?,
                )
            }
        };
        let key = table.feed().primary_key.clone();
        if key.is_empty() {
            return Err(refusal(format!(
                "`{}` needs a PRIMARY KEY, by which a change finds its row.",
                name.text
            ))
            .at(name.span));
        }
        let columns: Vec<Attribute> = table
            .fields
            .iter()
            .map(|it| self.new_column(&it.name, it.data_type))
            .collect();
        let scan = Plan::with_output(
            Node::Scan(table, (0..columns.len()).collect()),
            Vec::new(),
            columns.clone(),
        );
        let (first_rows, mut seen) = (
            self.all_rows(&scan).map_err(|error| error.at(name.span))?,
            BTreeMap::<Row, Row>::new(),
        );
        for (number, row) in (1..).zip(&first_rows) {
            let own: Row = key.iter().map(|at| row[*at].clone()).collect();
            if own.iter().any(Value::is_null) || seen.insert(own, Row::new()).is_some() {
                let message = format!(
                    "Row {number} of `{}` has NULL in its key, or the key of an earlier row.",
                    name.text
                );
                return Err(Class::WeirInvalidData.at(name.span, message));
            }
        }
        let (sought, both, clauses) = Default::default();
        Ok(Lake {
            name: name.text.clone(),
            span: name.span,
            columns,
            key,
            first_rows,
            sought,
            both,
            clauses,
        })
    }

    fn lake_box(&mut self, lake: Lake, changes: Rc<Plan>, site: Site<'a>) -> Result<StreamHandle> {
        let (title, output) = (
            if lake.clauses.is_empty() {
                "Upsert"
            } else {
                "Merge"
            },
            lake.columns.clone(),
        );
        self.add_box(
            site,
            title,
            (vec![changes], Vec::new()),
            StageWork::Lake(Rc::new(lake)),
            vec![output],
        )
    }

    pub(super) fn upsert_into(
        &mut self,
        arrow: &StreamHandle,
        table: &Name,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let (lake, rows) = (self.lake(table)?, self.read(arrow));
        self.check_fit(&rows.output, &lake.columns, &format!("`{}`", table.text))?;
        let fitted = self.cast_to(&rows.output, &lake.columns);
        let rows = rows.then(Node::Project(fitted));
        let sought = lake.key.iter().map(|at| rows.output[*at].expr()).collect();
        self.lake_box(Lake { sought, ..lake }, rows, site)
    }

    pub(super) fn merge_into(
        &mut self,
        arrow: &StreamHandle,
        syntax: &'a MergeStatement,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let (mut lake, (changes, of_change, _)) =
            (self.lake(&syntax.table)?, self.open(arrow, site));
        let mut of_both = NameScope::new(
            Some(&syntax.alias.as_ref().unwrap_or(&syntax.table).text),
            &lake.columns,
        );
        of_both.entries.extend(of_change.entries.clone());
        lake.sought = self.sought(&syntax.on, &of_both, &changes.output, &lake)?;
        lake.both = [&changes.output[..], &lake.columns].concat();
        for (condition, action) in &syntax.clauses {
            let is_matched = !matches!(action, MergeAction::Insert(..));
            let scope = if is_matched { &of_both } else { &of_change };
            let row = match action {
                MergeAction::Delete => None,
                MergeAction::Update(assignments) => {
                    Some(self.updated(assignments, scope, &lake)?)
                }
                MergeAction::Insert(names, values) => {
                    Some(self.inserted(names, values, scope, &lake.columns)?)
                }
            };
            let condition = condition
                .as_ref()
                .map(|it| self.condition(it, scope, "WHEN"))
                .transpose()?;
            lake.clauses.push(Clause {
                is_matched,
                condition,
                row,
            });
        }
        self.lake_box(lake, changes, site)
    }

    /// What ON holds each column of the primary key equal to.
    fn sought(
        &mut self,
        on: &'a ast::ParsedExpr,
        scope: &NameScope,
        changes: &[Attribute],
        lake: &Lake,
    ) -> Result<Vec<Expr>> {
        let ([theirs, own], rest) =
            Join::new(JoinKind::Inner, Some(self.condition(on, scope, "ON")?))
                .keys(changes, &lake.columns);
        let is_column = |expr: &Expr, column: &Attribute| {
            let is_widened =
                expr.op == ExprOp::Cast(CastMode::Implicit) && expr.data_type.is_integer();
            if is_widened { &expr.args[0] } else { expr }.as_column() == Some(column)
        };
        let partner = |at: &usize| {
            let column = &lake.columns[*at];
            own.iter()
                .position(|expr| is_column(expr, column))
                .map(|at| theirs[at].clone())
        };
        let found = lake.key.iter().map(partner).collect::<Option<Vec<Expr>>>();
        found
            .filter(|found| rest.is_none() && found.len() == own.len())
            .ok_or_else(|| {
                let key = comma_list(lake.key.iter().map(|at| &lake.columns[*at].name));
                refusal(format!(
                    "ON has to match the primary key ({key}) with values of its types, and \
                     nothing else. Other tests go after WHEN MATCHED AND."
                ))
                .at(on.span)
            })
    }

    fn updated(
        &mut self,
        assignments: &'a [(Name, ast::ParsedExpr)],
        scope: &NameScope,
        lake: &Lake,
    ) -> Result<Vec<Expr>> {
        let is_key = |name: &&Name| {
            lake.key
                .iter()
                .any(|at| *lake.columns[*at].name == *name.text)
        };
        if let Some(name) = assignments.iter().map(|(name, _)| name).find(is_key) {
            return Err(refusal("UPDATE cannot change the primary key.").at(name.span));
        }
        self.assigned(assignments, &lake.columns, scope)
    }

    fn inserted(
        &mut self,
        names: &[Name],
        values: &'a [ast::ParsedExpr],
        scope: &NameScope,
        columns: &[Attribute],
    ) -> Result<Vec<Expr>> {
        let targets = self.positions(&columns.iter().map(Into::into).collect::<Vec<_>>(), names)?;
        if targets.len() != values.len() {
            let message = format!(
                "These are {} values for {} columns.",
                values.len(),
                targets.len()
            );
            return Err(Class::InsertColumnArityMismatch.at(values[0].span, message));
        }
        let mut row: Vec<Expr> = columns
            .iter()
            .map(|column| Expr::literal(Value::Null, column.data_type))
            .collect();
        for (at, value) in targets.into_iter().zip(values) {
            let value = self.scalar(value, scope)?;
            row[at] = self.stored_as(value, columns[at].data_type, &columns[at].name)?;
        }
        Ok(row)
    }
}
