//! Where a source starts to read, and whether it stops.
//!
//! The rows that a script inserts are in the table before the job starts. A source that starts at
//! the latest offset therefore skips them, and one that is bounded by the latest offset ends after
//! them. Every connector has its own options for this, such as Kafka's `scan.startup.mode` and
//! `scan.bounded.mode`. This file translates them all into a [`StartupMode`] and an [`End`].

use super::declaration::Declaration;
use super::kinds::Connector;
use crate::base::error::{Class, Result};
use crate::plan::table::CreateTableOptions;

/// Pairs of a partition's number and an offset in that partition.
pub type Offsets = Vec<(usize, u64)>;

/// Where a source starts to read.
#[derive(Clone, Debug, PartialEq)]
pub enum StartupMode {
    Earliest,
    /// After the rows that are there when the job starts. `remedy` is the option that would read
    /// those too, for a warning to show.
    Latest {
        remedy: &'static str,
    },
    /// At these offsets. A partition that is not named is read from its beginning.
    At(Offsets),
}

/// Where a source stops.
#[derive(Clone, Debug, PartialEq)]
pub enum End {
    /// The source waits for more rows after its last one.
    Never,
    AfterLastRow,
    /// Before these offsets. A partition that is not named is not read at all.
    Before(Offsets),
}

/// What the value of an option for the start or the end means.
#[derive(Clone, Copy, PartialEq)]
enum ScanPosition {
    Earliest,
    Latest,
    /// Where Kafka's consumer group left off.
    GroupOffsets,
    /// Another option lists the offsets.
    SpecificOffsets,
    Unbounded,
    /// The source reads a database's present rows, and not its log.
    Snapshot,
}

pub(super) fn startup_mode(declaration: &Declaration<'_>) -> Result<StartupMode> {
    let options = declaration.options;
    let start_at = |position: Option<ScanPosition>, remedy: &'static str| match position {
        Some(ScanPosition::Latest) => Ok(StartupMode::Latest { remedy }),
        Some(ScanPosition::SpecificOffsets) => {
            specific_offsets(options, "scan.startup").map(StartupMode::At)
        }
        _ => Ok(StartupMode::Earliest),
    };
    match declaration.connector {
        Connector::Kafka => start_at(
            kafka_start(options)?,
            "'scan.startup.mode' = 'earliest-offset'",
        ),
        Connector::MySqlCdc | Connector::Cdc => {
            start_at(cdc_start(options)?, "'scan.startup.mode' = 'initial'")
        }
        Connector::Kinesis => start_at(
            kinesis_start(options)?,
            "'source.init.position' = 'TRIM_HORIZON'",
        ),
        Connector::Pulsar => start_at(
            pulsar_start(options)?,
            "'source.start.message-id' = 'earliest'",
        ),
        Connector::Paimon => start_at(paimon_start(options)?, "'scan.mode' = 'latest-full'"),
        Connector::Iceberg => {
            let from_first = [
                "TABLE_SCAN_THEN_INCREMENTAL",
                "INCREMENTAL_FROM_EARLIEST_SNAPSHOT",
            ];
            from_first_commit(options, "streaming", "starting-strategy", &from_first)
        }
        Connector::Hudi => from_first_commit(
            options,
            "read.streaming.enabled",
            "read.start-commit",
            &["earliest"],
        ),
        _ => Ok(StartupMode::Earliest),
    }
}

/// Where the table's options say that the source stops, or `None` if they do not say.
pub(super) fn stated_end(declaration: &Declaration<'_>) -> Result<Option<End>> {
    let options = declaration.options;
    let position = match declaration.connector {
        Connector::Kafka | Connector::UpsertKafka => kafka_end(options)?,
        Connector::Pulsar => pulsar_end(options)?,
        Connector::MySqlCdc | Connector::Cdc => {
            cdc_start(options)?.filter(|start| *start == ScanPosition::Snapshot)
        }
        Connector::Iceberg if options.is_enabled("streaming")? => Some(ScanPosition::Unbounded),
        Connector::Hudi if options.is_enabled("read.streaming.enabled")? => {
            Some(ScanPosition::Unbounded)
        }
        _ => None,
    };
    Ok(match position {
        Some(ScanPosition::Unbounded) => Some(End::Never),
        Some(ScanPosition::SpecificOffsets) => {
            Some(End::Before(specific_offsets(options, "scan.bounded")?))
        }
        Some(_) => Some(End::AfterLastRow),
        // A file source that watches its folder never ends.
        None if options.duration_ms("source.monitor-interval")?.is_some() => Some(End::Never),
        None => None,
    })
}

fn kafka_start(options: &CreateTableOptions<'_>) -> Result<Option<ScanPosition>> {
    let modes = [
        ("earliest-offset", ScanPosition::Earliest),
        ("latest-offset", ScanPosition::Latest),
        ("group-offsets", ScanPosition::GroupOffsets),
        ("specific-offsets", ScanPosition::SpecificOffsets),
    ];
    match options.choice("scan.startup.mode", &modes, "timestamp")? {
        // The consumer group has read nothing yet, so the strategy for a missing offset decides.
        None | Some(ScanPosition::GroupOffsets) => {
            let strategies = [
                ("earliest", ScanPosition::Earliest),
                ("latest", ScanPosition::Latest),
                ("none", ScanPosition::Earliest),
            ];
            options.choice("properties.auto.offset.reset", &strategies, "")
        }
        stated => Ok(stated),
    }
}

