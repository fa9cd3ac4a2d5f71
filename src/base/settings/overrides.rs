//! Warns of settings that another setting overrides.
//!
//! Two settings can each be valid and still ask for things that exclude each other. One then wins,
//! and a user who is not told would credit the run to the one that lost. Each rule here names the
//! losers, and the setting that they lose to.
//!
//! A loser is reported only if it asks for something, that is, if it is not at its default. A
//! figure that merely tunes a feature which is plainly off, such as a skew factor without adaptive
//! execution, has not lost to anything.

use super::choices::{
    CheckpointingMode, KeyOwnership, LeftOutStep, MoveSchedule, RestartStrategyType, RuntimeMode,
    SnapshotAlgorithm, StateBackendType,
};
use super::info::{Engine, SettingInfo};
use super::parse::{self, Parsed};
use super::registry::*;
use super::store::Settings;
use super::typed::SettingChoice;

impl Settings {
    /// Lists a warning for each setting that has no effect because of another.
    pub fn overrides(&self) -> Vec<String> {
        let mut check = OverrideCheck {
            settings: self,
            reported: Vec::new(),
            warnings: Vec::new(),
        };
        match self.engine() {
            Engine::Spark => check.plans(),
            Engine::Flink => {
                check.state_and_time();
                check.checkpoint_protocol();
                check.checkpoint_schedule_and_storage();
                check.restarts();
            }
            Engine::Processes => check.processes(),
        }
        check.warnings
    }

    fn differs_from_default(&self, setting: &SettingInfo) -> bool {
        let default = setting
            .default
            .and_then(|default| parse::value(setting, default).ok());
        match self.parsed(setting) {
            Some(Parsed::List) => self.text(setting) != setting.default,
            value => value != default,
        }
    }
}

/// The rules, and the warnings that they have found so far.
struct OverrideCheck<'s> {
    settings: &'s Settings,
    /// A setting that loses to several others is reported only for the first.
    reported: Vec<&'static SettingInfo>,
    warnings: Vec<String>,
}

