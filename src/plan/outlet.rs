//! How a plan refers to a stream of Weir's own `dataflow` notation.
//!
//! The plan holds only this reference and not the operator itself, so that many plans can read one
//! stream, and a stream can feed back into a loop.

/// The position of an operator among a script's [`FlowBox`](super::dataflow::FlowBox)es.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BoxId(pub usize);

/// One output of an operator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outlet {
    pub of: BoxId,
    /// 0 for the main output. Side outputs are numbered from 1.
    pub side: usize,
}
