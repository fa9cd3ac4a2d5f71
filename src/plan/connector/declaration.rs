//! A Flink CREATE TABLE with its connector and its format looked up.
//!
//! This file answers the questions that sources and sinks share: what the primary key is, whether a
//! row replaces an earlier one, and how the table's bytes are decoded. Flink hands a connector's
//! factory the same information as a `DynamicTableFactory.Context`.

use super::formats::MessageFormat;
use super::kinds::Connector;
use super::treatment::Treatment;
use crate::base::error::{Class, Result};
use crate::data::Field;
use crate::formats::TextFormat;
use crate::plan::table::CreateTableOptions;
use crate::sql::ast::{Name, Property};

/// The options with which Weir cuts a table into partitions, as a Kafka topic is cut.
const PARTITIONING_OPTIONS: [&str; 3] = [
    "weir.partitions",
    "weir.partition-column",
    "weir.partition-per-file",
];

/// The Redis commands that do not simply read or replace a value, separated by spaces. Most add to
/// a key's value, or keep several for it.
const OTHER_REDIS_COMMANDS: &str = "del hdel hmset incrby incrbyfloat decrby hincrby hincrbyfloat \
                                    lpush rpush lrange sadd srem srandmember zadd zincrby zrem \
                                    zscore pfadd publish subscribe setex";

/// A table's options, with the connector and the format that they name.
pub(super) struct Declaration<'c> {
    pub options: &'c CreateTableOptions<'c>,
    pub connector: Connector,
    /// The value of the `connector` option. Several names can stand for one [`Connector`].
    pub connector_name: &'c Name,
    /// The format of a row, or of a message's value.
    pub format: Option<MessageFormat>,
}

impl<'c> Declaration<'c> {
    /// Looks up the connector and the format. `validation.rs` checks the other options.
    pub fn new(options: &'c CreateTableOptions<'c>) -> Result<Declaration<'c>> {
        let connector_name = options.require("connector")?;
        let connector = Connector::named(connector_name)?;
        let format_name = options.get("format").or(options.get("value.format"));
        let format = format_name.map(MessageFormat::named).transpose()?;
        Ok(Declaration {
            options,
            connector,
            connector_name,
            format,
        })
    }

    pub fn has_primary_key(&self) -> bool {
        !self.options.create.primary_key.is_empty()
    }

    /// Whether the table's format can update and delete rows.
    pub fn has_changelog_format(&self) -> bool {
        self.format.is_some_and(MessageFormat::is_changelog)
    }

    /// Whether `weir.lookup` makes the table stand for a database, whatever its connector is.
    pub fn stands_for_database(&self) -> Result<bool> {
        self.options.is_enabled("weir.lookup")
    }

    /// Whether `scan.watermark.*` has an effect. Flink accepts those options for a file or a
    /// database too, and then never reads them. But a table that Weir's own options cut into
    /// partitions stands for a topic.
    pub fn uses_watermark_options(&self) -> bool {
        self.connector.generates_watermarks()
            || self.connector == Connector::DataGen
            || PARTITIONING_OPTIONS.iter().any(|key| self.options.has(key))
    }

    /// The positions of the primary key's columns among `fields`.
    pub fn primary_key(&self, fields: &[Field]) -> Result<Vec<usize>> {
        let mut positions = Vec::new();
        for Name { text, span } in &self.options.create.primary_key {
            let Some(position) = fields.iter().position(|field| field.name == *text) else {
                let message =
                    format!("A primary key is made of stored columns, and `{text}` is not one.");
                return Err(Class::UnresolvedColumn.at(*span, message));
            };
            positions.push(position);
        }
        Ok(positions)
    }

    /// The positions of the `fields` that are declared NOT NULL or are part of the primary key.
    pub fn not_null_columns(&self, fields: &[Field], primary_key: &[usize]) -> Vec<usize> {
        let declared = &self.options.create.not_null;
        let is_not_null = |&position: &usize| {
            primary_key.contains(&position) || declared.contains(&fields[position].name)
        };
        (0..fields.len()).filter(is_not_null).collect()
    }

    /// Creates the reader of the table's files, and of the rows that actions add to it. If Weir
    /// cannot decode the table's format, those rows are CSV.
    pub fn reader(&self) -> Result<TextFormat> {
        let dialect = self.options.dialect;
        let Some(format) = self.format else {
            return Ok(TextFormat::csv(dialect));
        };
        let Some(mut reader) = format.reader(dialect) else {
            return Ok(TextFormat::csv(dialect));
        };
        let prefix = format!("{}.", format.name());
        let lists = format.options();
        for Property { key, value } in &self.options.create.options {
            // `value.json.ignore-parse-errors` means the same as `json.ignore-parse-errors`.
            let format_key = key.text.strip_prefix("value.").unwrap_or(&key.text);
            let Some(option) = format_key.strip_prefix(&prefix) else {
                continue;
            };
            if lists
                .iter()
                .any(|list| list.treatment(option, &value.text) == Some(Treatment::Applied))
            {
                reader
                    .set(format_key, &value.text)
                    .map_err(|error| error.at(key.span.to(value.span)))?;
            }
        }
        Ok(reader)
    }

    /// Whether a row that is written replaces the one with the same primary key.
    pub fn upserts_by_key(&self) -> Result<bool> {
        let options = self.options;
        // These connectors have other modes of writing, which Weir refuses.
        match self.connector {
            Connector::Hudi => {
                options.check_one_of("write.operation", &["upsert"], "insert bulk_insert")?
            }
            Connector::Paimon => {
                let others = "partial-update aggregation first-row";
                options.check_one_of("merge-engine", &["deduplicate"], others)?;
            }
            Connector::Redis => {
                let replacing = ["get", "set", "hget", "hset"];
                options.check_one_of("command", &replacing, OTHER_REDIS_COMMANDS)?;
            }
            _ => {}
        }
        // Iceberg appends, unless either of two options says otherwise.
        if self.connector == Connector::Iceberg {
            let sink_option = options.flag("upsert-enabled")?;
            let table_property = options.flag("write.upsert.enabled")?;
            if sink_option.or(table_property) != Some(true) {
                return Ok(false);
            }
        }
        Ok(self.has_primary_key())
    }
}
