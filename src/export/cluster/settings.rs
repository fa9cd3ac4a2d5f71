//! Which settings go to the real engine. Those that do become the script's `SET` statements.
//!
//! Weir runs the whole script with one value for each setting. So the export keeps one `SET` for
//! each, with that value in a form that the real engine takes, and names every other `SET` and
//! every change among its omissions.

use std::collections::BTreeMap;

use super::builder::FolderBuilder;
use super::omission::OmissionReason;
use super::rewrite::quoted;
use crate::base::error::Span;
use crate::base::settings::{
    self, Engine, KeyVerdict, REGISTRY, SettingInfo, SettingPrecedence, SettingSource, Settings,
    Substitute,
};
use crate::plan::optimizer;
use crate::scenario::Scenario;
use crate::sql::ast::{Statement, StatementKind};

/// The settings whose default in Weir is not the real engine's. The time zone is among them, since
/// the real default is the machine's.
static OWN_DEFAULTS: [&SettingInfo; 6] = [
    settings::SPARK_TIME_ZONE.info(),
    settings::DEFAULT_PARALLELISM.info(),
    settings::FLINK_TIME_ZONE.info(),
    settings::PARALLELISM.info(),
    settings::WATERMARK_INTERVAL.info(),
    settings::AGGREGATION_PHASES.info(),
];

/// One value that is given to a key.
struct Assignment<'a> {
    /// The key as it is written, which may be an older name.
    key: &'a str,
    value: &'a str,
    /// The `SET` statement, or `None` for one of the scenario's own settings.
    statement: Option<Span>,
}

/// Leaves one `SET` in the script for each key that the real engine should get.
pub fn translate(
    folder: &mut FolderBuilder,
    scenario: &Scenario,
    statements: &[Statement],
    in_force: &Settings,
) {
    let engine = in_force.engine();
    let mut header = String::new();
    for (key, assignments) in assignments_by_key(scenario, statements, in_force) {
        let winner = winner(key, &assignments);
        let Some(value) = exported_value(folder, key, winner, in_force) else {
            for statement in assignments
                .iter()
                .filter_map(|assignment| assignment.statement)
            {
                folder.script.comment_out(statement);
            }
            continue;
        };
        let place = keep_one_statement(folder, &assignments, winner);
        let statement = set_statement(engine, key, &value);
        match place {
            Some(span) => folder.script.replace(span, statement),
            None => header += &format!("{statement};\n"),
        }
    }
    folder.script.prepend(header);
    for setting in OWN_DEFAULTS
        .iter()
        .filter(|setting| setting.engine == engine)
    {
        folder.manifest["defaults"][setting.key] = setting.default.into();
    }
}

/// Comments out all but one of a key's `SET` statements, and returns the one that is left.
fn keep_one_statement(
    folder: &mut FolderBuilder,
    assignments: &[Assignment],
    winner: Option<&Assignment>,
) -> Option<Span> {
    // A value from the scenario takes the place of the script's last `SET`.
    let last = assignments
        .iter()
        .rev()
        .find_map(|assignment| assignment.statement);
    let kept = winner.and_then(|winner| winner.statement).or(last);
    for Assignment {
        key,
        value,
        statement,
    } in assignments
    {
        let Some(span) = *statement else {
            continue;
        };
        let is_kept = Some(span) == kept;
        let is_overridden = winner.is_some_and(|winner| winner.value != *value);
        if !is_kept || is_overridden {
            let line = folder.script.line_of(span);
            folder.omit(
                OmissionReason::ReplacedSetting,
                format!("{key} = {value} on line {line}"),
            );
        }
        if !is_kept {
            folder.script.comment_out(span);
        }
    }
    kept
}

/// Groups the assignments under each setting's current key, in order of first appearance.
fn assignments_by_key<'a>(
    scenario: &'a Scenario,
    statements: &'a [Statement],
    in_force: &Settings,
) -> Vec<(&'a str, Vec<Assignment<'a>>)> {
    let written = statements
        .iter()
        .filter_map(|statement| match &statement.kind {
            StatementKind::Set(set) => Some(Assignment {
                key: &set.key.text,
                value: set.value.text.trim(),
                statement: Some(statement.span),
            }),
            _ => None,
        });
    let stated = scenario.settings.iter().map(|(key, value)| Assignment {
        key,
        value: value.trim(),
        statement: None,
    });

    let mut groups: Vec<(&str, Vec<Assignment>)> = Vec::new();
    let mut positions: BTreeMap<&str, usize> = BTreeMap::new();
    for assignment in written.chain(stated) {
        let key = SettingInfo::named(in_force.engine(), assignment.key)
            .map_or(assignment.key, |setting| setting.key);
        let position = *positions.entry(key).or_insert_with(|| {
            groups.push((key, Vec::new()));
            groups.len() - 1
        });
        groups[position].1.push(assignment);
    }
    // A default can be invalid beside another setting's value, as the first backoff is beside a
    // lower maximum.
    for setting in REGISTRY.iter() {
        if !positions.contains_key(setting.key) && in_force.substitute(setting).is_some() {
            groups.push((setting.key, Vec::new()));
        }
    }
    groups
}

