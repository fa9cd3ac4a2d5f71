//! What the planner knows about the rows between two operators.
//!
//! Flink keeps these facts as traits and metadata of each plan node. Here the translation of a node
//! takes the [`Stream`] of each input, picks an operator by it, and says what holds of the output.

use super::column_role::{AssignedWindows, ColumnRole, WindowPart};
use super::predicates::never_negative;
use crate::data::DataType;
use crate::expr::{Attribute, ClockReading, ColumnId, Expr, ExprOp, NamedExpr};
use crate::flink::operators::StatelessOperator;
use crate::flink::time::Clock;
use crate::protocol::VertexId;

/// Rows on their way out of some vertices.
#[derive(Clone, Default)]
pub struct Stream {
    /// There is more than one after a UNION ALL, which needs no operator of its own.
    pub taps: Vec<Tap>,
    pub layout: Vec<Attribute>,
    pub changelog: ChangelogKind,
    pub roles: Vec<(Attribute, ColumnRole)>,
    /// Columns whose values no two rows share at one time.
    pub unique_key: Option<Vec<Attribute>>,
    /// Whether each `-U` is sure to be followed by a `+U` of the same unique key.
    pub pairs_updates: bool,
    /// Whether the versions of one unique key have gone through different subtasks, so that a new
    /// one can overtake an old one.
    pub is_out_of_order: bool,
}

/// Which kinds of change a stream can carry: Flink's `ChangelogMode`, cut down to the one question
/// that decides between operators.
#[derive(Clone, Copy, Default)]
pub enum ChangelogKind {
    #[default]
    InsertOnly,
    /// It can also retract rows. The text names the cause, as in "a top-N", for a refusal to quote.
    Updating(&'static str),
}

impl ChangelogKind {
    /// The mode of a stream that has the changes of both. The first cause is the one that is kept.
    pub fn or(self, other: ChangelogKind) -> ChangelogKind {
        match self {
            ChangelogKind::InsertOnly => other,
            ChangelogKind::Updating(_) => self,
        }
    }
}

/// Where rows leave a vertex.
#[derive(Clone, Copy)]
pub struct Tap {
    pub vertex: VertexId,
    /// Set if others read the vertex too, so that what is chained from here on is for this reader
    /// alone.
    pub(super) branch: Option<BranchId>,
}

#[derive(Clone, Copy)]
pub(super) struct BranchId(pub usize);

/// The positions of a window's start and end in a list of keys.
#[derive(Clone, Copy)]
pub(super) struct WindowKeys {
    pub start: usize,
    pub end: usize,
    pub windows: AssignedWindows,
}

impl WindowKeys {
    /// The start and the end, out of the keys in which they were found.
    pub fn bounds(self, keys: &[Expr]) -> Vec<Expr> {
        vec![keys[self.start].clone(), keys[self.end].clone()]
    }
}

/// Where the rows come from, and their columns.
impl Stream {
    /// The output of a vertex, with the defaults: it only inserts, and has no key or time
    /// attribute.
    pub fn new(vertex: VertexId, layout: &[Attribute]) -> Stream {
        Stream {
            layout: layout.to_vec(),
            ..Stream::default()
        }
        .emitted_by(vertex)
    }

    /// The same rows, once they have passed through another vertex.
    pub fn emitted_by(self, vertex: VertexId) -> Stream {
        Stream {
            taps: vec![Tap {
                vertex,
                branch: None,
            }],
            ..self
        }
    }

    /// The vertex of an operator that has just been added, and whose output this is.
    pub fn vertex(&self) -> VertexId {
        self.taps[0].vertex
    }

    pub fn columns(&self) -> Vec<Expr> {
        self.layout.iter().map(Attribute::expr).collect()
    }

    pub(super) fn positions_of(&self, columns: &[Attribute]) -> Vec<usize> {
        columns
            .iter()
            .map(|column| column.position_in(&self.layout))
            .collect()
    }

    /// An operator that computes `exprs` from each of the stream's rows.
    pub fn projection(&self, exprs: Vec<Expr>) -> StatelessOperator {
        StatelessOperator::Project {
            layout: self.layout.clone(),
            exprs,
        }
    }

    /// An operator that keeps those of the stream's rows that meet `condition`.
    pub fn selection(&self, condition: &Expr) -> StatelessOperator {
        StatelessOperator::Filter {
            layout: self.layout.clone(),
            condition: self.materialize_time(condition),
        }
    }
}

/// Changes and keys.
impl Stream {
    pub fn has_updates(&self) -> bool {
        matches!(self.changelog, ChangelogKind::Updating(_))
    }

    /// Whether its unique key is just these columns, and the changes of each key come in order.
    pub fn has_upsert_key(&self, key: &[Attribute]) -> bool {
        let Some(own) = &self.unique_key else {
            return false;
        };
        let is_same = own.iter().all(|column| key.contains(column))
            && key.iter().all(|column| own.contains(column));
        is_same && !self.is_out_of_order
    }

    /// Whether the changes of each unique key are still in order behind a shuffle by `shuffle_key`.
    /// They are if all versions of a row go to the same subtask.
    pub fn stays_in_order(&self, shuffle_key: &[Expr]) -> bool {
        if !self.has_updates() {
            return true;
        }
        let Some(own) = &self.unique_key else {
            return false;
        };
        !self.is_out_of_order && shuffle_key.iter().all(|part| part.reads_only(own))
    }
}

/// Time attributes and windows.
impl Stream {
    pub(super) fn has_role(&self, column: &Attribute, role: ColumnRole) -> bool {
        self.roles_of(column).any(|own| own == role)
    }

