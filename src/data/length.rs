//! The length in CHAR(n) and VARCHAR(n), which stands beside a column's type. Flink holds no value
//! to it, except in a CAST. Spark holds the values of a table's column to it, and pads those of a
//! CHAR(n).

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Length {
    /// STRING, and every type that is no text.
    #[default]
    Any,
    /// CHAR(n).
    Exactly(u32),
    /// VARCHAR(n).
    AtMost(u32),
}

impl Length {
    /// The longest VARCHAR is STRING.
    pub fn at_most(characters: u32) -> Length {
        if characters < i32::MAX as u32 {
            Length::AtMost(characters)
        } else {
            Length::Any
        }
    }

    pub fn most(self) -> u32 {
        match self {
            Length::Any => i32::MAX as u32,
            Length::Exactly(characters) | Length::AtMost(characters) => characters,
        }
    }

    /// That of a part of such a string.
    pub fn varying(self) -> Length {
        Length::at_most(self.most())
    }

    /// That of a string that has either length.
    pub fn or(self, other: Length) -> Length {
        if self == other {
            self
        } else {
            Length::at_most(self.most().max(other.most()))
        }
    }

    /// That of two strings end to end.
    pub fn then(self, other: Length) -> Length {
        match (
            self,
            other,
            Length::at_most(self.most().saturating_add(other.most())),
        ) {
            (Length::Exactly(_), Length::Exactly(_), Length::AtMost(sum)) => Length::Exactly(sum),
            (.., sum) => sum,
        }
    }
}
