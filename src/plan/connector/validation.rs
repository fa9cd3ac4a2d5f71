//! Checks a table's options and its primary key against its connector.
//!
//! An option that Weir passed over could change the rows on real Flink, with no sign of it here. So
//! each option has to be in a list that says how it is treated, and one that is in no list is an
//! error. Flink makes the same check in `FactoryUtil.TableFactoryHelper.validate`.

use super::declaration::Declaration;
use super::formats::MessageFormat;
use super::kinds::Connector;
use super::option_lists;
use super::treatment::{OptionList, Treatment};
use crate::base::error::{Class, Error, Result, comma_list, did_you_mean};
use crate::plan::table::CreateTableOptions;
use crate::sql::ast::{Name, Property};

/// An unknown option of an outside connector may be one that is newer than Weir. If it is at least
/// this similar to a known option, on a scale from 0 to 1, it is taken for a typo instead.
const TYPO_SIMILARITY_MIN: f64 = 0.8;

const EMIT_STRATEGY: &str = "scan.watermark.emit.strategy";
const IDLE_TIMEOUT: &str = "scan.watermark.idle-timeout";

/// Options that share a prefix, such as `value.json.`. A connector's own have an empty prefix.
struct OptionFamily {
    prefix: String,
    list: OptionList,
}

/// Checks the declaration of a table that is read.
pub(super) fn validate_source<'c>(
    options: &'c CreateTableOptions<'c>,
    warnings: &mut Vec<String>,
) -> Result<Declaration<'c>> {
    let declaration = Declaration::new(options)?;
    if declaration.connector.traits().source.is_none() {
        return Err(declaration.invalid("can only be written"));
    }
    declaration.check_watermark_options(warnings)?;
    declaration.check_options(warnings)?;
    declaration.check_primary_key()?;
    Ok(declaration)
}

/// Checks the declaration of a table that is written.
pub(super) fn validate_sink<'c>(
    options: &'c CreateTableOptions<'c>,
    warnings: &mut Vec<String>,
) -> Result<Declaration<'c>> {
    let declaration = Declaration::new(options)?;
    if declaration.connector.traits().sink.is_none() {
        return Err(declaration.invalid("can only be read"));
    }
    declaration.check_options(warnings)?;
    declaration.check_primary_key()?;
    Ok(declaration)
}

