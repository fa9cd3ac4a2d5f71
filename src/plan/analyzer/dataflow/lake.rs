//! MERGE INTO and UPSERT INTO, which apply a stream of changes to a table with a primary key.
//!
//! They stand for writes to a lake table, such as one of Delta Lake, Hudi or Iceberg. UPSERT INTO
//! takes each change as a whole row. MERGE INTO finds the row that a change is about, and its WHEN
//! clauses say what to do. Either operator emits the table's own changelog.
//!
//! A change finds its row by a lookup and not by a join. So ON has to give a value for every column
//! of the primary key, and can test nothing else.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::expressions::StoreTarget;
use super::graph::{NewOperator, OpenedStream, OperatorSite, StreamHandle, invalid};
use crate::base::error::{Class, Result, comma_list};
use crate::data::{Field, Row, Value};
use crate::expr::{Attribute, CastMode, Expr, ExprOp};
use crate::plan::analyzer::Analyzer;
use crate::plan::analyzer::scope::NameScope;
use crate::plan::catalog::RelationDefinition;
use crate::plan::dataflow::{Lake, MergeClause, OperatorWork};
use crate::plan::table::CreateTableOptions;
use crate::plan::{Join, JoinKind, Node, Plan, Table, connector};
use crate::sql::ast::{Name, ParsedExpr};
use crate::sql::dataflow::{MergeAction, MergeStatement};

impl<'a> Analyzer<'a> {
    pub(super) fn resolve_upsert_into(
        &mut self,
        input: &StreamHandle,
        table: &Name,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let mut lake = self.open_lake(table)?;
        let changes = self.read_stream(input);
        let changes = self.fit_rows(&changes, &lake.columns, &format!("`{}`", table.text))?;
        lake.change_key = lake
            .key
            .iter()
            .map(|&position| changes.output[position].expr())
            .collect();
        self.add_lake_operator(lake, changes, site)
    }

    pub(super) fn resolve_merge_into(
        &mut self,
        input: &StreamHandle,
        syntax: &'a MergeStatement,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let mut lake = self.open_lake(&syntax.table)?;
        let OpenedStream {
            rows: changes,
            scope: change_scope,
            ..
        } = self.open_stream(input, site);
        let table_name = syntax.alias.as_ref().unwrap_or(&syntax.table);
        let mut matched_scope = NameScope::new(Some(&table_name.text), &lake.columns);
        matched_scope.entries.extend(change_scope.entries.clone());

        lake.change_key =
            self.resolve_lookup_key(&syntax.on, &matched_scope, &changes.output, &lake)?;
        lake.clause_columns = [&changes.output[..], &lake.columns].concat();
        for (condition, action) in &syntax.clauses {
            // An INSERT is for a change that has found no row, so it can read only the change.
            let is_matched = !matches!(action, MergeAction::Insert(..));
            let scope = if is_matched {
                &matched_scope
            } else {
                &change_scope
            };
            let row = match action {
                MergeAction::Delete => None,
                MergeAction::Update(assignments) => {
                    Some(self.resolve_updated_row(assignments, scope, &lake)?)
                }
                MergeAction::Insert(names, values) => {
                    Some(self.resolve_inserted_row(names, values, scope, &lake.columns)?)
                }
            };
            let condition = match condition {
                Some(condition) => Some(self.resolve_condition(condition, scope, "WHEN")?),
                None => None,
            };
            lake.clauses.push(MergeClause {
                is_matched,
                condition,
                row,
            });
        }
        self.add_lake_operator(lake, changes, site)
    }

    /// Reads the target table's first rows. The result does not yet say how changes are applied.
    fn open_lake(&mut self, name: &Name) -> Result<Lake> {
        let table = self.load_lake_table(name)?;
        let key = table.connector().primary_key.clone();
        if key.is_empty() {
            let message = format!(
                "`{}` needs a PRIMARY KEY, by which a change finds its row.",
                name.text
            );
            return Err(invalid(message).at(name.span));
        }
        let columns = self.new_columns(&table.fields);
        let scan = Node::Scan(table, (0..columns.len()).collect());
        let scan = Plan::with_output(scan, Vec::new(), columns.clone());
        let first_rows = self
            .evaluate_now(&scan)
            .map_err(|error| error.at(name.span))?;
        check_primary_key(&first_rows, &key, name)?;
        Ok(Lake {
            name: name.text.clone(),
            span: name.span,
            columns,
            key,
            first_rows,
            change_key: Vec::new(),
            clause_columns: Vec::new(),
            clauses: Vec::new(),
        })
    }

