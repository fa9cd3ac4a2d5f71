//! The columns that an expression may name.

use std::rc::Rc;

use crate::base::error::{Class, Error, Result, Span, did_you_mean};
use crate::data::Dialect;
use crate::expr::Attribute;
use crate::sql::ast::Name;

#[derive(Clone, Default)]
pub struct NameScope {
    pub entries: Vec<ScopeEntry>,
    /// The enclosing query's columns, which a subquery's WHERE can also name.
    pub outer: Option<Rc<NameScope>>,
}

#[derive(Clone)]
pub struct ScopeEntry {
    pub table: Option<Rc<str>>,
    pub column: Attribute,
    /// A key of a USING join, which must be named with its table since the merged key has taken the
    /// bare name.
    pub needs_table: bool,
}

impl NameScope {
    pub fn new(table: Option<&str>, columns: &[Attribute]) -> NameScope {
        let table: Option<Rc<str>> = table.map(Rc::from);
        let entry = |column: &Attribute| ScopeEntry {
            table: table.clone(),
            column: column.clone(),
            needs_table: false,
        };
        NameScope {
            entries: columns.iter().map(entry).collect(),
            outer: None,
        }
    }

    /// What `*`, or `table.*`, stands for.
    pub fn star(&self, dialect: Dialect, table: Option<&Name>) -> impl Iterator<Item = &Attribute> {
        let belongs = move |entry: &&ScopeEntry| match (table, &entry.table) {
            (None, _) => !entry.needs_table,
            (Some(wanted), own) => own
                .as_ref()
                .is_some_and(|own| dialect.same_name(own, &wanted.text)),
        };
        self.entries
            .iter()
            .filter(belongs)
            .map(|entry| &entry.column)
    }

    /// The same without the columns in `except`.
    pub fn star_except(
        &self,
        dialect: Dialect,
        table: Option<&Name>,
        except: &[Name],
    ) -> Result<Vec<Attribute>> {
        let except = except
            .iter()
            .map(|name| self.require(dialect, name))
            .collect::<Result<Vec<_>>>()?;
        Ok(self
            .star(dialect, table)
            .filter(|column| !except.contains(column))
            .cloned()
            .collect())
    }

    pub fn find(
        &self,
        dialect: Dialect,
        table: Option<&Name>,
        name: &Name,
    ) -> Result<Option<Attribute>> {
        let mut matches = self
            .star(dialect, table)
            .filter(|column| dialect.same_name(&column.name, &name.text));
        match (matches.next(), &self.outer) {
            (Some(first), _) if matches.any(|other| other != first) => {
                let message = format!(
                    "More than one column is called `{}`. Write its table before it.",
                    name.text
                );
                Err(Class::AmbiguousReference.at(name.span, message))
            }
            (None, Some(outer)) => outer.find(dialect, table, name),
            (found, _) => Ok(found.cloned()),
        }
    }

    pub fn require(&self, dialect: Dialect, name: &Name) -> Result<Attribute> {
        self.find(dialect, None, name)?
            .ok_or_else(|| self.not_found(None, name, name.span))
    }

    pub fn not_found(&self, table: Option<&Name>, name: &Name, span: Span) -> Error {
        let written = |table: Option<&str>, column: &str| {
            table.map_or(column.to_owned(), |table| format!("{table}.{column}"))
        };
        let wanted = written(table.map(|table| table.text.as_str()), &name.text);
        let spelling = |entry: &ScopeEntry| {
            written(
                entry.table.as_deref().filter(|_| table.is_some()),
                &entry.column.name,
            )
        };
        let candidates: Vec<String> = self.entries.iter().map(spelling).collect();
        let mut hint = did_you_mean(&wanted, candidates.iter().map(String::as_str));
        if hint.is_empty() && (1..=12).contains(&candidates.len()) {
            hint = format!(" The columns here are {}.", candidates.join(", "));
        }
        Class::UnresolvedColumn.at(span, format!("There is no column `{wanted}`.{hint}"))
    }
}
