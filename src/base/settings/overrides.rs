//! Settings that another setting overrides.
//!
//! Two settings can each be valid and still ask for things that exclude each other. One then wins,
//! and a user who is not told would credit the run to the one that lost. Each rule here names a
//! loser and the setting that it loses to.
//!
//! A loser is told of only if it asks for something, that is, if it is not at its default. A figure
//! that merely tunes a feature which is plainly off, such as a skew factor without adaptive
//! execution, has not lost to anything.

use super::registry::*;
use super::{Engine, Parsed, SettingInfo, Settings, parse};
use crate::base::settings::{
    CheckpointingMode, KeyOwnership, LeftOutStep, MoveSchedule, RuntimeMode, SnapshotAlgorithm,
    StateBackendType,
};

/// The warnings that have been found so far.
struct Overrides<'s> {
    settings: &'s Settings,
    losers: Vec<&'static str>,
    warnings: Vec<String>,
}

impl Settings {
    /// A warning for each setting that has no effect because of another.
    pub fn overrides(&self) -> Vec<String> {
        let mut overrides = Overrides {
            settings: self,
            losers: Vec::new(),
            warnings: Vec::new(),
        };
        match self.engine() {
            Engine::Spark => overrides.of_plans(),
            Engine::Flink => {
                overrides.of_state_and_time();
                overrides.of_checkpoints();
                overrides.of_restarts();
            }
            Engine::Processes => overrides.of_processes(),
        }
        overrides.warnings
    }

    fn is_changed(&self, setting: &SettingInfo) -> bool {
        let default = setting
            .default
            .and_then(|default| parse::value(setting, default).ok());
        match self.parsed(setting) {
            Some(Parsed::Names) => self.text(setting) != setting.default,
            value => value != default,
        }
    }
}

impl Overrides<'_> {
    fn of_plans(&mut self) {
        let settings = self.settings;
        if !settings.get(&COST_BASED) {
            self.lose(&[&REORDER_JOINS], &COST_BASED);
        }
        let is_coalescing = settings.get(&ADAPTIVE) && settings.get(&COALESCE);
        if is_coalescing && settings.get(&COALESCE_INITIAL_PARTITIONS).is_some() {
            self.lose(&[&SHUFFLE_PARTITIONS], &COALESCE_INITIAL_PARTITIONS);
        }
        if !settings.get(&SKEW_JOIN) {
            self.lose(&[&SKEW_FORCED], &SKEW_JOIN);
        }
    }

    fn of_checkpoints(&mut self) {
        let settings = self.settings;
        let chooser: &SettingInfo = if settings.get(&PROTOCOL) != SnapshotAlgorithm::Barriers {
            self.lose(&[&CHECKPOINT_MODE, &UNALIGNED, &ALIGNED_TIMEOUT], &PROTOCOL);
            &PROTOCOL
        } else if settings.get(&CHECKPOINT_MODE) == CheckpointingMode::AtLeastOnce {
            self.lose(&[&UNALIGNED, &ALIGNED_TIMEOUT], &CHECKPOINT_MODE);
            &CHECKPOINT_MODE
        } else {
            &UNALIGNED
        };
        if !settings.get(&UNALIGNED) {
            self.lose(&[&ALIGNED_TIMEOUT], &UNALIGNED);
        }
        self.of_the_part_left_out(chooser);
        if let Some(interval) = settings
            .get(&CHECKPOINT_INTERVAL)
            .unwrap_or_default()
            .unless_zero()
        {
            if settings.get(&MIN_PAUSE) > interval {
                self.lose(&[&CHECKPOINT_INTERVAL], &MIN_PAUSE);
            }
            self.lose(&[&LAKE_COMMIT_INTERVAL], &CHECKPOINT_INTERVAL);
        }
        if settings.get(&STATE_BACKEND) == StateBackendType::HashMap {
            self.lose(&[&INCREMENTAL], &STATE_BACKEND);
        }
    }

    /// A protocol cannot be broken by leaving out a part that it lacks. `chooser` is the setting
    /// that chose it.
    fn of_the_part_left_out(&mut self, chooser: &SettingInfo) {
        let settings = self.settings;
        // Unaligned checkpoints still align where a barrier may not overtake.
        let may_align = chooser.key == UNALIGNED.key;
        let saves_channels = settings.get(&PROTOCOL) == SnapshotAlgorithm::ChandyLamport
            || (may_align && settings.get(&UNALIGNED));
        if settings.get(&LEAVE_OUT) == LeftOutStep::Alignment && !may_align {
            // A savepoint can be aligned although checkpoints are not.
            self.tell(&LEAVE_OUT, "no effect on checkpoints", chooser);
        }
        if settings.get(&LEAVE_OUT) == LeftOutStep::ChannelState && !saves_channels {
            // The head of a loop saves the rows on its back edge under every protocol.
            self.tell(&LEAVE_OUT, "no effect outside a loop", chooser);
        }
    }

    /// Each strategy reads only the settings under its own name.
    fn of_restarts(&mut self) {
        let chosen = match self.settings.parsed(&RESTART_STRATEGY) {
            Some(Parsed::Choice(strategy)) => strategy,
            _ => "exponential-delay",
        };
        for setting in REGISTRY.iter() {
            let owner = setting
                .key
                .strip_prefix("restart-strategy.")
                .and_then(|rest| rest.split_once('.'));
            if owner.is_some_and(|(strategy, _)| strategy != chosen) {
                self.lose(&[setting], &RESTART_STRATEGY);
            }
        }
    }

    fn of_state_and_time(&mut self) {
        let settings = self.settings;
        if settings.get(&RUNTIME_MODE) == RuntimeMode::Batch {
            self.lose(
                &[
                    &STATE_TTL,
                    &LATE_FIRE,
                    &ALLOWED_LATENESS,
                    &IDLE_TIMEOUT,
                    &WATERMARK_INTERVAL,
                ],
                &RUNTIME_MODE,
            );
            // The job itself tells of the checkpoint interval.
            self.lose(&[&CHECKPOINT_MODE, &UNALIGNED, &PROTOCOL], &RUNTIME_MODE);
        }
        if !settings.get(&LATE_FIRE) {
            self.lose(&[&ALLOWED_LATENESS], &LATE_FIRE);
        }
        if settings.get(&OWNERSHIP) == Some(KeyOwnership::Modulo)
            || settings.get(&OWNERSHIP) == Some(KeyOwnership::Consistent)
        {
            self.lose(&[&MAX_PARALLELISM], &OWNERSHIP);
        }
    }

    fn of_processes(&mut self) {
        if self.settings.get(&SCHEDULE) == MoveSchedule::Hand {
            self.lose(
                &[&STARTERS, &START_AFTER, &MESSAGES, &MESSAGE_LATENCY],
                &SCHEDULE,
            );
        }
    }

    fn lose(&mut self, losers: &[&'static SettingInfo], winner: &SettingInfo) {
        for loser in losers {
            if self.settings.is_changed(loser) && !self.losers.contains(&loser.key) {
                self.tell(loser, "no effect", winner);
            }
        }
    }

    fn tell(&mut self, loser: &'static SettingInfo, effect: &str, winner: &SettingInfo) {
        let asked = self.settings.text(loser).unwrap_or_default();
        let cause = self
            .settings
            .text(winner)
            .map_or("not set".into(), |text| format!("`{text}`"));
        self.losers.push(loser.key);
        self.warnings.push(format!(
            "`{}` = `{asked}` has {effect}, because `{}` is {cause}.",
            loser.key, winner.key
        ));
    }
}