    /// Loads the target table. Unlike a table that a query reads, it may start without rows.
    fn load_lake_table(&mut self, name: &Name) -> Result<Rc<Table>> {
        let entry = self.declared.require(self.dialect, name)?;
        let RelationDefinition::Table { create, loaded } = &entry.definition else {
            let message = format!("`{}` is not a table.", name.text);
            return Err(Class::ExpectTableNotView.at(name.span, message));
        };
        if let Some(table) = &*loaded.borrow() {
            return Ok(table.clone());
        }
        let options = CreateTableOptions {
            dialect: self.dialect,
            create,
        };
        let table = connector::load_for_insert(&options, self.files, &mut self.warnings)
            .map_err(|error| error.at(name.span))?;
        Ok(Rc::new(table))
    }

    fn add_lake_operator(
        &mut self,
        lake: Lake,
        changes: Rc<Plan>,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let title = if lake.clauses.is_empty() {
            "Upsert"
        } else {
            "Merge"
        };
        let columns = lake.columns.clone();
        self.add_operator(
            NewOperator::new(title, changes, OperatorWork::Lake(Rc::new(lake)), columns),
            site,
        )
    }

    /// Returns, for each column of the primary key, the value of a change that ON equates it with.
    fn resolve_lookup_key(
        &mut self,
        on: &'a ParsedExpr,
        scope: &NameScope,
        change_columns: &[Attribute],
        lake: &Lake,
    ) -> Result<Vec<Expr>> {
        let condition = self.resolve_join_condition(on, scope)?;
        let join = Join::new(JoinKind::Inner, Some(condition));
        let ([change_keys, table_keys], other_tests) = join.keys(change_columns, &lake.columns);

        let key_columns = || lake.key.iter().map(|&position| &lake.columns[position]);
        let mismatch = || {
            let key = comma_list(key_columns().map(|column| &column.name));
            let message = format!(
                "ON has to match the primary key ({key}) with values of its types, and nothing \
                 else. Other tests go after WHEN MATCHED AND."
            );
            invalid(message).at(on.span)
        };
        if other_tests.is_some() || table_keys.len() != lake.key.len() {
            return Err(mismatch());
        }
        let mut values = Vec::new();
        for column in key_columns() {
            let position = table_keys
                .iter()
                .position(|key| is_column(key, column))
                .ok_or_else(mismatch)?;
            values.push(change_keys[position].clone());
        }
        Ok(values)
    }

    fn resolve_updated_row(
        &mut self,
        assignments: &'a [(Name, ParsedExpr)],
        scope: &NameScope,
        lake: &Lake,
    ) -> Result<Vec<Expr>> {
        for (name, _) in assignments {
            if lake
                .key
                .iter()
                .any(|&position| *lake.columns[position].name == *name.text)
            {
                return Err(invalid("UPDATE cannot change the primary key.").at(name.span));
            }
        }
        self.resolve_assignments(assignments, &lake.columns, scope)
    }

    /// Resolves `INSERT (names) VALUES (values)`. A column that is not listed gets NULL.
    fn resolve_inserted_row(
        &mut self,
        names: &[Name],
        values: &'a [ParsedExpr],
        scope: &NameScope,
        columns: &[Attribute],
    ) -> Result<Vec<Expr>> {
        let fields: Vec<Field> = columns.iter().map(Field::from).collect();
        let targets = self.resolve_column_list(&fields, names)?;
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
        for (position, syntax) in targets.into_iter().zip(values) {
            let column = &columns[position];
            let value = self.resolve_value(syntax, scope)?;
            row[position] =
                self.cast_for_store(value, column.data_type, StoreTarget::Named(&column.name))?;
        }
        Ok(row)
    }
}

/// Whether `expr` is `column`, perhaps widened to a larger integer type. Widening changes no value,
/// so the row can still be looked up by its key.
fn is_column(expr: &Expr, column: &Attribute) -> bool {
    let is_widened = expr.op == ExprOp::Cast(CastMode::Implicit) && expr.data_type.is_integer();
    let operand = if is_widened { &expr.args[0] } else { expr };
    operand.as_column() == Some(column)
}

/// Checks that the columns at the positions in `key` identify each of the table's first rows.
fn check_primary_key(rows: &[Row], key: &[usize], table: &Name) -> Result<()> {
    let mut seen = BTreeSet::new();
    for (number, row) in (1..).zip(rows) {
        let values: Row = key.iter().map(|&position| row[position].clone()).collect();
        let has_null = values.iter().any(Value::is_null);
        let is_repeated = !seen.insert(values);
        if has_null || is_repeated {
            let message = format!(
                "Row {number} of `{}` has NULL in its key, or the key of an earlier row.",
                table.text
            );
            return Err(Class::WeirInvalidData.at(table.span, message));
        }
    }
    Ok(())
}
