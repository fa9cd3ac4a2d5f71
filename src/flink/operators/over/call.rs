//! What an OVER operator computes, and over which rows.

#[derive(Clone, Copy, PartialEq)]
pub enum OverFrame {
    /// `ROWS UNBOUNDED PRECEDING`: every row up to this one.
    AllRows,
    /// `RANGE UNBOUNDED PRECEDING`: the same, and also the row's *peers*, which tie with it.
    AllRange,
    /// This many rows before this one.
    Rows(i64),
    /// This many milliseconds before this one's time.
    Range(i64),
}

impl OverFrame {
    /// Whether rows leave the frame again.
    pub(super) fn is_bounded(self) -> bool {
        matches!(self, OverFrame::Rows(_) | OverFrame::Range(_))
    }

    /// Whether rows that tie are in each other's frames, and so get the same values.
    pub(super) fn includes_peers(self) -> bool {
        matches!(self, OverFrame::AllRange | OverFrame::Range(_))
    }
}

pub enum OverCall {
    /// The next call of the operator's accumulators.
    Aggregate,
    RowNumber,
    Rank,
    DenseRank,
    Lag {
        /// How many rows it looks back.
        rows: i64,
        /// Where its value is among the operands. Its default is the next operand.
        operand: usize,
    },
}
