//! What a user can say about a file: answers to the questions that it raises, and corrections to
//! what was inferred. The page's dialog and the command line both produce these choices.

use std::collections::{BTreeMap, BTreeSet};

/// Everything that has been said about one file. Columns are identified by their headings, and rows
/// by their lines. Whatever is `None` or absent is inferred.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choices {
    pub delimiter: Option<Delimiter>,
    pub header: Option<HeaderChoice>,
    pub dates: Option<DateOrder>,
    /// The first of the hundred years that a two-digit year can mean.
    pub first_year: Option<i16>,
    pub decimal: Option<DecimalMark>,
    /// Whether to keep the rows that seem to have each role.
    pub roles: BTreeMap<RowRole, RowInclusion>,
    /// Whether to keep single rows. What is said of a line wins over what is said of its role.
    pub lines: BTreeMap<u64, RowInclusion>,
    /// The new names of columns.
    pub names: BTreeMap<String, String>,
    /// The types that columns have been told to have.
    pub kinds: BTreeMap<String, ColumnKind>,
    /// The columns in which a value that does not fit the chosen type is NULL.
    pub misfits_as_null: BTreeSet<String>,
    /// The columns whose currencies or percent signs go into a column of their own.
    pub split_units: BTreeSet<String>,
}

/// One thing that can be said: a click in the dialog, or a flag of the command.
#[derive(Clone, Debug, PartialEq)]
pub enum ImportChoice {
    Delimiter(Option<Delimiter>),
    Header(Option<HeaderChoice>),
    Dates(Option<DateOrder>),
    FirstYear(i16),
    Decimal(Option<DecimalMark>),
    Role(RowRole, RowInclusion),
    Line(u64, RowInclusion),
    Name {
        column: String,
        name: String,
    },
    Kind {
        column: String,
        kind: Option<ColumnKind>,
    },
    MisfitsAsNull {
        column: String,
    },
    SplitUnits {
        column: String,
    },
}

impl Choices {
    /// Records a choice, and drops any earlier ones that it makes meaningless.
    pub fn apply(&mut self, choice: ImportChoice) {
        match choice {
            ImportChoice::Delimiter(delimiter) => {
                self.delimiter = delimiter;
                self.forget_cells();
            }
            ImportChoice::Header(header) => {
                self.header = header;
                self.forget_cells();
            }
            ImportChoice::Dates(order) => self.dates = order,
            ImportChoice::FirstYear(year) => self.first_year = Some(year),
            ImportChoice::Decimal(mark) => self.decimal = mark,
            ImportChoice::Role(role, inclusion) => {
                self.roles.insert(role, inclusion);
            }
            ImportChoice::Line(line, inclusion) => {
                self.lines.insert(line, inclusion);
            }
            ImportChoice::Name { column, name } => {
                self.names.insert(column, name);
            }
            ImportChoice::Kind { column, kind } => {
                // Giving up values was agreed to for the earlier type only.
                self.misfits_as_null.remove(&column);
                match kind {
                    Some(kind) => self.kinds.insert(column, kind),
                    None => self.kinds.remove(&column),
                };
            }
            ImportChoice::MisfitsAsNull { column } => {
                self.misfits_as_null.insert(column);
            }
            ImportChoice::SplitUnits { column } => {
                self.split_units.insert(column);
            }
        }
    }

    /// The headings of the columns that something has been said about.
    pub(super) fn columns(&self) -> impl Iterator<Item = &String> {
        self.names
            .keys()
            .chain(self.kinds.keys())
            .chain(&self.misfits_as_null)
            .chain(&self.split_units)
    }

    /// Forgets what was said about particular rows and columns. With another delimiter or header,
    /// or after an edit, the file has other ones.
    pub fn forget_cells(&mut self) {
        self.lines.clear();
        self.names.clear();
        self.kinds.clear();
        self.misfits_as_null.clear();
        self.split_units.clear();
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum))]
pub enum Delimiter {
    Comma,
    Semicolon,
    Tab,
    Pipe,
    // The file has one column.
    None,
}

/// Which line names the columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeaderChoice {
    /// The first row is data.
    Absent,
    Line(u64),
}

/// How `01/02/03` is meant.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum))]
#[allow(
    clippy::enum_variant_names,
    reason = "the names are also the values of --dates"
)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
    YearFirst,
}

impl DateOrder {
    pub(super) const ALL: [DateOrder; 3] = [
        DateOrder::DayFirst,
        DateOrder::MonthFirst,
        DateOrder::YearFirst,
    ];

    /// The field that comes first, as a word that starts a label.
    pub(super) fn first_field(self) -> &'static str {
        match self {
            DateOrder::DayFirst => "Day",
            DateOrder::MonthFirst => "Month",
            DateOrder::YearFirst => "Year",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum))]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    pub const ALL: [DecimalMark; 2] = [DecimalMark::Point, DecimalMark::Comma];

    pub(super) fn in_words(self) -> &'static str {
        match self {
            DecimalMark::Point => "point",
            DecimalMark::Comma => "comma",
        }
    }
}

/// What a row seems to be, if not data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum))]
pub enum RowRole {
    /// A row of units, or the header again.
    #[cfg_attr(not(target_arch = "wasm32"), value(name = "headers"))]
    Header,
    /// A total, a subtotal or an average of other rows.
    #[cfg_attr(not(target_arch = "wasm32"), value(name = "totals"))]
    Total,
    /// A remark below the table, or a caption inside it.
    #[cfg_attr(not(target_arch = "wasm32"), value(name = "notes"))]
    Note,
    /// It has fewer fields than the header.
    #[cfg_attr(not(target_arch = "wasm32"), value(name = "short-rows"))]
    Short,
    /// It has more fields than the header, so it cannot be kept.
    #[cfg_attr(not(target_arch = "wasm32"), value(name = "long-rows"))]
    Long,
}

/// Whether a row goes into the table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowInclusion {
    Keep,
    Drop,
}

/// A type that a column can be told to have.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum))]
pub enum ColumnKind {
    String,
    Bigint,
    Double,
    Decimal,
    Date,
    Timestamp,
    Boolean,
}

impl ColumnKind {
    pub const ALL: [ColumnKind; 7] = [
        ColumnKind::String,
        ColumnKind::Bigint,
        ColumnKind::Double,
        ColumnKind::Decimal,
        ColumnKind::Date,
        ColumnKind::Timestamp,
        ColumnKind::Boolean,
    ];

    /// The type's name in SQL.
    pub fn name(self) -> String {
        format!("{self:?}").to_uppercase()
    }

    /// What a value of the type is, in plain words and then in SQL's: "a whole number (BIGINT)".
    pub(super) fn in_words(self) -> String {
        let words = match self {
            ColumnKind::String => "text",
            ColumnKind::Bigint => "a whole number",
            ColumnKind::Double => "a number",
            ColumnKind::Decimal => "a decimal number",
            ColumnKind::Date => "a date",
            ColumnKind::Timestamp => "a date and time",
            ColumnKind::Boolean => "true or false",
        };
        format!("{words} ({})", self.name())
    }

    pub(super) fn is_time(self) -> bool {
        matches!(self, ColumnKind::Date | ColumnKind::Timestamp)
    }

    pub(super) fn is_number(self) -> bool {
        matches!(
            self,
            ColumnKind::Bigint | ColumnKind::Double | ColumnKind::Decimal
        )
    }
}
