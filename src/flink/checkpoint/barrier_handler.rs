//! A task's side of a checkpoint: what it does with its inputs between its first barrier and its
//! last.
//!
//! The head of a loop cannot wait for the barrier of its back edge, since that is the one that it
//! has yet to send. So, after Carbone and others (2015), it saves once its other inputs are in, and
//! logs the back edge until that returns.

use super::Protocol;
use crate::protocol::CheckpointId;
use crate::sim::Time;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Barrier {
    pub id: CheckpointId,
    pub protocol: Protocol,
    pub triggered: Time,
}

impl Barrier {
    /// From when on it passes rows, on the edges that allow that.
    pub fn overtakes_from(self) -> Time {
        if let Protocol::Unaligned { after } = self.protocol {
            self.triggered + after
        } else {
            Time::NEVER
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Handling {
    /// Read nothing behind a barrier, and save at the last.
    Block,
    /// Read on, and save at the last. The rows behind an early barrier are then both saved and
    /// replayed.
    Count,
    /// Save at the first, and record what each other input brings before its own.
    Record,
}

/// The barriers of one checkpoint, as they come in.
#[derive(Clone, Debug, PartialEq)]
pub struct Alignment {
    pub barrier: Barrier,
    pub handling: Handling,
    pub began: Time,
    /// For each input, whether its barrier is still to come.
    awaits: Vec<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BarrierEffect {
    /// Pass the barrier on, then copy the state.
    Save(Alignment),
    /// The recording of an input ends here, with whatever its barrier has overtaken.
    EndRecording,
    /// Nothing more belongs to the snapshot: write it, and acknowledge.
    Seal(Alignment),
    /// It cannot complete. Tell the coordinator, and send a cancel marker in place of the barrier.
    Decline(CheckpointId),
}

#[derive(Clone)]
pub struct BarrierHandler {
    /// For each input, whether its sender is still there. One that has exited sends no barrier, and
    /// needs none.
    is_open: Vec<bool>,
    /// The inputs after this many are back edges, which are not waited for.
    aligned_inputs: usize,
    /// Oldest first. Only those that count can be several.
    rounds: Vec<Alignment>,
    newest: Option<CheckpointId>,
    /// Aborted before any of their barriers came.
    doomed: Vec<CheckpointId>,
}

impl Alignment {
    /// The inputs whose barrier has not come.
    pub fn awaited(&self) -> impl Iterator<Item = usize> {
        (0..self.awaits.len()).filter(|&input| self.awaits[input])
    }
}

impl BarrierHandler {
    pub fn new(inputs: usize) -> BarrierHandler {
        BarrierHandler {
            is_open: vec![true; inputs],
            aligned_inputs: inputs,
            rounds: Vec::new(),
            newest: None,
            doomed: Vec::new(),
        }
    }

    pub fn aligning_only(self, aligned_inputs: usize) -> BarrierHandler {
        BarrierHandler {
            aligned_inputs,
            ..self
        }
    }

    /// `input` is `None` for a call from the coordinator. The first barrier of a checkpoint decides
    /// its `handling`.
    pub fn on_barrier(
        &mut self,
        input: Option<usize>,
        barrier: Barrier,
        handling: Handling,
        now: Time,
    ) -> Vec<BarrierEffect> {
        let mut effects = Vec::new();
        if Some(barrier.id) > self.newest {
            let is_doomed = self.doomed.contains(&barrier.id);
            effects = self.move_on_to(barrier.id);
            if is_doomed {
                return [effects, self.decline(barrier.id)].concat();
            }
            let round = Alignment {
                barrier,
                handling,
                began: now,
                awaits: self.is_open.clone(),
            };
            effects
                .extend((handling == Handling::Record).then(|| BarrierEffect::Save(round.clone())));
            self.rounds.push(round);
        }
        // Without a round, this is a straggler of a checkpoint that has been given up.
        if let (Some(round), Some(input)) = (
            self.rounds
                .iter_mut()
                .find(|it| it.barrier.id == barrier.id),
            input,
        ) {
            assert!(
                std::mem::take(&mut round.awaits[input]),
                "two barriers of one checkpoint on one input"
            );
            effects.extend(
                (round.handling == Handling::Record).then_some(BarrierEffect::EndRecording),
            );
        }
        [effects, self.complete()].concat()
    }

    /// The alignment has taken too long: save now, and record the inputs that are still awaited.
    pub fn on_overdue(&mut self) -> Vec<BarrierEffect> {
        let Some(round) = self
            .rounds
            .last_mut()
            .filter(|it| it.handling == Handling::Block)
        else {
            return Vec::new();
        };
        let blocking = round.clone();
        round.handling = Handling::Record;
        vec![BarrierEffect::Save(blocking)]
    }

    /// A task upstream has sent a cancel marker.
    pub fn on_cancel(&mut self, id: CheckpointId) -> Vec<BarrierEffect> {
        match Some(id) > self.newest {
            true => [self.move_on_to(id), self.decline(id)].concat(),
            false => self.on_abort(id),
        }
    }

    /// The coordinator has given a checkpoint up.
    pub fn on_abort(&mut self, id: CheckpointId) -> Vec<BarrierEffect> {
        self.doomed.extend((Some(id) > self.newest).then_some(id));
        if self.rounds.iter().any(|round| round.barrier.id == id) {
            self.decline(id)
        } else {
            Vec::new()
        }
    }

    /// Older rounds go too: their barriers would leave behind its cancel marker, and be taken for
    /// stragglers.
    fn decline(&mut self, id: CheckpointId) -> Vec<BarrierEffect> {
        self.rounds.retain(|round| round.barrier.id != id);
        [
            self.give_up(|round| round.barrier.id < id),
            vec![BarrierEffect::Decline(id)],
        ]
        .concat()
    }

    /// The sender of an input has exited.
    pub fn on_closed(&mut self, input: usize) -> Vec<BarrierEffect> {
        self.is_open[input] = false;
        self.rounds
            .iter_mut()
            .for_each(|round| round.awaits[input] = false);
        self.complete()
    }

    /// The input that brought `id` has skipped the older checkpoints, so waiting for those would be
    /// for ever.
    fn move_on_to(&mut self, id: CheckpointId) -> Vec<BarrierEffect> {
        self.newest = Some(id);
        self.doomed.retain(|doomed| *doomed > id);
        self.give_up(|round| round.handling != Handling::Count)
    }

    fn give_up(&mut self, is_lost: impl Fn(&Alignment) -> bool) -> Vec<BarrierEffect> {
        self.rounds
            .extract_if(.., |round| is_lost(round))
            .map(|round| BarrierEffect::Decline(round.barrier.id))
            .collect()
    }

    /// Ends each round that has all its barriers. Older ones that do not are of no more use.
    fn complete(&mut self) -> Vec<BarrierEffect> {
        let is_whole = |round: &Alignment| round.awaited().next().is_none();
        let over = self
            .rounds
            .iter()
            .rposition(is_whole)
            .map_or(0, |last| last + 1);
        let end = |round: Alignment| {
            let save =
                (round.handling != Handling::Record).then(|| BarrierEffect::Save(round.clone()));
            save.into_iter().chain([BarrierEffect::Seal(round)])
        };
        let ended: Vec<BarrierEffect> = self
            .rounds
            .drain(..over)
            .filter(is_whole)
            .flat_map(end)
            .collect();
        [ended, self.start_logging()].concat()
    }

    /// Only the newest round can log, so the others are given up.
    fn start_logging(&mut self) -> Vec<BarrierEffect> {
        let awaits_only_back_edges = |it: &&Alignment| {
            it.handling != Handling::Record
                && it.awaited().all(|input| input >= self.aligned_inputs)
        };
        let Some(round) = self.rounds.iter().rfind(awaits_only_back_edges).cloned() else {
            return Vec::new();
        };
        if self.round() != Some(&round) {
            return self.decline(round.barrier.id);
        }
        let given_up = self.give_up(|other| *other != round);
        self.rounds[0].handling = Handling::Record;
        [given_up, vec![BarrierEffect::Save(round)]].concat()
    }

    /// The newest checkpoint whose barriers are coming in.
    pub fn round(&self) -> Option<&Alignment> {
        self.rounds.last()
    }

    pub fn is_blocked(&self, input: usize) -> bool {
        self.round().is_some_and(|round| {
            round.handling == Handling::Block && !round.awaits[input] && self.is_open[input]
        })
    }

    pub fn is_recording(&self, input: usize) -> bool {
        self.round()
            .is_some_and(|round| round.handling == Handling::Record && round.awaits[input])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays words such as `b1.0`, barrier 1 on input 0, to a gate of two inputs. Gives what
    /// follows each.
    fn play(handling: Handling, script: &str) -> Vec<String> {
        let mut gate = BarrierHandler::new(2);
        let event = |word: &str| {
            let digit = |at: usize| u32::from(word.as_bytes()[at] - b'0');
            let barrier = || Barrier {
                id: CheckpointId(digit(1)),
                protocol: Protocol::Aligned,
                triggered: Time::START,
            };
            let effects = match &word[..1] {
                "b" => gate.on_barrier(Some(digit(3) as usize), barrier(), handling, Time::START),
                "c" => gate.on_cancel(barrier().id),
                "a" => gate.on_abort(barrier().id),
                "x" => gate.on_closed(digit(1) as usize),
                _ => gate.on_overdue(),
            };
            let told = effects.iter().filter_map(|effect| match effect {
                BarrierEffect::Save(round) => Some(format!("save {}", round.barrier.id)),
                BarrierEffect::Seal(round) => Some(format!("seal {}", round.barrier.id)),
                BarrierEffect::Decline(id) => Some(format!("decline {id}")),
                BarrierEffect::EndRecording => None,
            });
            let blocked = (0..2)
                .filter(|input| gate.is_blocked(*input))
                .map(|input| format!("block {input}"));
            let recorded = (0..2)
                .filter(|input| gate.is_recording(*input))
                .map(|input| format!("record {input}"));
            told.chain(blocked)
                .chain(recorded)
                .collect::<Vec<_>>()
                .join(", ")
        };
        script.split(' ').map(event).collect()
    }

    #[test]
    fn the_handlings_differ_in_when_they_save_and_in_what_they_do_meanwhile() {
        assert_eq!(
            play(Handling::Block, "b1.1 b1.0"),
            ["block 1", "save 1, seal 1"]
        );
        assert_eq!(play(Handling::Count, "b1.1 b1.0"), ["", "save 1, seal 1"]);
        assert_eq!(
            play(Handling::Record, "b1.1 b1.0"),
            ["save 1, record 0", "seal 1"]
        );
    }

    #[test]
    fn a_newer_barrier_ends_an_alignment_whose_stragglers_are_then_ignored() {
        let effects = play(Handling::Block, "b1.0 b2.1 b1.0 b2.0");
        assert_eq!(
            effects,
            ["block 0", "decline 1, block 1", "block 1", "save 2, seal 2"]
        );
    }

    #[test]
    fn counting_follows_several_checkpoints_and_drops_those_that_a_newer_one_passes() {
        assert_eq!(
            play(Handling::Count, "b1.0 b2.0 b3.0 b1.1 b3.1 b2.1"),
            ["", "", "", "save 1, seal 1", "save 3, seal 3", ""]
        );
    }

    #[test]
    fn an_abort_frees_the_inputs_or_turns_a_later_barrier_into_a_cancel_marker() {
        assert_eq!(
            play(Handling::Block, "b1.0 a1 b1.1"),
            ["block 0", "decline 1", ""]
        );
        assert_eq!(
            play(Handling::Block, "b1.0 c1 c1"),
            ["block 0", "decline 1", ""]
        );
        assert_eq!(
            play(Handling::Block, "a2 b1.0 b1.1 b2.0 b2.1"),
            ["", "block 0", "save 1, seal 1", "decline 2", ""]
        );
    }

    #[test]
    fn no_barrier_is_passed_on_behind_the_cancel_marker_of_a_newer_checkpoint() {
        for script in ["b1.0 c2 b1.1", "b1.0 b2.0 a2 b1.1", "a2 b1.0 b2.0 b1.1"] {
            assert!(
                play(Handling::Count, script)
                    .ends_with(&["decline 1, decline 2".into(), String::new()]),
                "{script}"
            );
        }
    }

    #[test]
    fn an_input_that_has_closed_counts_as_aligned() {
        assert_eq!(
            play(Handling::Block, "b1.0 x1 b2.0"),
            ["block 0", "save 1, seal 1", "save 2, seal 2"]
        );
    }

    #[test]
    fn an_overdue_alignment_turns_into_a_recording() {
        assert_eq!(
            play(Handling::Block, "b1.0 o b1.1"),
            ["block 0", "save 1, record 1", "seal 1"]
        );
    }
}
