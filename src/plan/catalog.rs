//! The names that a FROM clause can use: the tables, views and streams that a script declares, and
//! the queries of a WITH. The counterparts are Spark's `SessionCatalog` and Flink's
//! `CatalogManager`.
//!
//! An entry holds a declaration as it was written, and is resolved only when a query reads it. A
//! catalog is cheap to clone, which is how a WITH adds names that only its own query sees.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::Table;
use super::analyzer::StreamHandle;
use crate::base::error::{Class, Result, did_you_mean};
use crate::data::{Batch, Dialect, Field};
use crate::sql::ast::{CreateTable, Name, Query};
use crate::sql::dataflow::Pipeline;

/// The names in reach at one place in a script. Later entries hide earlier ones.
#[derive(Clone, Default)]
pub struct Catalog<'a> {
    entries: Vec<Rc<CatalogEntry<'a>>>,
}

/// A name, and what it stands for.
pub struct CatalogEntry<'a> {
    pub name: Name,
    pub definition: RelationDefinition<'a>,
    /// Whether any query has read it.
    pub is_used: Cell<bool>,
}

/// A table's rows, once a statement has needed them.
pub type LoadedTable = RefCell<Option<Rc<Table>>>;

/// What a name in a FROM clause can stand for.
pub enum RelationDefinition<'a> {
    Table {
        create: &'a CreateTable,
        loaded: LoadedTable,
    },
    /// A view or a WITH query. It is analyzed afresh at each use, so that a self-join has two sets
    /// of columns. A WITH query sees the `catalog` of its place, and a view whatever the script has
    /// declared by then.
    View {
        columns: &'a [Name],
        query: &'a Query,
        catalog: Option<Catalog<'a>>,
    },
    /// The result of a recursive WITH query, or of one round of it.
    Rows { fields: Vec<Field>, rows: Batch },
    /// An output of a `dataflow` pipeline, which is resolved when it is first read.
    Stream {
        pipeline: &'a Pipeline,
        resolved: RefCell<Option<StreamHandle>>,
    },
    /// Inside a program, its LIST or MAP state at this position.
    State { position: usize, fields: Vec<Field> },
}

impl<'a> Catalog<'a> {
    /// The newest entry with this name.
    pub fn find(&self, dialect: Dialect, name: &str) -> Option<Rc<CatalogEntry<'a>>> {
        self.entries
            .iter()
            .rev()
            .find(|entry| dialect.same_name(&entry.name.text, name))
            .cloned()
    }

    /// Like [`Catalog::find`], but a missing name is an error that suggests a similar one.
    pub fn require(&self, dialect: Dialect, name: &Name) -> Result<Rc<CatalogEntry<'a>>> {
        if let Some(entry) = self.find(dialect, &name.text) {
            return Ok(entry);
        }
        let known = self.entries.iter().map(|entry| entry.name.text.as_str());
        let suggestion = did_you_mean(&name.text, known);
        let has_streams = self
            .entries
            .iter()
            .any(|entry| matches!(entry.definition, RelationDefinition::Stream { .. }));
        let kinds = if has_streams {
            "stream, table or view"
        } else {
            "table or view"
        };
        let message = format!("There is no {kinds} `{}`.{suggestion}", name.text);
        Err(Class::TableOrViewNotFound.at(name.span, message))
    }

    pub fn add(&mut self, name: &Name, definition: RelationDefinition<'a>) {
        self.entries.push(Rc::new(CatalogEntry {
            name: name.clone(),
            definition,
            is_used: Cell::new(false),
        }));
    }

    pub fn remove(&mut self, entry: &Rc<CatalogEntry<'a>>) {
        self.entries.retain(|other| !Rc::ptr_eq(other, entry));
    }
}
