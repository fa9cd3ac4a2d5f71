//! The tables and views that a script declares.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::Table;
use super::analyzer::StreamHandle;
use crate::base::error::{Class, Result, did_you_mean};
use crate::data::{Batch, Dialect, Field};
use crate::sql::ast::{CreateTable, Name, Query};
use crate::sql::boxes::Pipeline;

/// The names in reach at one place in a script. Later entries hide earlier ones.
#[derive(Clone, Default)]
pub struct Catalog<'a>(Vec<Rc<CatalogEntry<'a>>>);

pub struct CatalogEntry<'a> {
    pub name: Name,
    pub definition: RelationDefinition<'a>,
    pub is_used: Cell<bool>,
}

/// A table's rows, once a statement has needed them.
pub type LoadedTable = RefCell<Option<Rc<Table>>>;

pub enum RelationDefinition<'a> {
    Table {
        create: &'a CreateTable,
        loaded: LoadedTable,
    },
    /// It is analysed afresh at each use, so that a self-join has two sets of columns. A WITH query
    /// sees the `catalog` of its place, and a view whatever the script has declared by then.
    View {
        columns: &'a [Name],
        query: &'a Query,
        catalog: Option<Catalog<'a>>,
    },
    /// A recursion, or one round of it.
    Rows { fields: Vec<Field>, rows: Batch },
    /// An output of a pipeline, which is resolved when it is first read.
    Stream {
        pipeline: &'a Pipeline,
        resolved: RefCell<Option<StreamHandle>>,
    },
    /// A LIST or a MAP, inside its program.
    State { position: usize, fields: Vec<Field> },
}

impl<'a> Catalog<'a> {
    pub fn find(&self, dialect: Dialect, name: &str) -> Option<Rc<CatalogEntry<'a>>> {
        self.0
            .iter()
            .rev()
            .find(|entry| dialect.same_name(&entry.name.text, name))
            .cloned()
    }

    pub fn require(&self, dialect: Dialect, name: &Name) -> Result<Rc<CatalogEntry<'a>>> {
        self.find(dialect, &name.text).ok_or_else(|| {
            let hint = did_you_mean(
                &name.text,
                self.0.iter().map(|entry| entry.name.text.as_str()),
            );
            let has_streams = self
                .0
                .iter()
                .any(|entry| matches!(entry.definition, RelationDefinition::Stream { .. }));
            let kinds = if has_streams {
                "stream, table or view"
            } else {
                "table or view"
            };
            Class::TableOrViewNotFound.at(
                name.span,
                format!("There is no {kinds} `{}`.{hint}", name.text),
            )
        })
    }

    pub fn add(&mut self, name: &Name, definition: RelationDefinition<'a>) {
        self.0.push(Rc::new(CatalogEntry {
            name: name.clone(),
            definition,
            is_used: Cell::new(false),
        }));
    }

    pub fn remove(&mut self, entry: &Rc<CatalogEntry<'a>>) {
        self.0.retain(|other| !Rc::ptr_eq(other, entry));
    }
}
