//! Checks a table's connector, formats, key and options.
//!
//! An option that Weir passed over could change the rows on real Flink with no sign of it here. So
//! each has to be in a list that says how it is treated.

use super::datagen;
use super::formats::MessageFormat;
use super::kinds::Connector;
use super::option_lists::{COMMON, LOOKUP, OptionList, Treatment};
use crate::base::error::{Class, Error, Result, comma_list, did_you_mean};
use crate::data::Field;
use crate::formats::TextFormat;
use crate::plan::table::TableOptions;
use crate::sql::ast::{Name, Property};

/// From this likeness on, an unknown option of an outside connector is taken for a slip, and not
/// for a newer option.
const LIKENESS_OF_A_SLIP: f64 = 0.8;

fn is_slip(written: &str, known: &str) -> bool {
    strsim::normalized_damerau_levenshtein(known, written) >= LIKENESS_OF_A_SLIP
}

/// A table whose options are all known.
pub(super) struct Declaration<'c> {
    pub options: &'c TableOptions<'c>,
    pub connector: Connector,
    /// The connector's name, as the script writes it.
    pub name: &'c Name,
    /// That of a row, or of a message's value.
    pub format: Option<MessageFormat>,
}

/// The options that share a prefix: a format's, or with none the connector's own.
struct Family {
    prefix: String,
    list: OptionList,
}

