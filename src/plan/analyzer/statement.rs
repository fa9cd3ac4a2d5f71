//! The statements before the query: those that declare, fill, measure and drop tables and views.

use std::cell::RefCell;
use std::rc::Rc;

use super::Analyzer;
use super::scope::NameScope;
use crate::base::error::{Class, Error, Result};
use crate::base::units::counted;
use crate::data::{DataType, Field, Value};
use crate::expr::{Attribute, CastMode, Expr, Named, typing};
use crate::plan::catalog::{LoadedTable, RelationDefinition};
use crate::plan::{Analyzed, Node, Table, is_under};
use crate::sql::ast::{Analysis, CreateTable, IfExists, Name, Query, Statement, StatementKind};

impl<'a> Analyzer<'a> {
    pub fn carry_out(&mut self, statement: &'a Statement) -> Result<()> {
        match &statement.kind {
            StatementKind::Set(_) | StatementKind::Pipeline(_) => Ok(()),
            StatementKind::CreateAggregate(create) => self.create_aggregate(create),
            StatementKind::Query(query) | StatementKind::Explain(_, query) => {
                self.warn(
                    "Only the last query of a script is run. Those before it are just checked."
                        .into(),
                );
                self.statement(query).map(drop)
            }
            StatementKind::CreateTable(create) => self.create_table(create),
            StatementKind::CreateView {
                name,
                columns,
                existing,
                query,
            } => self.create_view(name, columns, *existing, query),
            StatementKind::Insert {
                table,
                columns,
                query,
                ..
            } if !self.dialect.is_spark() => self.insert_values(table, columns, query),
            StatementKind::Insert {
                table,
                columns,
                overwrites,
                query,
            } => self.change(table, |this, create, table| {
                this.insert(create, table, columns, *overwrites, query)
            }),
            StatementKind::Analyze { table, depth } => {
                self.change(table, |this, _, table| this.analyze(table, depth))
            }
            StatementKind::Drop {
                name,
                may_be_missing,
            } => match self.declared.require(self.dialect, name) {
                Ok(entry) if matches!(entry.definition, RelationDefinition::Stream { .. }) => {
                    Err(Class::WeirInvalidQuery
                        .error("A stream cannot be dropped: its name holds for the whole script."))
                }
                Ok(entry) => {
                    self.declared.remove(&entry);
                    Ok(())
                }
                Err(error) => may_be_missing.then_some(()).ok_or(error),
            },
        }
        .map_err(|error| error.at(statement.span))
    }

    /// Whether a CREATE goes ahead. It takes away what it replaces.
    pub(super) fn make_room(
        &mut self,
        name: &Name,
        existing: IfExists,
        clash: Class,
    ) -> Result<bool> {
        match (self.declared.find(self.dialect, &name.text), existing) {
            (Some(old), _) if matches!(old.definition, RelationDefinition::Stream { .. }) => {
                return Err(clash.at(
                    name.span,
                    format!("`{}` is also the name of a stream.", name.text),
                ));
            }
            (Some(_), IfExists::Fail) => {
                return Err(clash.at(name.span, format!("`{}` already exists.", name.text)));
            }
            (Some(_), IfExists::Keep) => return Ok(false),
            (Some(old), IfExists::Replace) => self.declared.remove(&old),
            (None, _) => {}
        }
        Ok(true)
    }

    fn create_view(
        &mut self,
        name: &'a Name,
        columns: &'a [Name],
        existing: IfExists,
        query: &'a Query,
    ) -> Result<()> {
        let plan = self.statement(query)?.plan;
        if !columns.is_empty() && columns.len() != plan.output.len() {
            let message = format!(
                "These are {} names for {} columns.",
                columns.len(),
                plan.output.len()
            );
            return Err(Class::CreateViewColumnArityMismatch.at(columns[0].span, message));
        }
        self.check_distinct_columns(if columns.is_empty() {
            &plan.output
        } else {
            &[]
        })?;
        if self.make_room(name, existing, Class::TempTableOrViewAlreadyExists)? {
            // If the query needs the view that it replaces, it would from now on need itself.
            if self.statement(query).is_err() {
                return Err(Class::RecursiveView.at(
                    name.span,
                    format!("`{}` would be built on itself.", name.text),
                ));
            }
            self.declared.add(
                name,
                RelationDefinition::View {
                    columns,
                    query,
                    catalog: None,
                },
            );
        }
        Ok(())
    }

