//! What is known about a stream while its plan is lowered. It decides which operator a query gets,
//! and what is refused.

use crate::data::{DataType, Value};
use crate::expr::{Attribute, CastMode, ClockReading, Comparison, Expr, ExprOp};
use crate::flink::operators::StatelessOperator;
use crate::flink::time::{Clock, WindowAssigner};
use crate::protocol::VertexId;

/// Rows on their way out of some vertices.
#[derive(Clone, Default)]
pub struct Stream {
    /// More than one after a UNION ALL, which needs no operator of its own.
    pub from: Vec<Tap>,
    pub layout: Vec<Attribute>,
    /// What makes it take rows back. `None` if it only inserts.
    pub updated_by: Option<&'static str>,
    pub roles: Vec<(Attribute, ColumnRole)>,
    /// Columns whose values no two rows share at one time.
    pub unique_key: Option<Vec<Attribute>>,
    /// Whether each `-U` is sure to be followed by a `+U` of the same unique key.
    pub pairs_updates: bool,
    /// Whether the versions of one unique key have taken different ways, so that a new one can
    /// overtake an old one.
    pub is_out_of_order: bool,
}

/// Where rows leave a vertex.
#[derive(Clone, Copy)]
pub struct Tap {
    pub vertex: VertexId,
    /// Set if others read the vertex too, so that what is chained from here on is for this reader
    /// alone.
    pub branch: Option<usize>,
}

impl From<VertexId> for Tap {
    fn from(vertex: VertexId) -> Tap {
        Tap {
            vertex,
            branch: None,
        }
    }
}

/// What a column is, beyond its type. It stays so only while the column is passed on untouched.
#[derive(Clone, Copy, PartialEq)]
pub enum ColumnRole {
    Time(Clock),
    WindowStart(AssignedWindows),
    WindowEnd(AssignedWindows),
    WindowTime(AssignedWindows),
    /// From one version of a row to the next it never falls, or never rises.
    Rising,
    Falling,
    /// A filter has seen to it, so a sum of it only rises.
    NeverNegative,
}

/// The windows that a stream's rows have been put in.
#[derive(Clone, Copy, PartialEq)]
pub struct AssignedWindows {
    pub windowing: WindowAssigner,
    pub clock: Clock,
}

impl ColumnRole {
    /// The place of a window's column among its start, end and time.
    pub fn window_part(self) -> Option<(usize, AssignedWindows)> {
        match self {
            ColumnRole::WindowStart(cut) => Some((0, cut)),
            ColumnRole::WindowEnd(cut) => Some((1, cut)),
            ColumnRole::WindowTime(cut) => Some((2, cut)),
            _ => None,
        }
    }
}

impl AssignedWindows {
    /// The roles of `window_start`, `window_end` and `window_time`.
    pub fn roles(self, [start, end, time]: &[Attribute; 3]) -> Vec<(Attribute, ColumnRole)> {
        let roles = [
            ColumnRole::WindowStart(self),
            ColumnRole::WindowEnd(self),
            ColumnRole::WindowTime(self),
            ColumnRole::Time(self.clock),
        ];
        [start, end, time, time]
            .into_iter()
            .cloned()
            .zip(roles)
            .collect()
    }
}

/// `part` as `column <comparison> constant`, whichever way round it was written.
pub fn against_constant(part: &Expr) -> Option<(&Attribute, Comparison, &Value)> {
    fn column(expr: &Expr) -> Option<&Attribute> {
        if expr.op == ExprOp::Cast(CastMode::Implicit) {
            column(&expr.args[0])
        } else {
            expr.as_column()
        }
    }
    let (&ExprOp::Compare(comparison), [a, b]) = (&part.op, part.args.as_slice()) else {
        return None;
    };
    let written = || Some((column(a)?, comparison, b.as_literal()?));
    written().or_else(|| Some((column(b)?, comparison.mirrored(), a.as_literal()?)))
}

/// The columns that are not negative in any row that meets `condition`.
pub fn never_negative(condition: &Expr) -> Vec<Attribute> {
    let bounded = |part: &Expr| match against_constant(part)? {
        (column, Comparison::Greater | Comparison::GreaterOrEqual, limit) => {
            let is_enough = matches!(limit, Value::Int(0..) | Value::Decimal(0..))
                || matches!(limit, Value::Float(limit) if *limit >= 0.0);
            is_enough.then(|| column.clone())
        }
        _ => None,
    };
    condition.conjuncts().iter().filter_map(bounded).collect()
}

