//! A table as a sink: which changes it takes, and when a reader gets to see them.

use super::declaration::Declaration;
use super::formats::MessageFormat;
use super::kinds::{ChangelogMode, Connector, Delivery};
use crate::base::error::{Class, Result};
use crate::base::settings;
use crate::base::units::Bytes;
use crate::data::{Dialect, Field, Length};
use crate::plan::table::TableOptions;
use crate::sim::Duration;
use crate::sql::ast::{CreateTable, Name};

/// The target of `INSERT INTO`.
#[derive(Clone)]
pub struct SinkTable {
    pub name: Name,
    /// As the script names it.
    pub connector: String,
    pub accepts: Accepts,
    pub guarantee: Guarantee,
    pub primary_key: Vec<usize>,
    /// The columns that take no NULL, by position and name.
    pub required: Vec<(usize, String)>,
    /// For each column, the length that it declares for its text.
    pub lengths: Vec<Length>,
    /// False for a `blackhole`.
    pub keeps_rows: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accepts {
    Inserts,
    /// A new row for a key, or the key's deletion.
    Upserts,
    Everything,
}

/// What a sink promises about the rows that are replayed after a crash, and why.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Guarantee {
    /// The connector has no transactions.
    AtLeastOnce,
    /// The connector has transactions, and this option does not ask for them.
    TransactionsOff {
        option: &'static str,
    },
    TransactionsOn {
        option: &'static str,
    },
    /// The connector always commits at a checkpoint, as a lake table does.
    ExactlyOnce,
    /// A file is committed at the first checkpoint after it is closed. `None` if each checkpoint
    /// closes it.
    Files(Option<RollingPolicy>),
}

/// When a file sink closes the file that it is writing, and starts another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RollingPolicy {
    pub file_size: Bytes,
    /// Since the file's first row.
    pub rollover_interval: Duration,
    /// Since its last row.
    pub inactivity_interval: Duration,
    /// How often the two intervals are looked at.
    pub check_interval: Duration,
}

impl Guarantee {
    pub fn is_transactional(self) -> bool {
        !matches!(
            self,
            Guarantee::AtLeastOnce | Guarantee::TransactionsOff { .. }
        )
    }
}

impl SinkTable {
    /// Gives the columns that a row has to fill too.
    pub(crate) fn declared(
        dialect: Dialect,
        create: &CreateTable,
        warnings: &mut Vec<String>,
    ) -> Result<(SinkTable, Vec<Field>)> {
        let options = TableOptions { dialect, create };
        let declaration = Declaration::of_sink(&options, warnings)?;
        // A sink decodes nothing, so of its format's options only a value that Flink would refuse
        // matters.
        if let Err(error) = declaration.reader()
            && error.class != Class::WeirUnsupported
        {
            return Err(error);
        }
        let mut fields = options.declared_fields();
        fields.retain(|field| !create.read_only.contains(&field.name));
        let primary_key = declaration.primary_key(&fields)?;
        let is_required =
            |at: &usize| primary_key.contains(at) || create.not_null.contains(&fields[*at].name);
        let required = (0..fields.len())
            .filter(is_required)
            .map(|at| (at, fields[at].name.clone()))
            .collect();
        let table = SinkTable {
            name: create.name.clone(),
            connector: declaration.name.text.clone(),
            accepts: accepts(&declaration)?,
            guarantee: guarantee(&declaration)?,
            primary_key,
            required,
            lengths: fields.iter().map(|field| field.length).collect(),
            keeps_rows: declaration.connector != Connector::BlackHole,
        };
        Ok((table, fields))
    }
}

fn accepts(declaration: &Declaration<'_>) -> Result<Accepts> {
    let upserts = declaration.upserts_by_key()?;
    let has_key = !declaration.options.create.primary_key.is_empty();
    Ok(match declaration.connector.traits().changelog {
        ChangelogMode::All => Accepts::Everything,
        ChangelogMode::OfFormat if declaration.format.is_some_and(MessageFormat::is_changelog) => {
            Accepts::Everything
        }
        ChangelogMode::OfFormat => Accepts::Inserts,
        _ if upserts => Accepts::Upserts,
        // Iceberg without upserts deletes by the key, but an insert replaces nothing.
        _ if has_key => Accepts::Everything,
        _ => Accepts::Inserts,
    })
}