    fn create_table(&mut self, create: &'a CreateTable) -> Result<()> {
        self.check_distinct(
            create.columns.iter().map(|(name, _)| name),
            Class::ColumnAlreadyExists,
        )?;
        let source = create
            .query
            .as_ref()
            .map(|query| self.statement(query))
            .transpose()?;
        if !self.make_room(
            &create.name,
            create.existing,
            Class::TableOrViewAlreadyExists,
        )? {
            return Ok(());
        }
        let mut filled = None;
        if let Some(source) = source {
            self.check_distinct_columns(&source.plan.output)?;
            let mut table = Table::stored(
                self.dialect,
                create,
                source.plan.output.iter().map(Field::from).collect(),
            )?;
            let column = |field: &Field| {
                source
                    .plan
                    .output
                    .iter()
                    .find(|column| *column.name == field.name)
                    .cloned()
            };
            let plan = source
                .plan
                .keeping(&table.fields.iter().filter_map(column).collect::<Vec<_>>());
            table.write(
                self.dialect,
                create,
                &(self.run)(Analyzed { plan, ..source })?,
            )?;
            self.note_write(create)?;
            filled = Some(Rc::new(table));
        }
        self.declared.add(
            &create.name,
            RelationDefinition::Table {
                create,
                loaded: RefCell::new(filled),
            },
        );
        Ok(())
    }

    fn check_distinct_columns(&self, columns: &[Attribute]) -> Result<()> {
        let repeats = |&(position, column): &(usize, &Attribute)| {
            self.dialect.is_spark()
                && columns[..position]
                    .iter()
                    .any(|it| self.dialect.same_name(&it.name, &column.name))
        };
        match columns.iter().enumerate().find(repeats) {
            Some((_, column)) => Err(Class::ColumnAlreadyExists
                .error(format!("The name `{}` is used twice.", column.name))),
            None => Ok(()),
        }
    }

    /// A table's files are read when a statement first needs them.
    pub(super) fn contents(
        &mut self,
        create: &CreateTable,
        loaded: &LoadedTable,
    ) -> Result<Rc<Table>> {
        self.refuse_shared_path(create)?;
        if let Some(table) = &*loaded.borrow() {
            return Ok(table.clone());
        }
        let table = Table::load(self.dialect, create, self.files, &mut self.warnings);
        let table = Rc::new(table.map_err(|error| error.at(create.name.span))?);
        Ok(loaded.borrow_mut().insert(table).clone())
    }

    fn note_write(&mut self, create: &CreateTable) -> Result<()> {
        self.refuse_shared_path(create)?;
        if let Some(path) = path_of(create) {
            self.written_paths
                .push((create.name.clone(), path.text.clone()));
        }
        Ok(())
    }

    /// In Spark, tables over one folder see each other's rows. In Weir, rows stay with the table
    /// that they were written to.
    fn refuse_shared_path(&self, create: &CreateTable) -> Result<()> {
        let Some(path) = path_of(create) else {
            return Ok(());
        };
        for (writer, written) in &self.written_paths {
            let overlaps = is_under(written, &path.text) || is_under(&path.text, written);
            if overlaps && writer.span != create.name.span {
                let feature = format!(
                    "a second table over the path `{written}`, to which `{}` writes",
                    writer.text
                );
                return Err(Error::unsupported(feature).at(path.span));
            }
        }
        Ok(())
    }

    fn change(
        &mut self,
        name: &Name,
        change: impl FnOnce(&mut Self, &CreateTable, &mut Table) -> Result<()>,
    ) -> Result<()> {
        let entry = self.declared.require(self.dialect, name)?;
        let RelationDefinition::Table { create, loaded } = &entry.definition else {
            return Err(Class::ExpectTableNotView.at(
                name.span,
                format!("`{}` is a view, and not a table.", name.text),
            ));
        };
        let mut table = Table::clone(&*self.contents(create, loaded)?);
        change(self, create, &mut table)?;
        loaded.replace(Some(Rc::new(table)));
        Ok(())
    }