    fn roles_of(&self, column: &Attribute) -> impl Iterator<Item = ColumnRole> {
        let own = self.roles.iter().filter(move |(known, _)| known == column);
        own.map(|(_, role)| *role)
    }

    /// The roles that still hold once an operator has reordered or corrected the rows.
    pub fn temporal_roles(&self) -> Vec<(Attribute, ColumnRole)> {
        self.roles
            .iter()
            .filter(|(_, role)| role.is_temporal())
            .cloned()
            .collect()
    }

    /// The clock that `expr` follows, if it is a time attribute.
    pub(super) fn clock_of(&self, expr: &Expr) -> Option<Clock> {
        self.roles_of(expr.as_column()?)
            .find_map(|role| match role {
                ColumnRole::Time(clock) => Some(clock),
                _ => None,
            })
    }

    /// Which column of which windows `expr` is, if it is one.
    pub(super) fn window_part(&self, expr: &Expr) -> Option<(WindowPart, AssignedWindows)> {
        self.roles_of(expr.as_column()?)
            .find_map(|role| match role {
                ColumnRole::Window(part, windows) => Some((part, windows)),
                _ => None,
            })
    }

    /// Finds both the start and the end of some windows among `keys`. An operator with such keys
    /// works within one window at a time, so it can finish when the window ends.
    pub(super) fn window_keys(&self, keys: &[Expr]) -> Option<WindowKeys> {
        let parts: Vec<_> = keys.iter().map(|key| self.window_part(key)).collect();
        parts.iter().flatten().find_map(|&(_, windows)| {
            let position = |part: WindowPart| {
                parts
                    .iter()
                    .position(|found| *found == Some((part, windows)))
            };
            Some(WindowKeys {
                start: position(WindowPart::Start)?,
                end: position(WindowPart::End)?,
                windows,
            })
        })
    }

    /// A processing time has no value until something reads it, and then it is the time of that
    /// reading. This puts the clock in its place, as Flink does with `PROCTIME_MATERIALIZE`.
    pub fn materialize_time(&self, expr: &Expr) -> Expr {
        expr.rewrite(&mut |part| {
            let is_processing_time = self.clock_of(part) == Some(Clock::Processing);
            // The `window_time` of a window of processing time already has a value.
            let needs_value = is_processing_time && self.window_part(part).is_none();
            needs_value.then(|| {
                Expr::new(
                    ExprOp::Clock(ClockReading::Now),
                    Vec::new(),
                    DataType::TimestampLtz(3),
                )
            })
        })
    }

    /// All the columns, with a value for each processing time.
    pub fn materialized_columns(&self) -> Vec<Expr> {
        self.layout
            .iter()
            .map(|column| self.materialize_time(&column.expr()))
            .collect()
    }
}

/// What still holds behind a stateless operator.
impl Stream {
    /// The stream behind a filter.
    pub fn filtered(mut self, condition: &Expr) -> Stream {
        let reads_only_key = self
            .unique_key
            .as_ref()
            .is_some_and(|key| condition.reads_only(key));
        if !reads_only_key {
            // One half of an update may pass and the other not.
            self.roles
                .retain(|(_, role)| !matches!(role, ColumnRole::Rising | ColumnRole::Falling));
            self.pairs_updates = false;
        }
        for column in never_negative(condition) {
            self.roles.push((column, ColumnRole::NeverNegative));
        }
        self
    }

    /// The stream behind a projection. A `PROCTIME()` among the items makes a time attribute.
    pub(super) fn projected(self, layout: &[Attribute], items: &[NamedExpr]) -> Stream {
        let originals: Vec<Option<&Attribute>> =
            items.iter().map(|item| item.expr.as_column()).collect();
        let mut stream = self.with_columns(layout, &originals);
        for item in items {
            if item.expr.op == ExprOp::Clock(ClockReading::ProcessingTime) {
                stream
                    .roles
                    .push((item.column.clone(), ColumnRole::Time(Clock::Processing)));
            }
        }
        stream
    }

    /// The same rows, for a reader who calls the columns `old` by the names `new`.
    pub fn renamed(self, old: &[Attribute], new: &[Attribute]) -> Stream {
        let originals: Vec<Option<&Attribute>> = old.iter().map(Some).collect();
        self.with_columns(new, &originals)
    }

    /// The same rows with other columns. `originals` has, for each of those, the column that it is
    /// a plain copy of, if any. Only a copy keeps its roles and its place in the unique key.
    pub(super) fn with_columns(
        self,
        layout: &[Attribute],
        originals: &[Option<&Attribute>],
    ) -> Stream {
        let mut roles = Vec::new();
        for (copy, original) in layout.iter().zip(originals) {
            if let Some(original) = original {
                roles.extend(self.roles_of(original).map(|role| (copy.clone(), role)));
            }
        }
        let copy_of = |column: &Attribute| {
            let position = originals
                .iter()
                .position(|original| *original == Some(column))?;
            layout.get(position).cloned()
        };
        let unique_key = self
            .unique_key
            .as_ref()
            .and_then(|key| key.iter().map(copy_of).collect());
        Stream {
            layout: layout.to_vec(),
            roles,
            unique_key,
            ..self
        }
    }
}

/// A column that an operator emits, and that the query does not ask for.
pub fn hidden_column(name: &str, data_type: DataType) -> Attribute {
    Attribute {
        id: ColumnId(u64::MAX),
        name: name.into(),
        data_type,
        length: Default::default(),
    }
}
