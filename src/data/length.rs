//! The length in CHAR(n) and VARCHAR(n).
//!
//! Both are stored as STRING, and the length is kept beside the type. Spark enforces it on the
//! values of a table's column, and pads those of a CHAR(n). Flink enforces it only in a CAST, but
//! derives it for expressions and shows it in a result's schema: `'ab' || 'c'` is a CHAR(3).

/// STRING is the same as a VARCHAR of this length.
const STRING_LENGTH: u32 = i32::MAX as u32;

/// What a type says about the number of characters in its values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Length {
    /// STRING, and every type that is not text.
    #[default]
    Any,
    /// CHAR(n).
    Exactly(u32),
    /// VARCHAR(n).
    AtMost(u32),
}

impl Length {
    /// VARCHAR(`characters`), or STRING if that is the longest possible.
    pub fn at_most(characters: u32) -> Length {
        if characters < STRING_LENGTH {
            Length::AtMost(characters)
        } else {
            Length::Any
        }
    }

    /// The greatest number of characters that a value can have.
    pub fn max_chars(self) -> u32 {
        match self {
            Length::Any => STRING_LENGTH,
            Length::Exactly(characters) | Length::AtMost(characters) => characters,
        }
    }

    /// The length of a substring of such a string.
    pub fn as_varying(self) -> Length {
        Length::at_most(self.max_chars())
    }

    /// The length of a value that comes from either of two expressions, as in a CASE.
    pub fn union(self, other: Length) -> Length {
        if self == other {
            self
        } else {
            Length::at_most(self.max_chars().max(other.max_chars()))
        }
    }

    /// The length of two strings concatenated.
    pub fn concat(self, other: Length) -> Length {
        let sum = Length::at_most(self.max_chars().saturating_add(other.max_chars()));
        match (self, other, sum) {
            (Length::Exactly(_), Length::Exactly(_), Length::AtMost(sum)) => Length::Exactly(sum),
            _ => sum,
        }
    }
}