    fn insert(
        &mut self,
        create: &CreateTable,
        table: &mut Table,
        names: &[Name],
        overwrites: bool,
        query: &'a Query,
    ) -> Result<()> {
        let source = self.fitted((&table.name, &table.fields), names, query)?;
        let rows = (self.run)(source).map_err(|error| match error.class {
            Class::CastOverflow => error.with_class(Class::CastOverflowInTableInsert),
            _ => error,
        })?;
        self.note_write(create)?;
        if overwrites {
            table.overwrite(self.dialect, create, &rows)
        } else {
            table.write(self.dialect, create, &rows)
        }
    }

    /// The query, with its columns in the order and the types of a table's fields.
    pub(super) fn fitted(
        &mut self,
        (table, fields): (&str, &[Field]),
        names: &[Name],
        query: &'a Query,
    ) -> Result<Analyzed> {
        let source = self.statement(query)?;
        let targets = self.positions(fields, names)?;
        if targets.len() != source.plan.output.len() {
            let given = counted(source.plan.output.len() as u64, "column");
            let message = format!("This gives {given}, and `{table}` takes {}.", targets.len());
            return Err(Class::InsertColumnArityMismatch.at(query.span, message));
        }
        let mut items: Vec<Named> = Vec::new();
        for (
            position,
            Field {
                name, data_type, ..
            },
        ) in fields.iter().enumerate()
        {
            let given = targets
                .iter()
                .position(|target| *target == position)
                .map(|at| source.plan.output[at].expr());
            let value = given.unwrap_or(Expr::literal(Value::Null, DataType::Null));

            if !self.is_stored_as_it_is(&value, *data_type) {
                let [from, to] =
                    [value.data_type, *data_type].map(|it| typing::a_type(self.dialect, it));
                let message =
                    format!("`{name}` is {to}, and {from} is not stored in one without a CAST.");
                return Err(Class::IncompatibleDataForTable.at(query.span, message));
            }
            let value = typing::explicit_cast(self.dialect, value, *data_type, CastMode::Implicit)?;
            items.push(self.named(name, value));
        }
        Ok(Analyzed {
            plan: source.plan.then(Node::Project(items)),
            columns: self.columns,
            ..source
        })
    }

    /// Whether INSERT takes `value` for a column of type `to` without a CAST.
    pub(super) fn is_stored_as_it_is(&self, value: &Expr, to: DataType) -> bool {
        let from = value.data_type;
        [DataType::Null, to].contains(&from)
            || (to == DataType::String && self.dialect.is_spark())
            || (from.is_numeric() && to.is_numeric())
            || (from.is_datetime() && to.is_datetime())
    }

    fn analyze(&mut self, table: &mut Table, depth: &Analysis) -> Result<()> {
        if !table.is_in_catalog {
            let message =
                "A temporary view has no place for statistics. Declare it with CREATE TABLE.";
            return Err(Class::UnsupportedFeature.error(message));
        }
        match depth {
            // The size of the files is known without asking.
            Analysis::Size => Ok(()),
            Analysis::Rows => table.analyze(self.dialect, &[]),
            Analysis::Columns(names) => {
                table.analyze(self.dialect, &self.positions(&table.fields, names)?)
            }
            Analysis::AllColumns => {
                table.analyze(self.dialect, &self.positions(&table.fields, &[])?)
            }
        }
    }

    /// Where the named columns are in the table. With no names, all of them.
    pub(super) fn positions(&mut self, fields: &[Field], names: &[Name]) -> Result<Vec<usize>> {
        self.check_distinct(names.iter(), Class::ColumnAlreadyExists)?;
        let columns: Vec<Attribute> = fields
            .iter()
            .map(|it| self.new_column(&it.name, it.data_type))
            .collect();
        let scope = NameScope::new(None, &columns);
        let named = names
            .iter()
            .map(|name| Ok(scope.require(self.dialect, name)?.position_in(&columns)));
        if names.is_empty() {
            Ok((0..columns.len()).collect())
        } else {
            named.collect()
        }
    }
}

fn path_of(create: &CreateTable) -> Option<&Name> {
    let option = create
        .options
        .iter()
        .rfind(|option| option.key.text.eq_ignore_ascii_case("path"))?;
    Some(&option.value)
}
