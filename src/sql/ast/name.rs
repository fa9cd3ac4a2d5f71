//! Names as they were written. Whether two of them are the same depends on the dialect, so the
//! analyzer compares them, and the parser keeps their case.

use crate::base::error::Span;

/// A name or a string without its quotes, and where it was written.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

impl Name {
    pub(in crate::sql) fn written_at(span: Span, text: impl Into<String>) -> Name {
        Name {
            text: text.into(),
            span,
        }
    }
}

/// `AS name (columns)`, where the columns may be left out.
#[derive(Debug)]
pub struct Alias {
    pub name: Name,
    pub columns: Vec<Name>,
}
