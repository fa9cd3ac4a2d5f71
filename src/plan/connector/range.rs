//! Where a source starts to read, and whether it stops.
//!
//! The rows that a script inserts are in the table before the job starts. A source that starts at
//! the latest offset therefore skips them, and one that is bounded by the latest offset ends after
//! them.

use super::declaration::Declaration;
use super::kinds::Connector;
use crate::base::error::{Class, Result};
use crate::plan::table::TableOptions;

/// An offset for each partition that is named, by the partition's number.
pub type Offsets = Vec<(usize, u64)>;

#[derive(Clone, Debug, PartialEq)]
pub enum StartupMode {
    Earliest,
    /// After the rows that are there when the job starts. `remedy` is the option that would read
    /// those too.
    Latest {
        remedy: &'static str,
    },
    /// A partition that is not named is read from its beginning.
    At(Offsets),
}

#[derive(Clone, Debug, PartialEq)]
pub enum End {
    /// It waits for more rows after its last.
    Never,
    AfterLastRow,
    /// A partition that is not named is not read at all.
    Before(Offsets),
}

/// A word that an option for the start or the end can have.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Earliest,
    Latest,
    GroupOffsets,
    SpecificOffsets,
    Unbounded,
    /// Reads a database's present rows, and not its log.
    Snapshot,
}

pub(super) fn start(declaration: &Declaration<'_>) -> Result<StartupMode> {
    let options = declaration.options;
    let (mode, remedy) = match declaration.connector {
        Connector::Kafka => (
            kafka_startup(options)?,
            "'scan.startup.mode' = 'earliest-offset'",
        ),
        Connector::MySqlCdc | Connector::Cdc => {
            (cdc_startup(options)?, "'scan.startup.mode' = 'initial'")
        }
        Connector::Kinesis => (
            kinesis_position(options)?,
            "'source.init.position' = 'TRIM_HORIZON'",
        ),
        Connector::Pulsar => {
            let modes = [("earliest", Mode::Earliest), ("latest", Mode::Latest)];
            (
                pulsar_cursor(options, "source.start.message-id", &modes)?,
                "'source.start.message-id' = 'earliest'",
            )
        }
        Connector::Paimon => {
            let modes = [
                ("default", Mode::Earliest),
                ("latest-full", Mode::Earliest),
                ("latest", Mode::Latest),
            ];
            let others = "full compacted-full from-timestamp from-creation-timestamp \
                          from-file-creation-time from-snapshot from-snapshot-full incremental";
            (
                options.choice("scan.mode", &modes, others)?,
                "'scan.mode' = 'latest-full'",
            )
        }
        Connector::Iceberg => {
            let whole = [
                "TABLE_SCAN_THEN_INCREMENTAL",
                "INCREMENTAL_FROM_EARLIEST_SNAPSHOT",
            ];
            return from_first_commit(options, "streaming", "starting-strategy", &whole);
        }
        Connector::Hudi => {
            return from_first_commit(
                options,
                "read.streaming.enabled",
                "read.start-commit",
                &["earliest"],
            );
        }
        _ => return Ok(StartupMode::Earliest),
    };
    Ok(match mode {
        Some(Mode::Latest) => StartupMode::Latest { remedy },
        Some(Mode::SpecificOffsets) => StartupMode::At(offsets(options, "scan.startup")?),
        _ => StartupMode::Earliest,
    })
}

/// `None` if no option says.
pub(super) fn stated_end(declaration: &Declaration<'_>) -> Result<Option<End>> {
    let options = declaration.options;
    let if_streaming = |key: &str| {
        options
            .flag(key)
            .map(|flag| flag.filter(|on| *on).map(|_| Mode::Unbounded))
    };
    let mode = match declaration.connector {
        Connector::Kafka | Connector::UpsertKafka => {
            let modes = [
                ("unbounded", Mode::Unbounded),
                ("latest-offset", Mode::Latest),
                ("specific-offsets", Mode::SpecificOffsets),
            ];
            options.choice("scan.bounded.mode", &modes, "group-offsets timestamp")?
        }
        Connector::Pulsar => pulsar_cursor(
            options,
            "source.stop.at-message-id",
            &[("never", Mode::Unbounded), ("latest", Mode::Latest)],
        )?,
        Connector::MySqlCdc | Connector::Cdc => {
            cdc_startup(options)?.filter(|mode| *mode == Mode::Snapshot)
        }
        Connector::Iceberg => if_streaming("streaming")?,
        Connector::Hudi => if_streaming("read.streaming.enabled")?,
        _ => None,
    };
    Ok(match mode {
        Some(Mode::Unbounded) => Some(End::Never),
        Some(Mode::SpecificOffsets) => Some(End::Before(offsets(options, "scan.bounded")?)),
        Some(_) => Some(End::AfterLastRow),
        None => options
            .millis("source.monitor-interval")?
            .map(|_| End::Never),
    })
}

