//! How a plan refers to a stream of Weir's own `dataflow` notation.
//!
//! The plan holds only this reference and not the operator itself, so that many plans can read one
//! stream, and a stream can feed back into a loop.

/// The position of an operator among a script's dataflow operators.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DataflowOperatorId(pub usize);

/// One output of an operator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outlet {
    pub operator: DataflowOperatorId,
    /// 0 for the main output. Side outputs are numbered from 1.
    pub output: usize,
}
