//! Executes the statements before a script's query: those that create, fill, measure and drop
//! tables and views.
//!
//! These take effect at once, during analysis, because the statements after them need their
//! results. `CREATE TABLE ... AS` and `INSERT` run their queries on the real engine, before the
//! simulated clock starts, and leave their rows in memory. Spark also runs its commands eagerly:
//! see `CreateViewCommand`, `CreateDataSourceTableAsSelectCommand` and `AnalyzeColumnCommand`.

use std::cell::RefCell;
use std::rc::Rc;

use super::{Analyzer, WrittenPath};
use crate::base::error::{Class, Error, Result};
use crate::base::files::is_under;
use crate::data::Field;
use crate::expr::Attribute;
use crate::plan::catalog::{LoadedTable, RelationDefinition};
use crate::plan::table::CreateTableOptions;
use crate::plan::{Analyzed, Table, connector};
use crate::sql::ast::{Analysis, CreateTable, IfExists, Name, Query, Statement, StatementKind};

impl<'a> Analyzer<'a> {
    /// Executes a statement that is not the script's last.
    pub fn execute(&mut self, statement: &'a Statement) -> Result<()> {
        let result = match &statement.kind {
            // Settings and streams hold for the whole script, so they are declared beforehand.
            StatementKind::Set(_) | StatementKind::Pipeline(_) => Ok(()),
            StatementKind::Query(query) | StatementKind::Explain(_, query) => {
                self.check_query(query)
            }
            StatementKind::CreateAggregate(create) => self.create_aggregate(create),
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
            } if !self.dialect.is_spark() => self.insert_source_rows(table, columns, query),
            StatementKind::Insert {
                table,
                columns,
                overwrites,
                query,
            } => self.update_table(table, |this, create, table| {
                let rows = this.run_insert_query(table, columns, query)?;
                this.record_write(create)?;
                if *overwrites {
                    table.overwrite(this.dialect, create, &rows)
                } else {
                    table.write(this.dialect, create, &rows)
                }
            }),
            StatementKind::Analyze { table, depth } => {
                self.update_table(table, |this, _, table| this.analyze_table(table, depth))
            }
            StatementKind::Drop {
                name,
                may_be_missing: true,
            } if self.declared.find(self.dialect, &name.text).is_none() => Ok(()),
            StatementKind::Drop { name, .. } => self.drop_relation(name),
        };
        result.map_err(|error| error.at(statement.span))
    }

    fn check_query(&mut self, query: &'a Query) -> Result<()> {
        let warning = "Only the last query of a script is run. Those before it are just checked.";
        self.warn_once(warning.into());
        self.analyze_query(query)?;
        Ok(())
    }

    fn drop_relation(&mut self, name: &Name) -> Result<()> {
        let entry = self.declared.require(self.dialect, name)?;
        if let RelationDefinition::Stream { .. } = entry.definition {
            let message = "A stream cannot be dropped: its name holds for the whole script.";
            return Err(Class::WeirInvalidQuery.error(message));
        }
        self.declared.remove(&entry);
        Ok(())
    }

    /// Frees `name` for a CREATE, and returns whether the CREATE goes ahead. OR REPLACE drops what
    /// has the name, and IF NOT EXISTS keeps it. Otherwise a clash is an error of the given class.
    pub(super) fn claim_name(
        &mut self,
        name: &Name,
        if_exists: IfExists,
        class: Class,
    ) -> Result<bool> {
        let Some(existing) = self.declared.find(self.dialect, &name.text) else {
            return Ok(true);
        };
        if let RelationDefinition::Stream { .. } = existing.definition {
            let message = format!("`{}` is also the name of a stream.", name.text);
            return Err(class.at(name.span, message));
        }
        match if_exists {
            IfExists::Fail => Err(class.at(name.span, format!("`{}` already exists.", name.text))),
            IfExists::Keep => Ok(false),
            IfExists::Replace => {
                self.declared.remove(&existing);
                Ok(true)
            }
        }
    }

    /// Checks a view's query, and stores its syntax to be resolved again at each use.
    fn create_view(
        &mut self,
        name: &'a Name,
        columns: &'a [Name],
        if_exists: IfExists,
        query: &'a Query,
    ) -> Result<()> {
        let plan = self.analyze_query(query)?.plan;
        if columns.is_empty() {
            self.check_distinct_columns(&plan.output)?;
        } else if columns.len() != plan.output.len() {
            let message = format!(
                "These are {} names for {} columns.",
                columns.len(),
                plan.output.len()
            );
            return Err(Class::CreateViewColumnArityMismatch.at(columns[0].span, message));
        }
        if !self.claim_name(name, if_exists, Class::TempTableOrViewAlreadyExists)? {
            return Ok(());
        }
        // The query resolved a moment ago. If it fails without the view that is being replaced,
        // then it reads that view, and the new view would read itself.
        if self.analyze_query(query).is_err() {
            let message = format!("`{}` would be built on itself.", name.text);
            return Err(Class::RecursiveView.at(name.span, message));
        }
        self.declared.add(
            name,
            RelationDefinition::View {
                columns,
                query,
                catalog: None,
            },
        );
        Ok(())
    }

    fn create_table(&mut self, create: &'a CreateTable) -> Result<()> {
        let column_names = create.columns.iter().map(|(name, _)| name);
        self.check_distinct(column_names, Class::ColumnAlreadyExists)?;
        // The query is resolved first, so it can read the table that this statement replaces.
        let query = match &create.query {
            Some(query) => Some(self.analyze_query(query)?),
            None => None,
        };
        if !self.claim_name(
            &create.name,
            create.existing,
            Class::TableOrViewAlreadyExists,
        )? {
            return Ok(());
        }
        let contents = match query {
            Some(query) => Some(Rc::new(self.create_table_as(create, query)?)),
            None => None,
        };
        let loaded = RefCell::new(contents);
        self.declared
            .add(&create.name, RelationDefinition::Table { create, loaded });
        Ok(())
    }

    /// Runs the query of `CREATE TABLE ... AS`, and stores its rows.
    fn create_table_as(&mut self, create: &CreateTable, query: Analyzed) -> Result<Table> {
        let output = &query.plan.output;
        self.check_distinct_columns(output)?;
        let fields = output.iter().map(Field::from).collect();
        let mut table = Table::empty(self.dialect, create, fields)?;

        // The table has moved its partition columns to the end, so the query has to do the same.
        let column_of = |field: &Field| output.iter().find(|column| *column.name == field.name);
        let columns: Vec<Attribute> = table.fields.iter().filter_map(column_of).cloned().collect();
        let plan = query.plan.keeping(&columns);
        let rows = (self.run)(Analyzed { plan, ..query })?;
        table.write(self.dialect, create, &rows)?;
        self.record_write(create)?;
        Ok(table)
    }

    /// In Spark a query may emit two columns with one name, but a table or a view cannot have them.
    fn check_distinct_columns(&self, columns: &[Attribute]) -> Result<()> {
        if !self.dialect.is_spark() {
            return Ok(());
        }
        for (position, column) in columns.iter().enumerate() {
            let has_same_name =
                |earlier: &Attribute| self.dialect.same_name(&earlier.name, &column.name);
            if columns[..position].iter().any(has_same_name) {
                let message = format!("The name `{}` is used twice.", column.name);
                return Err(Class::ColumnAlreadyExists.error(message));
            }
        }
        Ok(())
    }

    /// Executes ANALYZE TABLE, which collects the statistics for cost-based optimization.
    fn analyze_table(&mut self, table: &mut Table, depth: &Analysis) -> Result<()> {
        if !table.is_in_catalog {
            let message =
                "A temporary view has no place for statistics. Declare it with CREATE TABLE.";
            return Err(Class::UnsupportedFeature.error(message));
        }
        let columns = match depth {
            // The size of the files is known without a scan.
            Analysis::Size => return Ok(()),
            Analysis::Rows => Vec::new(),
            Analysis::Columns(names) => self.resolve_column_list(&table.fields, names)?,
            Analysis::AllColumns => self.resolve_column_list(&table.fields, &[])?,
        };
        table.analyze(self.dialect, &columns)
    }

    /// Returns a table's rows. Its files are read when a statement first needs them.
    pub(super) fn load_table(
        &mut self,
        create: &CreateTable,
        loaded: &LoadedTable,
    ) -> Result<Rc<Table>> {
        self.refuse_shared_path(create)?;
        if let Some(table) = &*loaded.borrow() {
            return Ok(table.clone());
        }
        let options = CreateTableOptions {
            dialect: self.dialect,
            create,
        };
        let result = if self.dialect.is_spark() {
            Table::load_for_spark(&options, self.files, &mut self.warnings)
        } else {
            connector::load(&options, self.files, &mut self.warnings)
        };
        let table = Rc::new(result.map_err(|error| error.at(create.name.span))?);
        loaded.replace(Some(table.clone()));
        Ok(table)
    }

    /// Applies `update` to a copy of a table, and then stores the copy. A query that runs inside
    /// `update` still reads the old rows, as `INSERT INTO t SELECT * FROM t` must.
    fn update_table(
        &mut self,
        name: &Name,
        update: impl FnOnce(&mut Self, &CreateTable, &mut Table) -> Result<()>,
    ) -> Result<()> {
        let entry = self.declared.require(self.dialect, name)?;
        let RelationDefinition::Table { create, loaded } = &entry.definition else {
            return Err(not_a_table(name));
        };
        let mut table = Table::clone(&*self.load_table(create, loaded)?);
        update(self, create, &mut table)?;
        loaded.replace(Some(Rc::new(table)));
        Ok(())
    }

    fn record_write(&mut self, create: &CreateTable) -> Result<()> {
        self.refuse_shared_path(create)?;
        if let Some(path) = path_of(create) {
            self.written_paths.push(WrittenPath {
                table: create.name.clone(),
                path: path.text.clone(),
            });
        }
        Ok(())
    }

    /// Refuses a table whose path another table has written to. In Spark the two would see each
    /// other's rows, but in Weir rows stay with the table that they were written to.
    fn refuse_shared_path(&self, create: &CreateTable) -> Result<()> {
        let Some(path) = path_of(create) else {
            return Ok(());
        };
        for written in &self.written_paths {
            let overlaps =
                is_under(&written.path, &path.text) || is_under(&path.text, &written.path);
            if overlaps && written.table.span != create.name.span {
                let feature = format!(
                    "a second table over the path `{}`, to which `{}` writes",
                    written.path, written.table.text
                );
                return Err(Error::unsupported(feature).at(path.span));
            }
        }
        Ok(())
    }
}

/// The error for a statement that needs a table and names a view.
pub(super) fn not_a_table(name: &Name) -> Error {
    Class::ExpectTableNotView.at(
        name.span,
        format!("`{}` is a view, and not a table.", name.text),
    )
}

fn path_of(create: &CreateTable) -> Option<&Name> {
    let option = create
        .options
        .iter()
        .rfind(|option| option.key.text.eq_ignore_ascii_case("path"))?;
    Some(&option.value)
}
