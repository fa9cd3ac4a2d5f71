//! Flink's `CREATE TABLE ... LIKE`, which starts a table from the declaration of another.

use super::{Parser, listed};
use crate::base::error::{Class, Result};
use crate::sql::ast::{ColumnDefinition, CreateTable, StatementKind};

const FEATURES: &str =
    "ALL CONSTRAINTS DISTRIBUTION GENERATED METADATA OPTIONS PARTITIONS WATERMARKS";

impl Parser<'_> {
    /// The other declaration is read again, since a table needs a tree of its own.
    pub(super) fn copy_declaration(&mut self, table: &mut CreateTable) -> Result<()> {
        let name = self.table_name()?;
        let earlier = self
            .tables
            .iter()
            .rfind(|(known, start)| *known == name.text && *start < self.position);
        let missing = || {
            Class::TableOrViewNotFound.at(
                name.span,
                format!("There is no table `{}` to copy.", name.text),
            )
        };
        let (start, resume) = (earlier.ok_or_else(missing)?.1, self.position);
        self.position = start;
        let StatementKind::CreateTable(mut base) = self.nested(Self::create)? else {
            return Err(missing());
        };
        self.position = resume;

        let mut choices: Vec<(String, String)> = Vec::new();
        let mut is_open = self.eat("(");
        while is_open {
            for (words, wanted) in [
                (
                    "INCLUDING EXCLUDING OVERWRITING",
                    "INCLUDING, EXCLUDING or OVERWRITING",
                ),
                (FEATURES, "ALL, OPTIONS or another part of a table"),
            ] {
                if !listed(words, self.text()) {
                    return Err(self.expected(wanted));
                }
                self.advance();
            }
            let [verb, feature] = [2, 1].map(|back| {
                self.tokens[self.position - back]
                    .span
                    .of(self.sql)
                    .to_uppercase()
            });
            choices.push((verb, feature));
            is_open = !self.eat(")");
        }
        let is = |verb: &str, feature: &str| {
            let about = |feature: &str| choices.iter().rfind(|(_, named)| named == feature);
            about(feature)
                .or_else(|| about("ALL"))
                .is_some_and(|(chosen, _)| chosen == verb)
        };

        let is_replaced = |name: &str| {
            is("OVERWRITING", "GENERATED") && table.columns.iter().any(|(own, _)| own.text == name)
        };
        base.columns.retain(|(name, definition)| {
            matches!(definition, ColumnDefinition::Stored(..))
                || !(is("EXCLUDING", "GENERATED") || is_replaced(&name.text))
        });
        table.columns.splice(0..0, base.columns);
        table.not_null.extend(base.not_null);
        table.read_only.extend(base.read_only);
        match (
            &table.watermark,
            base.watermark.filter(|_| !is("EXCLUDING", "WATERMARKS")),
        ) {
            (None, inherited) => table.watermark = inherited,
            (Some((column, _)), Some(_)) if !is("OVERWRITING", "WATERMARKS") => {
                let message = format!(
                    "`{}` has a WATERMARK already. Add (OVERWRITING WATERMARKS) to replace it.",
                    name.text
                );
                return Err(Class::WeirInvalidQuery.at(column.span, message));
            }
            _ => {}
        }
        if table.primary_key.is_empty() && !is("EXCLUDING", "CONSTRAINTS") {
            table.primary_key = base.primary_key;
        }
        if table.partitioned_by.is_empty() && !is("EXCLUDING", "PARTITIONS") {
            table.partitioned_by = base.partitioned_by;
        }
        // Of two options with one key, the later counts.
        base.options.retain(|_| !is("EXCLUDING", "OPTIONS"));
        table.options.splice(0..0, base.options);
        Ok(())
    }
}
