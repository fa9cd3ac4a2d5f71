//! A table as a sink: which changes it accepts, and when a reader gets to see them.
//!
//! After a crash a job replays its input from the last checkpoint, and so writes some rows again. A
//! sink that shows rows at once therefore shows duplicates: it is *at least once*. A transactional
//! sink holds rows back until a checkpoint completes, and then commits them. With that two-phase
//! commit the sink is *exactly once*, but its rows appear later.

use super::declaration::Declaration;
use super::formats::MessageFormat;
use super::kinds::{ChangelogMode, Connector, Visibility};
use super::validation::validate_sink;
use crate::base::error::{Class, Result};
use crate::base::settings;
use crate::base::units::Bytes;
use crate::data::{Dialect, Field, Length};
use crate::plan::table::CreateTableOptions;
use crate::sim::Duration;
use crate::sql::ast::{CreateTable, Name};

const MINUTE_MS: u64 = 60_000;

// Flink's defaults for the options under `sink.rolling-policy`.
const DEFAULT_FILE_SIZE: Bytes = Bytes(128 << 20);
const DEFAULT_ROLLOVER_INTERVAL_MS: u64 = 30 * MINUTE_MS;
const DEFAULT_INACTIVITY_INTERVAL_MS: u64 = 30 * MINUTE_MS;
const DEFAULT_CHECK_INTERVAL_MS: u64 = MINUTE_MS;

/// The target of a job's INSERT INTO. Flink's counterpart is a `DynamicTableSink`.
#[derive(Clone)]
pub struct SinkTable {
    pub name: Name,
    /// The value of the `connector` option.
    pub connector: String,
    pub accepts: Accepts,
    pub guarantee: Guarantee,
    /// The positions of the primary key's columns.
    pub primary_key: Vec<usize>,
    /// The position and the name of each column that takes no NULL.
    pub not_null: Vec<(usize, String)>,
    /// For each column, the length that it declares for its text.
    pub lengths: Vec<Length>,
    /// False for a `blackhole`, which discards what it is given.
    pub keeps_rows: bool,
}

/// The changes that a sink can apply. Flink asks for them in `DynamicTableSink.getChangelogMode`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accepts {
    Inserts,
    /// A new row for a key, or the key's deletion.
    Upserts,
    /// Inserts, deletes, and both halves of an update.
    Everything,
}

/// What a sink promises about the rows that are replayed after a crash, and why. Flink's
/// `DeliveryGuarantee` is the promise without the reason.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Guarantee {
    /// The connector has no transactions.
    AtLeastOnce,
    /// The connector has transactions, and this option does not ask for them.
    TransactionsOff { option: &'static str },
    /// This option asks for transactions, which commit when a checkpoint completes.
    TransactionsOn { option: &'static str },
    /// The connector always commits at a checkpoint, as a lake table does.
    ExactlyOnce,
    /// A file is committed at the first checkpoint after it is closed. Without a policy, each
    /// checkpoint closes the file.
    Files(Option<RollingPolicy>),
}

/// When a file sink closes the file that it is writing, and starts another. Flink's counterpart is
/// `FileSystemTableSink.TableRollingPolicy`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RollingPolicy {
    /// The size at which a file is closed.
    pub file_size: Bytes,
    /// How long a file stays open after its first row.
    pub rollover_interval: Duration,
    /// How long a file stays open after its last row.
    pub inactivity_interval: Duration,
    /// How often the sink checks those two intervals.
    pub check_interval: Duration,
}

impl Guarantee {
    /// Whether the sink holds rows back until a checkpoint completes.
    pub fn is_transactional(self) -> bool {
        !matches!(
            self,
            Guarantee::AtLeastOnce | Guarantee::TransactionsOff { .. }
        )
    }
}

impl SinkTable {
    /// Reads a table's declaration as that of a sink. Also returns the columns that the INSERT
    /// writes, which leave out the computed and the virtual ones.
    pub(in crate::plan) fn declared(
        dialect: Dialect,
        create: &CreateTable,
        warnings: &mut Vec<String>,
    ) -> Result<(SinkTable, Vec<Field>)> {
        let options = CreateTableOptions { dialect, create };
        let declaration = validate_sink(&options, warnings)?;
        // A sink decodes nothing, so a format's option matters only if Flink would refuse its
        // value.
        if let Err(error) = declaration.reader()
            && error.class != Class::WeirUnsupported
        {
            return Err(error);
        }

        let mut fields = options.declared_fields();
        fields.retain(|field| !create.read_only.contains(&field.name));
        let primary_key = declaration.primary_key(&fields)?;
        let mut required = Vec::new();
        for position in declaration.not_null_columns(&fields, &primary_key) {
            required.push((position, fields[position].name.clone()));
        }
        let table = SinkTable {
            name: create.name.clone(),
            connector: declaration.connector_name.text.clone(),
            accepts: accepted_changes(&declaration)?,
            guarantee: guarantee(&declaration)?,
            primary_key,
            not_null: required,
            lengths: fields.iter().map(|field| field.length).collect(),
            keeps_rows: declaration.connector != Connector::BlackHole,
        };
        Ok((table, fields))
    }
}