fn kafka_end(options: &CreateTableOptions<'_>) -> Result<Option<ScanPosition>> {
    let modes = [
        ("unbounded", ScanPosition::Unbounded),
        ("latest-offset", ScanPosition::Latest),
        ("specific-offsets", ScanPosition::SpecificOffsets),
    ];
    options.choice("scan.bounded.mode", &modes, "group-offsets timestamp")
}

fn cdc_start(options: &CreateTableOptions<'_>) -> Result<Option<ScanPosition>> {
    let modes = [
        ("initial", ScanPosition::Earliest),
        ("earliest-offset", ScanPosition::Earliest),
        ("latest-offset", ScanPosition::Latest),
        ("snapshot", ScanPosition::Snapshot),
    ];
    let unsupported = "specific-offset committed-offset timestamp";
    options.choice("scan.startup.mode", &modes, unsupported)
}

/// Unlike the other connectors, Kinesis starts at the latest record by default.
fn kinesis_start(options: &CreateTableOptions<'_>) -> Result<Option<ScanPosition>> {
    let positions = [
        ("TRIM_HORIZON", ScanPosition::Earliest),
        ("LATEST", ScanPosition::Latest),
    ];
    let stated = options.choice("source.init.position", &positions, "AT_TIMESTAMP")?;
    let legacy = options.choice("scan.stream.initpos", &positions, "AT_TIMESTAMP")?;
    Ok(stated.or(legacy).or(Some(ScanPosition::Latest)))
}

fn paimon_start(options: &CreateTableOptions<'_>) -> Result<Option<ScanPosition>> {
    let modes = [
        ("default", ScanPosition::Earliest),
        ("latest-full", ScanPosition::Earliest),
        ("latest", ScanPosition::Latest),
    ];
    let unsupported = "full compacted-full from-timestamp from-creation-timestamp \
                       from-file-creation-time from-snapshot from-snapshot-full incremental";
    options.choice("scan.mode", &modes, unsupported)
}

fn pulsar_start(options: &CreateTableOptions<'_>) -> Result<Option<ScanPosition>> {
    let cursors = [
        ("earliest", ScanPosition::Earliest),
        ("latest", ScanPosition::Latest),
    ];
    pulsar_cursor(options, "source.start.message-id", &cursors)
}

fn pulsar_end(options: &CreateTableOptions<'_>) -> Result<Option<ScanPosition>> {
    let cursors = [
        ("never", ScanPosition::Unbounded),
        ("latest", ScanPosition::Latest),
    ];
    pulsar_cursor(options, "source.stop.at-message-id", &cursors)
}

/// Pulsar also takes a message's id, such as `12:2:-1`. That is refused, since no row here has one.
fn pulsar_cursor(
    options: &CreateTableOptions<'_>,
    key: &str,
    cursors: &[(&str, ScanPosition)],
) -> Result<Option<ScanPosition>> {
    if options
        .get(key)
        .is_some_and(|value| value.text.contains(':'))
    {
        return Err(options.unsupported_value(key));
    }
    options.choice(key, cursors, "")
}

/// Iceberg and Hudi stream from their latest commit by default, and Weir does not know which rows
/// that would hold. So if the flag `streaming_key` is on, the option `start_key` has to have one of
/// the values in `from_first`, which read the whole table.
fn from_first_commit(
    options: &CreateTableOptions<'_>,
    streaming_key: &str,
    start_key: &str,
    from_first: &[&str],
) -> Result<StartupMode> {
    if let Some(start) = options.get(start_key) {
        if !from_first
            .iter()
            .any(|value| value.eq_ignore_ascii_case(&start.text))
        {
            return Err(options.unsupported_value(start_key));
        }
    } else if options.is_enabled(streaming_key)? {
        let mut error = options.unsupported_value(streaming_key);
        error.message += &format!(
            " It does together with '{start_key}' = '{}'.",
            from_first[0]
        );
        return Err(error);
    }
    Ok(StartupMode::Earliest)
}

/// Reads the offsets that go with a mode. `prefix` is `scan.startup` or `scan.bounded`.
fn specific_offsets(options: &CreateTableOptions<'_>, prefix: &str) -> Result<Offsets> {
    let key = format!("{prefix}.specific-offsets");
    let expected = "offsets such as 'partition:0,offset:42;partition:1,offset:300'";
    let parse = |text: &str| text.split_terminator(';').map(parse_offset).collect();
    options.parsed(&key, expected, parse)?.ok_or_else(|| {
        let mode = options.get(&format!("{prefix}.mode"));
        let message = format!("This mode needs the option `{key}`, with {expected}.");
        Class::WeirInvalidQuery
            .error(message)
            .at(mode.map(|mode| mode.span))
    })
}

/// Parses `partition:0,offset:42`.
fn parse_offset(text: &str) -> Option<(usize, u64)> {
    let (partition, offset) = text.split_once(',')?;
    let partition = partition.trim().strip_prefix("partition:")?.parse().ok()?;
    let offset = offset.trim().strip_prefix("offset:")?.parse().ok()?;
    Some((partition, offset))
}