fn kafka_startup(options: &TableOptions<'_>) -> Result<Option<Mode>> {
    let modes = [
        ("earliest-offset", Mode::Earliest),
        ("latest-offset", Mode::Latest),
        ("group-offsets", Mode::GroupOffsets),
        ("specific-offsets", Mode::SpecificOffsets),
    ];
    match options.choice("scan.startup.mode", &modes, "timestamp")? {
        // The consumer group has read nothing yet, so the strategy for a missing offset decides.
        None | Some(Mode::GroupOffsets) => {
            let resets = [
                ("earliest", Mode::Earliest),
                ("latest", Mode::Latest),
                ("none", Mode::Earliest),
            ];
            options.choice("properties.auto.offset.reset", &resets, "")
        }
        stated => Ok(stated),
    }
}

fn cdc_startup(options: &TableOptions<'_>) -> Result<Option<Mode>> {
    let modes = [
        ("initial", Mode::Earliest),
        ("earliest-offset", Mode::Earliest),
        ("latest-offset", Mode::Latest),
        ("snapshot", Mode::Snapshot),
    ];
    options.choice(
        "scan.startup.mode",
        &modes,
        "specific-offset committed-offset timestamp",
    )
}

/// Unlike the others, Kinesis starts at the latest record by default.
fn kinesis_position(options: &TableOptions<'_>) -> Result<Option<Mode>> {
    let modes = [("TRIM_HORIZON", Mode::Earliest), ("LATEST", Mode::Latest)];
    let stated = options.choice("source.init.position", &modes, "AT_TIMESTAMP")?;
    let in_older_words = options.choice("scan.stream.initpos", &modes, "AT_TIMESTAMP")?;
    Ok(stated.or(in_older_words).or(Some(Mode::Latest)))
}

/// Pulsar also takes a message's id, such as `12:2:-1`, which no row here has.
fn pulsar_cursor(
    options: &TableOptions<'_>,
    key: &str,
    modes: &[(&str, Mode)],
) -> Result<Option<Mode>> {
    if options
        .get(key)
        .is_some_and(|value| value.text.contains(':'))
    {
        return Err(options.unsupported_value(key));
    }
    options.choice(key, modes, "")
}

/// Iceberg and Hudi stream from their latest commit by default, and Weir does not know which rows
/// that would hold.
fn from_first_commit(
    options: &TableOptions<'_>,
    streaming: &str,
    start: &str,
    whole: &[&str],
) -> Result<StartupMode> {
    match options.get(start) {
        Some(given)
            if whole
                .iter()
                .any(|word| word.eq_ignore_ascii_case(&given.text)) =>
        {
            Ok(StartupMode::Earliest)
        }
        Some(_) => Err(options.unsupported_value(start)),
        None if options.flag(streaming)? == Some(true) => {
            let mut error = options.unsupported_value(streaming);
            error.message += &format!(" It does together with '{start}' = '{}'.", whole[0]);
            Err(error)
        }
        None => Ok(StartupMode::Earliest),
    }
}

/// Reads `scan.startup.specific-offsets` or `scan.bounded.specific-offsets`.
fn offsets(options: &TableOptions<'_>, family: &str) -> Result<Offsets> {
    let entry = |text: &str| {
        let (partition, offset) = text.split_once(',')?;
        let partition = partition.trim().strip_prefix("partition:")?.parse().ok()?;
        let offset = offset.trim().strip_prefix("offset:")?.parse().ok()?;
        Some((partition, offset))
    };
    let key = format!("{family}.specific-offsets");
    let expected = "offsets such as 'partition:0,offset:42;partition:1,offset:300'";
    let stated = options.parsed(&key, expected, |text| {
        text.split_terminator(';').map(entry).collect()
    })?;
    stated.ok_or_else(|| {
        let mode = options.get(&format!("{family}.mode")).map(|mode| mode.span);
        Class::WeirInvalidQuery
            .error(format!(
                "This mode needs the option `{key}`, with {expected}."
            ))
            .at(mode)
    })
}
