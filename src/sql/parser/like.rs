//! Flink's `CREATE TABLE ... LIKE`, which starts a table from the declaration of another. The
//! counterparts are Flink's `SqlTableLike` and `MergeTableLikeUtil`.
//!
//! ```text
//! CREATE TABLE replay WITH ('connector' = 'filesystem') LIKE clicks (EXCLUDING OPTIONS)
//! ```
//!
//! The new table inherits every feature of the base table, unless a choice in the parentheses says
//! otherwise. The two are merged here, so the analyzer sees one ordinary declaration.

use super::cursor::Parser;
use crate::base::error::{Class, Result};
use crate::sql::ast::{ColumnDefinition, CreateTable, Name, StatementKind};

/// What to do with one feature of the base table.
#[derive(Clone, Copy, PartialEq)]
enum MergingStrategy {
    Including,
    Excluding,
    /// Where both tables have the feature, the new table's wins.
    Overwriting,
}

#[derive(Clone, Copy, PartialEq)]
enum TableFeature {
    All,
    Constraints,
    Distribution,
    /// Computed columns.
    Generated,
    Metadata,
    Options,
    Partitions,
    Watermarks,
}

const STRATEGIES: [(&str, MergingStrategy); 3] = [
    ("INCLUDING", MergingStrategy::Including),
    ("EXCLUDING", MergingStrategy::Excluding),
    ("OVERWRITING", MergingStrategy::Overwriting),
];

const FEATURES: [(&str, TableFeature); 8] = [
    ("ALL", TableFeature::All),
    ("CONSTRAINTS", TableFeature::Constraints),
    ("DISTRIBUTION", TableFeature::Distribution),
    ("GENERATED", TableFeature::Generated),
    ("METADATA", TableFeature::Metadata),
    ("OPTIONS", TableFeature::Options),
    ("PARTITIONS", TableFeature::Partitions),
    ("WATERMARKS", TableFeature::Watermarks),
];

/// The choices in the parentheses, in the order written.
#[derive(Default)]
struct LikeOptions {
    choices: Vec<(TableFeature, MergingStrategy)>,
}

impl LikeOptions {
    /// The last choice that names the feature counts, and failing that the last about ALL.
    fn strategy(&self, feature: TableFeature) -> MergingStrategy {
        let last_about = |feature| self.choices.iter().rfind(|(named, _)| *named == feature);
        match last_about(feature).or_else(|| last_about(TableFeature::All)) {
            Some((_, strategy)) => *strategy,
            None => MergingStrategy::Including,
        }
    }

    fn inherits(&self, feature: TableFeature) -> bool {
        self.strategy(feature) != MergingStrategy::Excluding
    }
}

impl Parser<'_> {
    /// `base [(strategy feature ...)]`, after LIKE. What `table` inherits is added to it.
    pub fn like_clause(&mut self, table: &mut CreateTable) -> Result<()> {
        let name = self.table_name()?;
        let base = self.parse_again(&name)?;
        let options = self.like_options()?;
        inherit(table, base, &name, &options)
    }

    /// The latest declaration of a table before this point. It is parsed again from its tokens,
    /// since the new table needs a tree of its own.
    fn parse_again(&mut self, name: &Name) -> Result<CreateTable> {
        let resume = self.position();
        let declared = self
            .declared_tables
            .iter()
            .rfind(|table| table.name == name.text && table.start < resume);
        let Some(declared) = declared else {
            let message = format!("There is no table `{}` to copy.", name.text);
            return Err(Class::TableOrViewNotFound.at(name.span, message));
        };
        self.jump_to(declared.start);
        let StatementKind::CreateTable(base) = self.nested(Self::create)? else {
            unreachable!("these tokens declared a table before")
        };
        self.jump_to(resume);
        Ok(*base)
    }

    fn like_options(&mut self) -> Result<LikeOptions> {
        let mut options = LikeOptions::default();
        if !self.eat("(") {
            return Ok(options);
        }
        loop {
            let Some(strategy) = self.eat_choice(&STRATEGIES) else {
                return Err(self.expected("INCLUDING, EXCLUDING or OVERWRITING"));
            };
            let Some(feature) = self.eat_choice(&FEATURES) else {
                return Err(self.expected("ALL, OPTIONS or another part of a table"));
            };
            options.choices.push((feature, strategy));
            if self.eat(")") {
                return Ok(options);
            }
        }
    }
}

/// Merges `base` into `table`. Inherited columns and options come before the table's own.
fn inherit(
    table: &mut CreateTable,
    mut base: CreateTable,
    base_name: &Name,
    options: &LikeOptions,
) -> Result<()> {
    base.columns.retain(|(name, definition)| match definition {
        ColumnDefinition::Stored(..) => true,
        ColumnDefinition::Computed(_) => match options.strategy(TableFeature::Generated) {
            MergingStrategy::Including => true,
            MergingStrategy::Excluding => false,
            MergingStrategy::Overwriting => {
                table.columns.iter().all(|(own, _)| own.text != name.text)
            }
        },
    });
    table.columns.splice(0..0, base.columns);
    table.not_null.extend(base.not_null);
    table.read_only.extend(base.read_only);

    if let Some(inherited) = base.watermark {
        match (&table.watermark, options.strategy(TableFeature::Watermarks)) {
            (_, MergingStrategy::Excluding) | (Some(_), MergingStrategy::Overwriting) => {}
            (None, _) => table.watermark = Some(inherited),
            (Some((column, _)), MergingStrategy::Including) => {
                let message = format!(
                    "`{}` has a WATERMARK already. Add (OVERWRITING WATERMARKS) to replace it.",
                    base_name.text
                );
                return Err(Class::WeirInvalidQuery.at(column.span, message));
            }
        }
    }
    if table.primary_key.is_empty() && options.inherits(TableFeature::Constraints) {
        table.primary_key = base.primary_key;
    }
    if table.partitioned_by.is_empty() && options.inherits(TableFeature::Partitions) {
        table.partitioned_by = base.partitioned_by;
    }
    // Of two options with one key the later counts, so the table's own win.
    if options.inherits(TableFeature::Options) {
        table.options.splice(0..0, base.options);
    }
    Ok(())
}