fn guarantee(declaration: &Declaration<'_>) -> Result<Guarantee> {
    let options = declaration.options;
    // With `none`, a crash may also lose rows that were still in a buffer. That it loses none is
    // one of its outcomes.
    let guarantees = [
        ("none", false),
        ("at-least-once", false),
        ("exactly-once", true),
    ];
    Ok(match declaration.connector.traits().sink {
        Some(Delivery::ChosenBy(usual)) => {
            // Kafka's option once had another name, which still counts.
            let option = if options.get("sink.semantic").is_some() {
                "sink.semantic"
            } else {
                usual
            };
            match options.choice(option, &guarantees, "")? {
                Some(true) => Guarantee::TransactionsOn { option },
                _ => Guarantee::TransactionsOff { option },
            }
        }
        Some(Delivery::ExactlyOnce) if options.flag("sink.enable-2pc")? == Some(false) => {
            return Err(options.unsupported_value("sink.enable-2pc"));
        }
        Some(Delivery::ExactlyOnce) => Guarantee::ExactlyOnce,
        Some(Delivery::RolledFiles) => Guarantee::Files(rolling_policy(declaration)?),
        Some(Delivery::AtLeastOnce) | None => {
            // MongoDB and Elasticsearch have this option, but no transactions.
            options.choice("sink.delivery-guarantee", &guarantees[..2], "exactly-once")?;
            Guarantee::AtLeastOnce
        }
    })
}

/// `None` if each checkpoint closes the file.
fn rolling_policy(declaration: &Declaration<'_>) -> Result<Option<RollingPolicy>> {
    const FILE_SIZE: &str = "sink.rolling-policy.file-size";
    const USUAL_FILE_SIZE: Bytes = Bytes(128 << 20);
    let options = declaration.options;
    let interval = |name: &str, usual_minutes: u64| -> Result<Duration> {
        let key = format!("sink.rolling-policy.{name}");
        options.parsed(&key, "a duration above 0", |text| {
            (settings::millis(text) != Some(0)).then_some(())
        })?;
        Ok(Duration::millis(
            options.millis(&key)?.unwrap_or(usual_minutes * 60_000),
        ))
    };
    let policy = RollingPolicy {
        file_size: options
            .parsed(FILE_SIZE, "a size such as 128MB", memory_size)?
            .unwrap_or(USUAL_FILE_SIZE),
        rollover_interval: interval("rollover-interval", 30)?,
        inactivity_interval: interval("inactivity-interval", 30)?,
        check_interval: interval("check-interval", 1)?,
    };
    let is_compacted = options.flag("auto-compaction")? == Some(true);
    if is_compacted || declaration.format.is_none_or(MessageFormat::is_bulk) {
        return Ok(None);
    }
    // Weir can measure a file only if it is plain JSON.
    if policy.file_size < USUAL_FILE_SIZE && declaration.format != Some(MessageFormat::Json) {
        return Err(options.unsupported_value(FILE_SIZE));
    }
    Ok(Some(policy))
}

/// A size above 0, as Flink writes it.
fn memory_size(text: &str) -> Option<Bytes> {
    const UNITS: [&str; 5] = [
        " b bytes",
        "k kb kibibytes",
        "m mb mebibytes",
        "g gb gibibytes",
        "t tb tebibytes",
    ];
    let (number, unit) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    let power = UNITS.iter().position(|names| {
        names
            .split(' ')
            .any(|name| name.eq_ignore_ascii_case(unit.trim()))
    })?;
    let bytes = number.parse::<u64>().ok()?.checked_mul(1 << (10 * power))?;
    (bytes > 0).then_some(Bytes(bytes))
}
