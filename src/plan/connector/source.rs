//! A table as a source: which of its rows a stream reads, when, and in which partitions.
//!
//! The result is one flat description, [`ConnectorOptions`], whatever the connector is. So the
//! runtime has a single source operator, and never asks whether it is reading Kafka or a file.
//! Options that start with `weir.` are Weir's own. They describe the outside world, such as when
//! each row arrives.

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

/// The highest value of `weir.rows-per-second`.
const ROWS_PER_SECOND_MAX: u32 = 100_000_000;

/// How a stream reads a table. Flink's counterpart is a `DynamicTableSource`.
///
/// A column is given by its position among the table's stored columns. An optional field is `None`
/// if no option of the table sets it, and the settings or the connector then decide.
pub struct ConnectorOptions {
    /// Decodes the table's files, and the rows that actions add while the job runs.
    pub format: TextFormat,
    /// Makes the rows of a `datagen` table.
    pub generator: Option<Generator>,
    pub primary_key: Vec<usize>,
    /// The columns that are declared NOT NULL or are part of the primary key.
    pub not_null: Vec<usize>,

    pub start: StartupMode,
    pub end: Option<End>,
    /// `weir.stay-open`, which overrules the connector's own options.
    stays_open: Option<bool>,
    /// Whether the connector ends if no option says otherwise.
    boundedness: Boundedness,

    pub rows_per_second: Option<u32>,
    /// The column that says when each row arrives at the source.
    pub arrival_column: Option<usize>,
    pub parallelism: Option<u32>,
    /// The number of partitions that the rows are spread over.
    pub partitions: Option<u32>,
    /// The column that says which partition each row is in.
    pub partition_column: Option<usize>,
    /// Whether a subtask reads all its files side by side, as it reads Kafka's partitions, and not
    /// one after another.
    pub has_partition_per_file: bool,

    pub watermark_emission: WatermarkEmission,
    /// How long a partition can go without a row before it stops holding the watermark back.
    pub idle_timeout: Option<Duration>,

    /// Whether a join can ask the table for one key's rows, as it can ask a database.
    pub is_lookup: bool,
    /// Whether a lookup can be answered from a cache, and so miss a change to the table.
    pub has_lookup_cache: bool,

    /// Whether the table's format can update and delete rows.
    pub is_changelog: bool,
    /// Whether a row that is read replaces the one with the same primary key, as in a compacted
    /// topic.
    pub is_upsert: bool,
    /// Whether the table holds only the last row that was inserted for each primary key, as a
    /// database does.
    pub keeps_last_row_per_key: bool,
}

/// When a source emits its watermark, if `pipeline.auto-watermark-interval` is set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WatermarkEmission {
    /// Once in each interval of processing time, as Kafka's source does.
    Periodic,
    /// Also as soon as the watermark has risen by more than the interval, as Flink's
    /// `WatermarkAssignerOperator` does.
    PeriodicOrOnAdvance,
    /// After each row that raises the watermark.
    OnEvent,
}

impl ConnectorOptions {
    /// Reads the options of a table whose stored columns are `fields`.
    pub(super) fn new(declaration: &Declaration<'_>, fields: &[Field]) -> Result<ConnectorOptions> {
        let options = declaration.options;
        let traits = declaration.connector.traits();
        let generator = match declaration.connector {
            Connector::DataGen => Some(datagen::generator(options, fields)?),
            _ => None,
        };
        let idle_timeout = options
            .duration_ms("scan.watermark.idle-timeout")?
            .map(Duration::millis);
        let end = range::stated_end(declaration)?;
        let stands_for_database = declaration.stands_for_database()?;
        let upserts = declaration.upserts_by_key()?;
        let primary_key = declaration.primary_key(fields)?;

        // A lake table that is read as a stream emits its present rows, and then their changes.
        let is_log = match declaration.connector {
            Connector::Paimon => !stands_for_database,
            Connector::Hudi => end == Some(End::Never),
            _ => traits.changelog == ChangelogMode::UpsertLog,
        };
        let is_store = traits.changelog == ChangelogMode::KeyedStore || stands_for_database;
        Ok(ConnectorOptions {
            format: declaration.reader()?,
            generator,
            not_null: declaration.not_null_columns(fields, &primary_key),
            primary_key,
            start: range::startup_mode(declaration)?,
            end,
            rows_per_second: options.number_in("weir.rows-per-second", 1..=ROWS_PER_SECOND_MAX)?,
            parallelism: options
                .number_in("scan.parallelism", 1..=limits::PARALLELISM.max as u32)?,
            partitions: options.number_in("weir.partitions", 1..=limits::PARTITIONS.max as u32)?,
            partition_column: partition_column(declaration, fields)?,
            arrival_column: arrival_column(declaration, fields)?,
            has_partition_per_file: options.is_enabled("weir.partition-per-file")?,
            watermark_emission: watermark_emission(declaration)?,
            idle_timeout: idle_timeout.filter(|_| declaration.uses_watermark_options()),
            is_lookup: traits.is_lookup || stands_for_database,
            has_lookup_cache: has_lookup_cache(declaration)?,
            is_changelog: declaration.has_changelog_format(),
            is_upsert: upserts && is_log,
            keeps_last_row_per_key: upserts && is_store,
            stays_open: options.flag("weir.stay-open")?,
            boundedness: traits.source.unwrap_or(Boundedness::Bounded),
        })
    }