/// Finds the assignment that Weir ran with, or `None` if it ran with the default.
fn winner<'a>(key: &str, assignments: &'a [Assignment<'a>]) -> Option<&'a Assignment<'a>> {
    let Some(setting) = SettingInfo::find(key) else {
        return assignments.last();
    };
    assignments.iter().max_by_key(|assignment| {
        let source = if assignment.statement.is_some() {
            SettingSource::Script
        } else {
            SettingSource::Scenario
        };
        SettingPrecedence::new(source, assignment.key, setting)
    })
}

/// Returns the value that the real engine gets, or `None` if the key is left out. Whatever is left
/// out or changed is noted as an omission.
fn exported_value(
    folder: &mut FolderBuilder,
    key: &str,
    winner: Option<&Assignment>,
    in_force: &Settings,
) -> Option<String> {
    let setting = SettingInfo::find(key);
    let text = setting
        .and_then(|setting| in_force.text(setting))
        .or(winner.map(|winner| winner.value))?;
    if let Some(reason) = why_left_out(key, text, in_force) {
        folder.omit(reason, key.to_owned());
        return None;
    }
    match setting.and_then(|setting| in_force.substitute(setting)) {
        Some(Substitute::Value(valid)) => {
            folder.omit(
                OmissionReason::RejectedValue,
                format!("{key} = {text} (now {valid})"),
            );
            Some(valid)
        }
        Some(Substitute::Unset) => {
            folder.omit(
                OmissionReason::RejectedValue,
                format!("{key} = {text} (now unset)"),
            );
            None
        }
        None if key == settings::EXCLUDED_RULES.key => Some(with_packages(text)),
        None => Some(text.to_owned()),
    }
}

/// Only settings of the query are exported. The others can name a host, a folder or a command for
/// the JVM to run.
fn why_left_out(key: &str, value: &str, in_force: &Settings) -> Option<OmissionReason> {
    let Some(ignored) = in_force.ignored(key) else {
        if key.starts_with("weir.") {
            return Some(OmissionReason::SimulatorSetting);
        }
        if key.starts_with("high-availability") {
            return Some(OmissionReason::ClusterSetting);
        }
        return None;
    };
    let could_name_a_place = value.contains(['/', '\\', ':', '.']) && value.parse::<f64>().is_err();
    match ignored.verdict {
        KeyVerdict::Cluster => Some(OmissionReason::ClusterSetting),
        KeyVerdict::Tuning if could_name_a_place => Some(OmissionReason::ClusterSetting),
        KeyVerdict::Tuning if !ignored.is_valid => Some(OmissionReason::InvalidSetting),
        KeyVerdict::Tuning | KeyVerdict::Fixed => None,
    }
}

/// Qualifies each name in a list of optimizer rules. Weir knows a rule by its bare name, but Spark
/// leaves a rule on unless its package is given too.
fn with_packages(rules: &str) -> String {
    let qualified = |rule: &str| match rule.trim().rsplit('.').next().unwrap_or_default() {
        name @ "MergeSubplans" => format!("org.apache.spark.sql.execution.planmerging.{name}"),
        name if optimizer::can_be_turned_off(name) => {
            format!("org.apache.spark.sql.catalyst.optimizer.{name}")
        }
        _ => rule.trim().to_owned(),
    };
    rules
        .split(',')
        .map(qualified)
        .collect::<Vec<_>>()
        .join(",")
}

fn set_statement(engine: Engine, key: &str, value: &str) -> String {
    let side = |text: &str| {
        let is_bare = |byte: u8| byte.is_ascii_alphanumeric() || b"._".contains(&byte);
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        match engine {
            Engine::Spark if !unsigned.is_empty() && unsigned.bytes().all(is_bare) => {
                text.to_owned()
            }
            Engine::Spark => quoted(text, "`"),
            _ => quoted(text, "'"),
        }
    };
    format!("SET {} = {}", side(key), side(value))
}