impl OverrideCheck<'_> {
    fn plans(&mut self) {
        let settings = self.settings;
        if !settings.get(&COST_BASED) {
            self.overrides(&COST_BASED, &[&REORDER_JOINS]);
        }
        let is_coalescing = settings.get(&ADAPTIVE) && settings.get(&COALESCE);
        if is_coalescing && settings.get(&COALESCE_INITIAL_PARTITIONS).is_some() {
            self.overrides(&COALESCE_INITIAL_PARTITIONS, &[&SHUFFLE_PARTITIONS]);
        }
        if !settings.get(&SKEW_JOIN) {
            self.overrides(&SKEW_JOIN, &[&SKEW_FORCED]);
        }
    }

    fn state_and_time(&mut self) {
        let settings = self.settings;
        if settings.get(&RUNTIME_MODE) == RuntimeMode::Batch {
            self.overrides(&RUNTIME_MODE, &[&STATE_TTL, &LATE_FIRE, &ALLOWED_LATENESS]);
            self.overrides(&RUNTIME_MODE, &[&IDLE_TIMEOUT, &WATERMARK_INTERVAL]);
            // The job itself warns of the checkpoint interval.
            self.overrides(&RUNTIME_MODE, &[&CHECKPOINT_MODE, &UNALIGNED, &PROTOCOL]);
        }
        if !settings.get(&LATE_FIRE) {
            self.overrides(&LATE_FIRE, &[&ALLOWED_LATENESS]);
        }
        if let Some(KeyOwnership::Modulo | KeyOwnership::Consistent) = settings.get(&OWNERSHIP) {
            self.overrides(&OWNERSHIP, &[&MAX_PARALLELISM]);
        }
    }

    /// Three settings choose the protocol, and each counts only if the one before leaves it open.
    fn checkpoint_protocol(&mut self) {
        let settings = self.settings;
        let algorithm = settings.get(&PROTOCOL);
        let uses_barriers = algorithm == SnapshotAlgorithm::Barriers;
        let is_exactly_once = settings.get(&CHECKPOINT_MODE) == CheckpointingMode::ExactlyOnce;
        let is_unaligned = settings.get(&UNALIGNED);
        let deciding: &SettingInfo = if !uses_barriers {
            self.overrides(&PROTOCOL, &[&CHECKPOINT_MODE, &UNALIGNED, &ALIGNED_TIMEOUT]);
            &PROTOCOL
        } else if !is_exactly_once {
            self.overrides(&CHECKPOINT_MODE, &[&UNALIGNED, &ALIGNED_TIMEOUT]);
            &CHECKPOINT_MODE
        } else {
            &UNALIGNED
        };
        if !is_unaligned {
            self.overrides(&UNALIGNED, &[&ALIGNED_TIMEOUT]);
        }

        // A protocol cannot be broken by leaving out a step that it lacks. Unaligned checkpoints
        // still align where a barrier may not overtake.
        let may_align = uses_barriers && is_exactly_once;
        let saves_channels =
            algorithm == SnapshotAlgorithm::ChandyLamport || (may_align && is_unaligned);
        match settings.get(&LEAVE_OUT) {
            // A savepoint can be aligned although checkpoints are not.
            LeftOutStep::Alignment if !may_align => {
                self.report(&LEAVE_OUT, "no effect on checkpoints", deciding)
            }
            // The head of a loop saves the rows on its back edge under every protocol.
            LeftOutStep::ChannelState if !saves_channels => {
                self.report(&LEAVE_OUT, "no effect outside a loop", deciding)
            }
            _ => {}
        }
    }

    fn checkpoint_schedule_and_storage(&mut self) {
        let settings = self.settings;
        let interval = settings.get(&CHECKPOINT_INTERVAL);
        if let Some(interval) = interval.and_then(|interval| interval.unless_zero()) {
            if settings.get(&MIN_PAUSE) > interval {
                self.overrides(&MIN_PAUSE, &[&CHECKPOINT_INTERVAL]);
            }
            self.overrides(&CHECKPOINT_INTERVAL, &[&LAKE_COMMIT_INTERVAL]);
        }
        if settings.get(&STATE_BACKEND) == StateBackendType::HashMap {
            self.overrides(&STATE_BACKEND, &[&INCREMENTAL]);
        }
    }

    /// Each restart strategy reads only its own settings.
    fn restarts(&mut self) {
        let chosen = self.settings.get(&RESTART_STRATEGY);
        let chosen = chosen.unwrap_or(RestartStrategyType::ExponentialDelay);
        for setting in REGISTRY.iter() {
            if restart_strategy_of(setting).is_some_and(|owner| owner != chosen) {
                self.overrides(&RESTART_STRATEGY, &[setting]);
            }
        }
    }

    fn processes(&mut self) {
        if self.settings.get(&SCHEDULE) == MoveSchedule::Hand {
            self.overrides(
                &SCHEDULE,
                &[&STARTERS, &START_AFTER, &MESSAGES, &MESSAGE_LATENCY],
            );
        }
    }

    /// States that `winner`, at its present value, leaves the `losers` without effect.
    fn overrides(&mut self, winner: &SettingInfo, losers: &[&'static SettingInfo]) {
        for loser in losers {
            if self.settings.differs_from_default(loser) && !self.reported.contains(loser) {
                self.report(loser, "no effect", winner);
            }
        }
    }

    fn report(&mut self, loser: &'static SettingInfo, effect: &str, winner: &SettingInfo) {
        let asked = self.settings.text(loser).unwrap_or_default();
        let cause = match self.settings.text(winner) {
            Some(text) => format!("`{text}`"),
            None => "not set".into(),
        };
        self.reported.push(loser);
        self.warnings.push(format!(
            "`{}` = `{asked}` has {effect}, because `{}` is {cause}.",
            loser.key, winner.key
        ));
    }
}

/// Finds the strategy that a setting tunes. Flink keys each as `restart-strategy.STRATEGY.NAME`.
fn restart_strategy_of(setting: &SettingInfo) -> Option<RestartStrategyType> {
    let rest = setting.key.strip_prefix("restart-strategy.")?;
    let (strategy, _) = rest.split_once('.')?;
    RestartStrategyType::from_spelling(strategy)
}