    /// Whether the source starts after the rows that the script has inserted. Rows with a time of
    /// arrival are never skipped, because they come while the job runs.
    pub fn skips_inserted_rows(&self) -> bool {
        matches!(self.start, StartupMode::Latest { .. }) && self.arrival_column.is_none()
    }

    /// Whether the source waits for more rows after its last one. The table's options decide first,
    /// then the setting for all tables, and then what the connector does by itself.
    pub fn stays_open(&self, settings: &Settings) -> bool {
        let by_connector_options = self.end.as_ref().map(|end| *end == End::Never);
        let by_setting = settings.get(&settings::STAY_OPEN);
        let by_default = self.boundedness == Boundedness::Unbounded;
        self.stays_open
            .or(by_connector_options)
            .or(by_setting)
            .unwrap_or(by_default)
    }
}

fn partition_column(declaration: &Declaration<'_>, fields: &[Field]) -> Result<Option<usize>> {
    let expected = "the name of a stored whole number";
    declaration
        .options
        .parsed("weir.partition-column", expected, |name| {
            stored_column(declaration, fields, name, DataType::is_integer)
        })
}

fn arrival_column(declaration: &Declaration<'_>, fields: &[Field]) -> Result<Option<usize>> {
    let expected = "the name of a stored timestamp or number of milliseconds";
    let is_time = |data_type: DataType| data_type.is_integer() || data_type.is_timestamp();
    declaration
        .options
        .parsed("weir.arrival-column", expected, |name| {
            stored_column(declaration, fields, name, is_time)
        })
}

/// The position of the column called `name`, if its type `fits`. A `datagen` table has no stored
/// rows, so none of its columns qualifies.
fn stored_column(
    declaration: &Declaration<'_>,
    fields: &[Field],
    name: &str,
    fits: impl Fn(DataType) -> bool,
) -> Option<usize> {
    if declaration.connector == Connector::DataGen {
        return None;
    }
    fields
        .iter()
        .position(|field| field.name == name && fits(field.data_type))
}

fn watermark_emission(declaration: &Declaration<'_>) -> Result<WatermarkEmission> {
    let strategies = [
        ("on-periodic", WatermarkEmission::Periodic),
        ("on-event", WatermarkEmission::OnEvent),
    ];
    let stated = declaration
        .options
        .choice("scan.watermark.emit.strategy", &strategies, "")?;
    Ok(match stated {
        Some(strategy) if declaration.uses_watermark_options() => strategy,
        _ if declaration.connector.generates_watermarks() => WatermarkEmission::Periodic,
        _ => WatermarkEmission::PeriodicOrOnAdvance,
    })
}

fn has_lookup_cache(declaration: &Declaration<'_>) -> Result<bool> {
    let options = declaration.options;
    let cache_types = [
        ("NONE", false),
        ("PARTIAL", true),
        ("FULL", true),
        ("AUTO", true),
    ];
    // Before there was `lookup.cache`, giving both of these options turned the cache on.
    let has_legacy_cache = options.has("lookup.cache.max-rows") && options.has("lookup.cache.ttl");
    Ok(options
        .choice("lookup.cache", &cache_types, "")?
        .unwrap_or(has_legacy_cache))
}

/// Each loaded table has its own options, so two are equal only if they are the same object.
impl PartialEq for ConnectorOptions {
    fn eq(&self, other: &ConnectorOptions) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Debug for ConnectorOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ConnectorOptions")
            .finish_non_exhaustive()
    }
}