impl Declaration<'_> {
    fn check_watermark_options(&self, warnings: &mut Vec<String>) -> Result<()> {
        if self.connector == Connector::DataGen
            && let Some(strategy) = self.options.get(EMIT_STRATEGY)
        {
            let message = format!("This `datagen` table has no option `{EMIT_STRATEGY}`.");
            return Err(Class::WeirInvalidQuery.at(strategy.span, message));
        }
        for key in [EMIT_STRATEGY, IDLE_TIMEOUT] {
            if self.options.has(key) && !self.uses_watermark_options() {
                warnings.push(format!(
                    "`{key}` has no effect on the table `{}`. As in Flink, it counts only for a \
                     source that generates its own watermarks, such as Kafka's.",
                    self.options.create.name.text
                ));
            }
        }
        Ok(())
    }

    /// Looks each option up, and accepts it, warns about it or refuses it.
    fn check_options(&self, warnings: &mut Vec<String>) -> Result<()> {
        let families = self.option_families()?;
        let mut unsimulated = Vec::new();
        for Property { key, value } in &self.options.create.options {
            let treatment_in = |family: &OptionFamily| {
                let option = key.text.strip_prefix(&family.prefix)?;
                family.list.treatment(option, &value.text)
            };
            match families.iter().find_map(treatment_in) {
                Some(Treatment::Applied | Treatment::Inert) => {}
                Some(Treatment::Unsimulated) => unsimulated.push(format!("`{}`", key.text)),
                Some(Treatment::Unsupported) => {
                    let feature = format!(
                        "the table option `{}` with the value '{}'",
                        key.text, value.text
                    );
                    return Err(Error::unsupported(feature).at(key.span));
                }
                None => return Err(self.unknown_option(key, &families)),
            }
        }
        if !unsimulated.is_empty() {
            warnings.push(format!(
                "Weir does not simulate {} of the table `{}`. The table ends with the same rows.",
                comma_list(unsimulated),
                self.options.create.name.text
            ));
        }
        Ok(())
    }

    /// Lists every option that this table can have: its connector's, its columns' and its formats'.
    fn option_families(&self) -> Result<Vec<OptionFamily>> {
        let mut families = Vec::new();
        let mut add = |prefix: &str, list: OptionList| {
            families.push(OptionFamily {
                prefix: prefix.into(),
                list,
            })
        };
        add("", option_lists::COMMON);
        add("", self.connector.options());
        if self.connector.traits().is_lookup {
            add("", option_lists::LOOKUP);
        }
        if self.connector == Connector::DataGen {
            for field in self.options.declared_fields() {
                add(
                    &format!("fields.{}.", field.name),
                    option_lists::DATAGEN_COLUMN,
                );
            }
        }
        // A message can have one format, or one for its value and another for its key.
        let defaults_to_json = matches!(
            self.connector,
            Connector::Elasticsearch | Connector::OpenSearch
        );
        for part in ["", "value.", "key."] {
            let format = match self.options.get(&format!("{part}format")) {
                Some(name) => MessageFormat::named(name)?,
                None if part.is_empty() && defaults_to_json => MessageFormat::Json,
                None => continue,
            };
            for list in format.options() {
                add(&format!("{part}{}.", format.name()), list);
            }
        }
        Ok(families)
    }

    /// The error for an option that is in no list. It is the user's mistake if Weir can be sure
    /// that Flink would refuse the option too, and otherwise it is a gap in Weir.
    fn unknown_option(&self, key: &Name, families: &[OptionFamily]) -> Error {
        let Name { text, span } = key;
        if let Some(reason) = self.why_absent(text) {
            return Class::WeirInvalidQuery
                .at(*span, format!("There is no option `{text}`: {reason}."));
        }

        let mut known = Vec::new();
        for OptionFamily { prefix, list } in families {
            known.extend(list.keys().map(|key| format!("{prefix}{key}")));
        }
        let candidates = known
            .iter()
            .map(String::as_str)
            .filter(|known| may_suggest(known, text));
        let hint = did_you_mean(text, candidates);
        let connector = &self.connector_name.text;
        if self.connector.is_built_in() || text.starts_with("weir.") {
            let message = format!("This `{connector}` table has no option `{text}`.{hint}");
            return Class::WeirInvalidQuery.at(*span, message);
        }
        let unknown = format!("Weir knows no option `{text}` of this `{connector}` table");
        if known.iter().any(|known| is_typo(text, known)) {
            return Class::WeirInvalidQuery.at(*span, format!("{unknown}.{hint}"));
        }
        let message = format!("{unknown}, and so cannot tell whether it changes the rows.{hint}");
        Class::WeirUnsupported.at(*span, message)
    }

    /// Explains the absence of an option that people often expect this table to have.
    fn why_absent(&self, key: &str) -> Option<&'static str> {
        let is_csv = self.format == Some(MessageFormat::Csv);
        let is_upsert_kafka = self.connector == Connector::UpsertKafka;
        match key {
            "header" | "csv.header" | "csv.ignore-first-line" if is_csv => {
                Some("Flink's CSV files have no header line")
            }
            "sink.partitioner" if is_upsert_kafka => {
                Some("`upsert-kafka` always partitions by the primary key")
            }
            _ if is_upsert_kafka && key.starts_with("scan.startup.") => {
                Some("`upsert-kafka` always starts at the earliest offset")
            }
            _ => None,
        }
    }

    fn check_primary_key(&self) -> Result<()> {
        // MySQL's snapshot is read in chunks of the key, unless another column serves or it is read
        // in one piece.
        let can_do_without_key = self
            .options
            .has("scan.incremental.snapshot.chunk.key-column")
            || self.options.flag("scan.incremental.snapshot.enabled")? == Some(false);
        if self.connector.needs_primary_key() && !self.has_primary_key() && !can_do_without_key {
            return Err(
                self.invalid("needs a key. Add PRIMARY KEY (...) NOT ENFORCED after its columns")
            );
        }

        let Some(format) = self.format else {
            return Ok(());
        };
        let stands_for_database = self.stands_for_database()?;
        if self.connector == Connector::UpsertKafka && format.is_changelog() {
            return Err(self.invalid(&format!(
                "cannot have the format `{}`, which holds changes of its own. Use `kafka`",
                format.name()
            )));
        }
        // Nothing keeps the keys unique in a topic that only inserts.
        let only_inserts = matches!(self.connector, Connector::Kafka | Connector::Pulsar)
            && !format.is_changelog();
        if only_inserts && self.has_primary_key() && !stands_for_database {
            return Err(self.invalid(&format!(
                "cannot have a PRIMARY KEY with the format `{}`, which only inserts. Remove the \
                 key, or use `upsert-kafka`",
                format.name()
            )));
        }
        Ok(())
    }

    /// An error about the table as a whole. `problem` completes the sentence.
    fn invalid(&self, problem: &str) -> Error {
        let Name { text, span } = self.connector_name;
        Class::WeirInvalidQuery.at(
            *span,
            format!("A table of the `{text}` connector {problem}."),
        )
    }
}

fn is_typo(written: &str, known: &str) -> bool {
    strsim::normalized_damerau_levenshtein(known, written) >= TYPO_SIMILARITY_MIN
}

/// One of Weir's own options is no replacement for a connector's. So it is suggested only if the
/// user has clearly tried to write it.
fn may_suggest(known: &str, written: &str) -> bool {
    match known.strip_prefix("weir.") {
        Some(unprefixed) => {
            written.starts_with("weir") || written == unprefixed || is_typo(written, known)
        }
        None => true,
    }
}