impl<'c> Declaration<'c> {
    pub fn of_source(
        options: &'c TableOptions<'c>,
        warnings: &mut Vec<String>,
    ) -> Result<Declaration<'c>> {
        let declaration = Declaration::unchecked(options)?;
        if declaration.connector.traits().source.is_none() {
            return Err(declaration.invalid("can only be written"));
        }
        if let Some(strategy) = options.get("scan.watermark.emit.strategy")
            && declaration.connector == Connector::DataGen
        {
            let message = "This `datagen` table has no option `scan.watermark.emit.strategy`.";
            return Err(Class::WeirInvalidQuery.at(strategy.span, message));
        }
        let is_given = |key: &&str| options.get(key).is_some();
        let watermark_options = [
            "scan.watermark.emit.strategy",
            "scan.watermark.idle-timeout",
        ]
        .into_iter();
        for key in watermark_options
            .filter(is_given)
            .filter(|_| !declaration.heeds_watermark_options())
        {
            warnings.push(format!(
                "`{key}` has no effect on the table `{}`. As in Flink, it counts only for a \
                 source that generates its own watermarks, such as Kafka's.",
                options.create.name.text
            ));
        }
        declaration.checked(warnings)
    }

    pub fn of_sink(
        options: &'c TableOptions<'c>,
        warnings: &mut Vec<String>,
    ) -> Result<Declaration<'c>> {
        let declaration = Declaration::unchecked(options)?;
        if declaration.connector.traits().sink.is_none() {
            return Err(declaration.invalid("can only be read"));
        }
        declaration.checked(warnings)
    }

    fn unchecked(options: &'c TableOptions<'c>) -> Result<Declaration<'c>> {
        let name = options.require("connector")?;
        let connector = Connector::named(name)?;
        let format = options
            .get("format")
            .or(options.get("value.format"))
            .map(MessageFormat::named)
            .transpose()?;
        Ok(Declaration {
            options,
            connector,
            name,
            format,
        })
    }

    fn checked(self, warnings: &mut Vec<String>) -> Result<Declaration<'c>> {
        self.check_options(warnings)?;
        self.check_primary_key()?;
        Ok(self)
    }

    fn invalid(&self, problem: &str) -> Error {
        Class::WeirInvalidQuery.at(
            self.name.span,
            format!("A table of the `{}` connector {problem}.", self.name.text),
        )
    }

    fn check_options(&self, warnings: &mut Vec<String>) -> Result<()> {
        let families = self.families()?;
        let mut unsimulated = Vec::new();
        for Property { key, value } in &self.options.create.options {
            let in_family = |family: &Family| {
                family
                    .list
                    .treatment(key.text.strip_prefix(&family.prefix)?, &value.text)
            };
            match families.iter().find_map(in_family) {
                Some(Treatment::Applied | Treatment::Inert) => {}
                Some(Treatment::Unsimulated) => unsimulated.push(format!("`{}`", key.text)),
                Some(Treatment::Unsupported) => {
                    let option = format!(
                        "the table option `{}` with the value '{}'",
                        key.text, value.text
                    );
                    return Err(Error::unsupported(option).at(key.span));
                }
                None => return Err(self.unknown(key, &families)),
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

    fn families(&self) -> Result<Vec<Family>> {
        let traits = self.connector.traits();
        let own = |list| Family {
            prefix: String::new(),
            list,
        };
        let mut families = vec![own(COMMON), own(*traits.options)];
        if traits.is_lookup {
            families.push(own(LOOKUP));
        }
        if self.connector == Connector::DataGen {
            let of_column = |field: &Field| Family {
                prefix: format!("fields.{}.", field.name),
                list: datagen::COLUMN_OPTIONS,
            };
            families.extend(self.options.declared_fields().iter().map(of_column));
        }
        for part in ["", "value.", "key."] {
            let format = match self.options.get(&format!("{part}format")) {
                Some(name) => MessageFormat::named(name)?,
                None if part.is_empty() && self.has_json_by_default() => MessageFormat::Json,
                None => continue,
            };
            let prefix = format!("{part}{}.", format.name());
            families.extend(format.options().into_iter().map(|list| Family {
                prefix: prefix.clone(),
                list,
            }));
        }
        Ok(families)
    }

    fn has_json_by_default(&self) -> bool {
        matches!(
            self.connector,
            Connector::Elasticsearch | Connector::OpenSearch
        )
    }

    fn unknown(&self, key: &Name, families: &[Family]) -> Error {
        let Name { text, span } = key;
        let known: Vec<String> = families
            .iter()
            .flat_map(|family| {
                family
                    .list
                    .keys()
                    .map(|key| format!("{}{key}", family.prefix))
            })
            .collect();
        // One of Weir's own options is no replacement for a connector's, however alike the two are
        // spelt.
        let may_be_meant = |known: &&str| match known.strip_prefix("weir.") {
            Some(rest) => text.starts_with("weir") || rest == text || is_slip(text, known),
            None => true,
        };
        let hint = did_you_mean(text, known.iter().map(String::as_str).filter(may_be_meant));
        let connector = &self.name.text;

        let asks_for_header =
            ["header", "csv.header", "csv.ignore-first-line"].contains(&text.as_str());
        if asks_for_header && self.format == Some(MessageFormat::Csv) {
            let message =
                format!("There is no option `{text}`: Flink's CSV files have no header line.");
            return Class::WeirInvalidQuery.at(*span, message);
        }
        if self.connector == Connector::UpsertKafka && text.starts_with("scan.startup.") {
            let message = format!(
                "There is no option `{text}`: `upsert-kafka` always starts at the earliest offset."
            );
            return Class::WeirInvalidQuery.at(*span, message);
        }
        if self.connector == Connector::UpsertKafka && text == "sink.partitioner" {
            let message = format!(
                "There is no option `{text}`: `upsert-kafka` always partitions by the primary key."
            );
            return Class::WeirInvalidQuery.at(*span, message);
        }
        if self.connector.is_built_in() || text.starts_with("weir.") {
            return Class::WeirInvalidQuery.at(
                *span,
                format!("This `{connector}` table has no option `{text}`.{hint}"),
            );
        }
        let unknown = format!("Weir knows no option `{text}` of this `{connector}` table");
        if known.iter().any(|known| is_slip(text, known)) {
            return Class::WeirInvalidQuery.at(*span, format!("{unknown}.{hint}"));
        }
        Class::WeirUnsupported.at(
            *span,
            format!("{unknown}, and so cannot tell whether it changes the rows.{hint}"),
        )
    }

    fn check_primary_key(&self) -> Result<()> {
        let has_key = !self.options.create.primary_key.is_empty();
        // MySQL's snapshot is read in chunks of the key, unless another column serves or it is read
        // in one piece.
        let can_do_without = self
            .options
            .get("scan.incremental.snapshot.chunk.key-column")
            .is_some()
            || self.options.flag("scan.incremental.snapshot.enabled")? == Some(false);
        if self.connector.needs_primary_key() && !has_key && !can_do_without {
            return Err(
                self.invalid("needs a key. Add PRIMARY KEY (...) NOT ENFORCED after its columns")
            );
        }
        let Some(format) = self.format else {
            return Ok(());
        };
        let stands_for_database = self.options.flag("weir.lookup")? == Some(true);
        match self.connector {
            Connector::UpsertKafka if format.is_changelog() => Err(self.invalid(&format!(
                "cannot have the format `{}`, which holds changes of its own. Use `kafka`",
                format.name()
            ))),
            Connector::Kafka | Connector::Pulsar
                if has_key && !format.is_changelog() && !stands_for_database =>
            {
                Err(self.invalid(&format!(
                    "cannot have a PRIMARY KEY with the format `{}`, which only inserts. Remove \
                     the key, or use `upsert-kafka`",
                    format.name()
                )))
            }
            _ => Ok(()),
        }
    }

    /// Whether `scan.watermark.*` counts. Flink accepts it for a file or a database too, and then
    /// never reads it. But a table that Weir's own options cut into partitions stands for a topic.
    pub fn heeds_watermark_options(&self) -> bool {
        let partitioning = [
            "weir.partitions",
            "weir.partition-column",
            "weir.partition-per-file",
        ];
        self.connector.generates_watermarks()
            || self.connector == Connector::DataGen
            || partitioning
                .iter()
                .any(|key| self.options.get(key).is_some())
    }

    /// The positions of the primary key's columns among `fields`.
    pub fn primary_key(&self, fields: &[Field]) -> Result<Vec<usize>> {
        let position = |name: &Name| {
            let message = format!(
                "A primary key is made of stored columns, and `{}` is not one.",
                name.text
            );
            let found = fields.iter().position(|field| field.name == name.text);
            found.ok_or(Class::UnresolvedColumn.at(name.span, message))
        };
        self.options
            .create
            .primary_key
            .iter()
            .map(position)
            .collect()
    }

    /// Decodes the table's files, and the rows that are added to it. Those are CSV if Weir cannot
    /// decode its format.
    pub fn reader(&self) -> Result<TextFormat> {
        let dialect = self.options.dialect;
        let Some((format, mut reader)) = self
            .format
            .and_then(|format| Some((format, format.reader(dialect)?)))
        else {
            return Ok(TextFormat::csv(dialect));
        };
        let lists = format.options();
        for Property { key, value } in &self.options.create.options {
            let of_value = key.text.strip_prefix("value.").unwrap_or(&key.text);
            let Some(own) = of_value
                .strip_prefix(format.name())
                .and_then(|rest| rest.strip_prefix('.'))
            else {
                continue;
            };
            if lists
                .iter()
                .any(|list| list.treatment(own, &value.text) == Some(Treatment::Applied))
            {
                reader
                    .set(of_value, &value.text)
                    .map_err(|error| error.at(key.span.to(value.span)))?;
            }
        }
        Ok(reader)
    }

    /// Whether a row that is written replaces the one with its primary key. A lake table can be set
    /// not to.
    pub fn upserts_by_key(&self) -> Result<bool> {
        let options = self.options;
        let upserts = match self.connector {
            Connector::Iceberg => {
                options
                    .flag("upsert-enabled")?
                    .or(options.flag("write.upsert.enabled")?)
                    == Some(true)
            }
            Connector::Hudi => options
                .choice("write.operation", &[("upsert", true)], "insert bulk_insert")?
                .unwrap_or(true),
            Connector::Paimon => {
                let others = "partial-update aggregation first-row";
                options
                    .choice("merge-engine", &[("deduplicate", true)], others)?
                    .unwrap_or(true)
            }
            Connector::Redis => {
                // The other commands add to a value, or keep several for a key.
                let commands = [("get", true), ("set", true), ("hget", true), ("hset", true)];
                let others = "del hdel hmset incrby incrbyfloat decrby hincrby hincrbyfloat lpush \
                              rpush lrange sadd srem srandmember zadd zincrby zrem zscore pfadd \
                              publish subscribe setex";
                options
                    .choice("command", &commands, others)?
                    .unwrap_or(true)
            }
            _ => true,
        };
        Ok(upserts && !options.create.primary_key.is_empty())
    }
}
