//! A table as a source: which of its rows a stream reads, when, and in which partitions.

use std::fmt;

use super::datagen;
use super::declaration::Declaration;
use super::kinds::{Boundedness, ChangelogMode, Connector};
use super::range::{self, End, StartupMode};
use crate::base::error::Result;
use crate::base::limits;
use crate::base::settings::{self, Settings};
use crate::data::{DataType, Field};
use crate::formats::TextFormat;
use crate::formats::generator::Generator;
use crate::sim::Duration;

/// How a table reaches a stream. Columns are positions among its stored ones.
pub struct ConnectorOptions {
    /// Also that of the rows that are added while the job runs.
    pub format: TextFormat,
    pub generator: Option<Generator>,
    pub primary_key: Vec<usize>,
    /// The columns that are declared NOT NULL or are part of the primary key.
    pub not_null: Vec<usize>,
    pub start: StartupMode,
    /// What is `None` is left to the settings.
    pub end: Option<End>,
    pub rows_per_second: Option<u32>,
    pub idle_timeout: Option<Duration>,
    pub parallelism: Option<u32>,
    pub partitions: Option<u32>,
    pub partition_column: Option<usize>,
    pub arrival_column: Option<usize>,
    /// Whether a subtask reads all its files side by side, as Kafka's partitions are, and not one
    /// after another.
    pub has_partition_per_file: bool,
    pub watermark_emission: WatermarkEmission,
    /// Whether it can be asked for one key's rows, as a database can.
    pub is_lookup: bool,
    /// Whether a lookup can be answered from a cache, and so miss a change to the table.
    pub has_lookup_cache: bool,
    /// Whether its format can update and delete rows.
    pub is_changelog: bool,
    /// Whether a row that is read replaces the one with the same primary key, as in a compacted
    /// topic.
    pub is_upsert: bool,
    /// Whether it holds only the last row that was inserted for each primary key, as a database
    /// does.
    pub keeps_last_of_key: bool,
    /// `weir.stay-open`, which overrules the connector's own options.
    stays_open: Option<bool>,
    boundedness: Boundedness,
}

/// When a source sends its watermark, if `pipeline.auto-watermark-interval` is set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WatermarkEmission {
    /// Once in each interval of processing time, as Kafka's source does.
    Periodic,
    /// Also as soon as it has risen by more than the interval, as Flink's watermark assigner does.
    PeriodicOrOnAdvance,
    /// After each row that raises it.
    OnEvent,
}

impl ConnectorOptions {
    pub(super) fn new(declaration: &Declaration<'_>, fields: &[Field]) -> Result<ConnectorOptions> {
        let options = declaration.options;
        let traits = declaration.connector.traits();
        let generator = match declaration.connector {
            Connector::DataGen => Some(datagen::generator(options, fields)?),
            _ => None,
        };
        let column = |key: &str, expected: &str, fits: fn(DataType) -> bool| {
            let is_wanted = |field: &Field, name: &str| {
                field.name == name && fits(field.data_type) && generator.is_none()
            };
            options.parsed(key, expected, |name| {
                fields.iter().position(|field| is_wanted(field, name))
            })
        };
        let is_time = |data_type: DataType| data_type.is_integer() || data_type.is_timestamp();

        let idle_timeout = options
            .millis("scan.watermark.idle-timeout")?
            .map(Duration::millis);
        let end = range::stated_end(declaration)?;
        let boundedness = traits.source.unwrap_or(Boundedness::Bounded);
        let stands_for_database = options.flag("weir.lookup")?.unwrap_or(false);
        let upserts = declaration.upserts_by_key()?;
        let is_store = traits.changelog == ChangelogMode::KeyedStore;
        // A lake table that is read as a stream gives its present rows, and then their changes.
        let is_lake_stream = match declaration.connector {
            Connector::Paimon => !stands_for_database,
            Connector::Hudi => end == Some(End::Never),
            _ => false,
        };
        let primary_key = declaration.primary_key(fields)?;
        let is_not_null = |at: &usize| {
            primary_key.contains(at) || options.create.not_null.contains(&fields[*at].name)
        };
        Ok(ConnectorOptions {
            format: declaration.reader()?,
            not_null: (0..fields.len()).filter(is_not_null).collect(),
            primary_key,
            start: range::start(declaration)?,
            end,
            rows_per_second: options.within("weir.rows-per-second", 1, 100_000_000)?,
            idle_timeout: idle_timeout.filter(|_| declaration.heeds_watermark_options()),
            parallelism: options.within("scan.parallelism", 1, limits::PARALLELISM.most as u32)?,
            partitions: options.within("weir.partitions", 1, limits::PARTITIONS.most as u32)?,
            partition_column: column(
                "weir.partition-column",
                "the name of a stored whole number",
                DataType::is_integer,
            )?,
            arrival_column: column(
                "weir.arrival-column",
                "the name of a stored timestamp or number of milliseconds",
                is_time,
            )?,
            has_partition_per_file: options.flag("weir.partition-per-file")?.unwrap_or(false),
            watermark_emission: watermark_emission(declaration)?,
            is_lookup: traits.is_lookup || stands_for_database,
            has_lookup_cache: has_lookup_cache(declaration)?,
            is_changelog: declaration
                .format
                .is_some_and(|format| format.is_changelog()),
            is_upsert: upserts && (traits.changelog == ChangelogMode::UpsertLog || is_lake_stream),
            keeps_last_of_key: upserts && (is_store || stands_for_database),
            stays_open: options.flag("weir.stay-open")?,
            boundedness,
            generator,
        })
    }

    /// Whether it starts after the rows that the script gave it. Rows with a time of arrival come
    /// while the job runs.
    pub fn skips_inserted_rows(&self) -> bool {
        matches!(self.start, StartupMode::Latest { .. }) && self.arrival_column.is_none()
    }

    /// Whether it waits for more rows after its last. The table's options come first, then the
    /// setting for all tables, and then what the connector does by itself.
    pub fn stays_open(&self, settings: &Settings) -> bool {
        let by_options = self.end.as_ref().map(|end| *end == End::Never);
        let by_setting = settings.get(&settings::STAY_OPEN);
        self.stays_open
            .or(by_options)
            .or(by_setting)
            .unwrap_or(self.boundedness == Boundedness::Unbounded)
    }
}

fn watermark_emission(declaration: &Declaration<'_>) -> Result<WatermarkEmission> {
    let strategies = [
        ("on-periodic", WatermarkEmission::Periodic),
        ("on-event", WatermarkEmission::OnEvent),
    ];
    let stated = declaration
        .options
        .choice("scan.watermark.emit.strategy", &strategies, "")?;
    let usual = match declaration.connector.generates_watermarks() {
        true => WatermarkEmission::Periodic,
        false => WatermarkEmission::PeriodicOrOnAdvance,
    };
    Ok(stated
        .filter(|_| declaration.heeds_watermark_options())
        .unwrap_or(usual))
}

fn has_lookup_cache(declaration: &Declaration<'_>) -> Result<bool> {
    let options = declaration.options;
    let caches = [
        ("NONE", false),
        ("PARTIAL", true),
        ("FULL", true),
        ("AUTO", true),
    ];
    let in_older_words =
        options.get("lookup.cache.max-rows").is_some() && options.get("lookup.cache.ttl").is_some();
    Ok(options
        .choice("lookup.cache", &caches, "")?
        .unwrap_or(in_older_words))
}

impl PartialEq for ConnectorOptions {
    fn eq(&self, other: &ConnectorOptions) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Debug for ConnectorOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Feed").finish_non_exhaustive()
    }
}