fn accepted_changes(declaration: &Declaration<'_>) -> Result<Accepts> {
    let upserts = declaration.upserts_by_key()?;
    Ok(match declaration.connector.traits().changelog {
        ChangelogMode::All => Accepts::Everything,
        ChangelogMode::OfFormat if declaration.has_changelog_format() => Accepts::Everything,
        ChangelogMode::OfFormat => Accepts::Inserts,
        _ if upserts => Accepts::Upserts,
        // Iceberg without upserts deletes by the key, but an insert replaces nothing.
        _ if declaration.has_primary_key() => Accepts::Everything,
        _ => Accepts::Inserts,
    })
}

fn guarantee(declaration: &Declaration<'_>) -> Result<Guarantee> {
    let options = declaration.options;
    match declaration.connector.traits().sink {
        Some(Visibility::ChosenBy(option)) => chosen_guarantee(options, option),
        Some(Visibility::ExactlyOnce) => {
            // Doris can turn its two-phase commit off.
            if options.flag("sink.enable-2pc")? == Some(false) {
                return Err(options.unsupported_value("sink.enable-2pc"));
            }
            Ok(Guarantee::ExactlyOnce)
        }
        Some(Visibility::RolledFiles) => Ok(Guarantee::Files(rolling_policy(declaration)?)),
        Some(Visibility::AtLeastOnce) | None => {
            // MongoDB and Elasticsearch have this option, but no transactions.
            options.check_one_of(
                "sink.delivery-guarantee",
                &["none", "at-least-once"],
                "exactly-once",
            )?;
            Ok(Guarantee::AtLeastOnce)
        }
    }
}

/// The guarantee of a connector that uses transactions if `option` asks for them.
fn chosen_guarantee(options: &CreateTableOptions<'_>, option: &'static str) -> Result<Guarantee> {
    // Kafka's option once had another name, which still counts.
    let option = if options.has("sink.semantic") {
        "sink.semantic"
    } else {
        option
    };
    let off = Guarantee::TransactionsOff { option };
    let on = Guarantee::TransactionsOn { option };
    // With `none`, a crash may also lose rows that were still in a buffer. Losing none is one of
    // the possible outcomes, and the one that Weir shows.
    let choices = [("none", off), ("at-least-once", off), ("exactly-once", on)];
    Ok(options.choice(option, &choices, "")?.unwrap_or(off))
}

/// Reads a file sink's rolling policy. Returns `None` if each checkpoint closes the file anyway.
fn rolling_policy(declaration: &Declaration<'_>) -> Result<Option<RollingPolicy>> {
    const FILE_SIZE: &str = "sink.rolling-policy.file-size";
    let options = declaration.options;
    let file_size = options.parsed(FILE_SIZE, "a size such as 128MB", parse_memory_size)?;
    let policy = RollingPolicy {
        file_size: file_size.unwrap_or(DEFAULT_FILE_SIZE),
        rollover_interval: rolling_interval(
            options,
            "rollover-interval",
            DEFAULT_ROLLOVER_INTERVAL_MS,
        )?,
        inactivity_interval: rolling_interval(
            options,
            "inactivity-interval",
            DEFAULT_INACTIVITY_INTERVAL_MS,
        )?,
        check_interval: rolling_interval(options, "check-interval", DEFAULT_CHECK_INTERVAL_MS)?,
    };
    let is_compacted = options.is_enabled("auto-compaction")?;
    if is_compacted || declaration.format.is_none_or(MessageFormat::is_bulk) {
        return Ok(None);
    }
    // Weir can measure a file only if it is plain JSON.
    if policy.file_size < DEFAULT_FILE_SIZE && declaration.format != Some(MessageFormat::Json) {
        return Err(options.unsupported_value(FILE_SIZE));
    }
    Ok(Some(policy))
}

fn rolling_interval(
    options: &CreateTableOptions<'_>,
    name: &str,
    default_ms: u64,
) -> Result<Duration> {
    let key = format!("sink.rolling-policy.{name}");
    let refuse_zero = |text: &str| (settings::millis(text) != Some(0)).then_some(());
    options.parsed(&key, "a duration above 0", refuse_zero)?;
    Ok(Duration::millis(
        options.duration_ms(&key)?.unwrap_or(default_ms),
    ))
}

/// Parses a size above 0, such as `128MB`, as Flink's `MemorySize` does.
fn parse_memory_size(text: &str) -> Option<Bytes> {
    let unit = text.trim_start_matches(|character: char| character.is_ascii_digit());
    let number: u64 = text[..text.len() - unit.len()].parse().ok()?;
    let unit_bytes: u64 = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "b" | "bytes" => 1,
        "k" | "kb" | "kibibytes" => 1 << 10,
        "m" | "mb" | "mebibytes" => 1 << 20,
        "g" | "gb" | "gibibytes" => 1 << 30,
        "t" | "tb" | "tebibytes" => 1 << 40,
        _ => return None,
    };
    let bytes = number.checked_mul(unit_bytes)?;
    (bytes > 0).then_some(Bytes(bytes))
}