pub fn now() -> Expr {
    Expr::new(
        ExprOp::Clock(ClockReading::Now),
        Vec::new(),
        DataType::Instant(3),
    )
}

impl Stream {
    pub fn roles_of(&self, column: &Attribute) -> impl Iterator<Item = ColumnRole> {
        self.roles
            .iter()
            .filter(move |(known, _)| known == column)
            .map(|(_, role)| *role)
    }

    /// The clock that `expr` follows, if it is a time attribute.
    pub fn clock_of(&self, expr: &Expr) -> Option<Clock> {
        self.roles_of(expr.as_column()?).find_map(|role| {
            if let ColumnRole::Time(clock) = role {
                Some(clock)
            } else {
                None
            }
        })
    }

    pub fn window_part(&self, expr: &Expr) -> Option<(usize, AssignedWindows)> {
        self.roles_of(expr.as_column()?)
            .find_map(ColumnRole::window_part)
    }

    /// The windows whose start and end are both among `exprs`, with the positions of those two.
    pub fn window_in(&self, exprs: &[Expr]) -> Option<([usize; 2], AssignedWindows)> {
        let parts: Vec<Option<(usize, AssignedWindows)>> =
            exprs.iter().map(|expr| self.window_part(expr)).collect();
        let position = |part: usize, cut: AssignedWindows| {
            parts.iter().position(|found| *found == Some((part, cut)))
        };
        parts
            .iter()
            .flatten()
            .find_map(|&(_, cut)| Some(([position(0, cut)?, position(1, cut)?], cut)))
    }

    /// A processing time has no value until something reads it. Then it is the time of that
    /// reading.
    pub fn reading(&self, expr: &Expr) -> Expr {
        expr.rewrite(&mut |part| {
            let is_unread =
                self.clock_of(part) == Some(Clock::Processing) && self.window_part(part).is_none();
            is_unread.then(now)
        })
    }

    /// Whether its unique key is just these columns, and the changes of each come in order. Flink
    /// calls that an upsert key.
    pub fn is_keyed_by(&self, key: &[Attribute]) -> bool {
        let is_same = |own: &Vec<Attribute>| {
            own.iter().all(|it| key.contains(it)) && key.iter().all(|it| own.contains(it))
        };
        !self.is_out_of_order && self.unique_key.as_ref().is_some_and(is_same)
    }

    /// Whether the changes of each unique key are still in order behind a shuffle by `key`.
    pub fn stays_in_order(&self, key: &[Expr]) -> bool {
        let stays_together = |own: &Vec<Attribute>| key.iter().all(|part| part.reads_only(own));
        self.updated_by.is_none()
            || (!self.is_out_of_order && self.unique_key.as_ref().is_some_and(stays_together))
    }

    pub fn filtering(&self, condition: &Expr) -> StatelessOperator {
        StatelessOperator::Filter {
            layout: self.layout.clone(),
            condition: self.reading(condition),
        }
    }

    /// What is known of it behind that step.
    pub fn filtered(mut self, condition: &Expr) -> Stream {
        // One half of an update may pass and the other not.
        if !self
            .unique_key
            .as_ref()
            .is_some_and(|key| condition.reads_only(key))
        {
            self.roles
                .retain(|(_, role)| !matches!(role, ColumnRole::Rising | ColumnRole::Falling));
            self.pairs_updates = false;
        }
        self.roles.extend(
            never_negative(condition)
                .into_iter()
                .map(|column| (column, ColumnRole::NeverNegative)),
        );
        self
    }

    pub fn columns(&self) -> Vec<Expr> {
        self.layout.iter().map(Attribute::expr).collect()
    }

    /// The same rows with other columns, each of which may be a copy of one of its own.
    pub fn renamed(self, layout: &[Attribute], copied: &[Option<&Attribute>]) -> Stream {
        let copies = || {
            layout
                .iter()
                .zip(copied)
                .filter_map(|(copy, original)| Some((copy, (*original)?)))
        };
        let roles = copies()
            .flat_map(|(copy, original)| self.roles_of(original).map(|role| (copy.clone(), role)))
            .collect();
        let copy_of = |column: &Attribute| {
            copies()
                .find(|(_, original)| *original == column)
                .map(|(copy, _)| copy.clone())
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

    /// The roles that still hold once an operator has reordered or corrected its rows.
    pub fn roles_in_time(&self) -> Vec<(Attribute, ColumnRole)> {
        self.roles
            .iter()
            .filter(|(_, role)| {
                !matches!(
                    role,
                    ColumnRole::Rising | ColumnRole::Falling | ColumnRole::NeverNegative
                )
            })
            .cloned()
            .collect()
    }
}
