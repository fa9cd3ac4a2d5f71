//! The columns that an expression may name, and how a name finds its column.
//!
//! Each table in FROM adds its columns to a scope, qualified by the table's name or alias. In
//! `FROM orders o JOIN users u`, the name `o.id` then matches one entry, while a bare `id` matches
//! two and is ambiguous. A name that matches nothing is looked up in the scope of the enclosing
//! query, and that is what makes a subquery correlated.
//!
//! Spark does these lookups in `ResolveReferences`, and Calcite in `SqlValidatorScope`.

use std::rc::Rc;

use crate::base::error::{Class, Error, Result, Span, did_you_mean};
use crate::data::Dialect;
use crate::expr::Attribute;
use crate::plan::Plan;
use crate::sql::ast::Name;

/// An error about an unknown column lists the known ones, if there are at most this many.
const LISTED_COLUMNS_MAX: usize = 12;

/// The columns that are visible at one place in a query. Spark's single-pass resolver has a class
/// of the same name.
#[derive(Clone, Default)]
pub(super) struct NameScope {
    /// In the order in which `*` expands.
    pub entries: Vec<ScopeEntry>,
    /// The scope of the enclosing query, if this one belongs to a subquery.
    pub outer: Option<Rc<NameScope>>,
}

/// One visible column.
#[derive(Clone)]
pub(super) struct ScopeEntry {
    /// The table name or alias that can be written before the column's name.
    pub qualifier: Option<Rc<str>>,
    pub column: Attribute,
    /// Set for the keys of a USING join, since the merged key has taken their bare name.
    pub needs_qualifier: bool,
}

/// A resolved item of a FROM clause: its rows, and the names by which a query reaches its columns.
pub(super) struct ScopedPlan {
    pub plan: Rc<Plan>,
    pub scope: NameScope,
}

impl ScopedPlan {
    /// Makes all of the plan's columns visible under `qualifier`.
    pub fn new(qualifier: Option<&str>, plan: Rc<Plan>) -> ScopedPlan {
        let scope = NameScope::new(qualifier, &plan.output);
        ScopedPlan { plan, scope }
    }
}

impl NameScope {
    pub fn new(qualifier: Option<&str>, columns: &[Attribute]) -> NameScope {
        let mut scope = NameScope::default();
        scope.add(qualifier, columns);
        scope
    }

    /// Makes the columns of another table visible, after those that already are.
    pub fn add(&mut self, qualifier: Option<&str>, columns: &[Attribute]) {
        let qualifier: Option<Rc<str>> = qualifier.map(Rc::from);
        self.entries.extend(columns.iter().map(|column| ScopeEntry {
            qualifier: qualifier.clone(),
            column: column.clone(),
            needs_qualifier: false,
        }));
    }

    /// Whether `column` belongs to this query's own input, and not to an enclosing query.
    pub fn contains(&self, column: &Attribute) -> bool {
        self.entries.iter().any(|entry| entry.column == *column)
    }

    /// The columns that `*`, or `table.*`, stands for.
    pub fn star(&self, dialect: Dialect, table: Option<&Name>) -> impl Iterator<Item = &Attribute> {
        let is_included = move |entry: &&ScopeEntry| match (table, &entry.qualifier) {
            (None, _) => !entry.needs_qualifier,
            (Some(table), Some(qualifier)) => dialect.same_name(qualifier, &table.text),
            (Some(_), None) => false,
        };
        self.entries
            .iter()
            .filter(is_included)
            .map(|entry| &entry.column)
    }

    /// The columns that `table.* EXCEPT (names)` stands for.
    pub fn star_except(
        &self,
        dialect: Dialect,
        table: Option<&Name>,
        except: &[Name],
    ) -> Result<Vec<Attribute>> {
        let excluded = self.require_all(dialect, except)?;
        let kept = self
            .star(dialect, table)
            .filter(|column| !excluded.contains(column));
        Ok(kept.cloned().collect())
    }

    /// Looks `table.name` up here and then in the enclosing scopes. A name that matches two
    /// different columns of one scope is an error.
    pub fn find(
        &self,
        dialect: Dialect,
        table: Option<&Name>,
        name: &Name,
    ) -> Result<Option<Attribute>> {
        let mut matches = self
            .star(dialect, table)
            .filter(|column| dialect.same_name(&column.name, &name.text));
        let Some(first) = matches.next() else {
            return match &self.outer {
                Some(outer) => outer.find(dialect, table, name),
                None => Ok(None),
            };
        };
        if matches.any(|other| other != first) {
            let message = format!(
                "More than one column is called `{}`. Write its table before it.",
                name.text
            );
            return Err(Class::AmbiguousReference.at(name.span, message));
        }
        Ok(Some(first.clone()))
    }

    /// Looks up an unqualified name that has to exist.
    pub fn require(&self, dialect: Dialect, name: &Name) -> Result<Attribute> {
        self.find(dialect, None, name)?
            .ok_or_else(|| self.not_found(None, name, name.span))
    }

    pub fn require_all(&self, dialect: Dialect, names: &[Name]) -> Result<Vec<Attribute>> {
        names
            .iter()
            .map(|name| self.require(dialect, name))
            .collect()
    }

    /// The error for an unknown column. It suggests a similar name, or else lists the known ones.
    pub fn not_found(&self, table: Option<&Name>, name: &Name, span: Span) -> Error {
        let wanted = match table {
            Some(table) => format!("{}.{}", table.text, name.text),
            None => name.text.clone(),
        };
        // The candidates are qualified only if the user's name was.
        let spell = |entry: &ScopeEntry| match &entry.qualifier {
            Some(qualifier) if table.is_some() => format!("{qualifier}.{}", entry.column.name),
            _ => entry.column.name.to_string(),
        };
        let candidates: Vec<String> = self.entries.iter().map(spell).collect();
        let mut hint = did_you_mean(&wanted, candidates.iter().map(String::as_str));
        if hint.is_empty() && (1..=LISTED_COLUMNS_MAX).contains(&candidates.len()) {
            hint = format!(" The columns here are {}.", candidates.join(", "));
        }
        Class::UnresolvedColumn.at(span, format!("There is no column `{wanted}`.{hint}"))
    }
}
