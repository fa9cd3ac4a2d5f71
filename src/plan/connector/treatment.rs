//! The four ways in which Weir can treat a table's option, and the lists that assign them.
//!
//! Real connectors have hundreds of options, and Weir simulates few. It must still never give other
//! rows than Flink would. So every option is classed by what would happen if Weir ignored it.

/// What Weir does about an option.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Treatment {
    /// Weir acts on the option, or refuses by name a value that it cannot act on.
    Applied,
    /// The option changes neither rows nor plans, so Weir ignores it. Addresses, credentials,
    /// retries and the sizes of requests are inert.
    Inert,
    /// The option leaves the rows as they are, but changes how they travel in a way that Weir does
    /// not show. It gets a warning.
    Unsimulated,
    /// The option can change the rows, so Weir refuses the table.
    Unsupported,
}

/// The options of one connector or format, with a list of keys for each [`Treatment`].
///
/// Keys are separated by spaces. A key that ends in `*` stands for all keys that start the same
/// way.
///
/// An entry such as `sink.enable-delete=true` also names the value that Weir's behaviour matches,
/// which is usually the connector's default. With that value the option is inert, whichever list it
/// is in. Several such values are separated by `|`.
#[derive(Clone, Copy)]
pub(super) struct OptionList {
    pub applied: &'static str,
    pub inert: &'static str,
    pub unsimulated: &'static str,
    pub unsupported: &'static str,
}

impl OptionList {
    pub const EMPTY: OptionList = OptionList {
        applied: "",
        inert: "",
        unsimulated: "",
        unsupported: "",
    };

    /// How an option with this value is treated, or `None` if it is not listed. The longest pattern
    /// that matches decides, so a family of keys can have exceptions.
    pub fn treatment(&self, key: &str, value: &str) -> Option<Treatment> {
        let matching = self.patterns().filter(|pattern| pattern.matches(key));
        let pattern = matching.max_by_key(|pattern| pattern.key.len())?;
        Some(pattern.treatment_of(value))
    }

    /// The keys that are spelled out in full.
    pub fn keys(&self) -> impl Iterator<Item = &'static str> {
        self.patterns()
            .map(|pattern| pattern.key)
            .filter(|key| !key.ends_with('*'))
    }

    fn patterns(&self) -> impl Iterator<Item = OptionPattern> {
        let lists = [
            (self.applied, Treatment::Applied),
            (self.inert, Treatment::Inert),
            (self.unsimulated, Treatment::Unsimulated),
            (self.unsupported, Treatment::Unsupported),
        ];
        lists.into_iter().flat_map(|(entries, treatment)| {
            entries
                .split_whitespace()
                .map(move |entry| OptionPattern::parse(entry, treatment))
        })
    }
}

/// One entry of an [`OptionList`].
struct OptionPattern {
    key: &'static str,
    inert_values: Option<&'static str>,
    treatment: Treatment,
}

impl OptionPattern {
    fn parse(entry: &'static str, treatment: Treatment) -> OptionPattern {
        match entry.split_once('=') {
            Some((key, values)) => OptionPattern {
                key,
                inert_values: Some(values),
                treatment,
            },
            None => OptionPattern {
                key: entry,
                inert_values: None,
                treatment,
            },
        }
    }

    fn matches(&self, key: &str) -> bool {
        match self.key.strip_suffix('*') {
            Some(prefix) => key.starts_with(prefix),
            None => key == self.key,
        }
    }

    fn treatment_of(&self, value: &str) -> Treatment {
        let is_given = |inert: &str| inert.eq_ignore_ascii_case(value.trim());
        match self.inert_values {
            Some(values) if values.split('|').any(is_given) => Treatment::Inert,
            _ => self.treatment,
        }
    }
}
