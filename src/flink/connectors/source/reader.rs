//! One subtask's share of a source: it reads its splits, and makes their watermarks. In Flink these
//! are the jobs of the `SourceOperator` and its `SourceReader`.
//!
//! Each split has a watermark of its own, and the subtask's is the least of them, as in Flink's
//! `WatermarkOutputMultiplexer`. A split that has been silent for the idle timeout is left out
//! until its next row, or it would hold back event time for the whole job.
//!
//! A watermark is usually not sent as soon as it rises, but at the end of the period that
//! `pipeline.auto-watermark-interval` sets. So the subtask has two: the valve's, and the one that
//! it has *announced*.
//!
//! The reader has no clock or thread. Its task asks [`SourceReader::next_turn`] what is to be done
//! and when, waits until then, and calls [`SourceReader::take`].

use super::inbox::{Addition, Inbox, SplitPosition};
use super::split::SplitReader;
use super::table_source::Source;
use super::watermark_rule::StampedRows;
use crate::base::error::Result;
use crate::flink::graph::JobPlan;
use crate::flink::network::{Changes, Lane, StreamElement};
use crate::flink::operators::TaskClocks;
use crate::flink::runtime::TraceEvent;
use crate::flink::slowdown::{JobComponent, Slowdown, Slowdowns};
use crate::flink::time::{EventTime, Watermark, WatermarkValve};
use crate::plan::WatermarkEmission;
use crate::protocol::{Place, RowId, Subtask};
use crate::sim::{Duration, Time};

#[derive(Clone)]
pub struct SourceReader {
    task: Subtask,
    splits: Vec<SplitReader>,
    /// Has one input for each split. A subtask without splits has one input that stays silent.
    valve: WatermarkValve,
    /// For each input of the valve, when it last had a row or an addition.
    last_active: Vec<Time>,
    /// The latest watermark that has been sent.
    announced: Watermark,
    /// The end of the current period, if the valve has a newer watermark to send then.
    announce_at: Option<Time>,
    started: Time,
}

/// What a reader needs of the world around it.
#[derive(Clone, Copy)]
pub struct ReaderContext<'a> {
    source: &'a Source,
    inbox: &'a Inbox,
    /// How long a watermark may wait to be sent. `None` to send one after each row that raises it.
    watermark_period: Option<Duration>,
    /// In batch mode no watermark is sent before the end.
    is_batch: bool,
}

impl<'a> ReaderContext<'a> {
    pub fn new(source: &'a Source, inbox: &'a Inbox, plan: &JobPlan) -> ReaderContext<'a> {
        let watermark_period = match source.watermark_emission() {
            WatermarkEmission::OnEvent => None,
            _ => plan.watermark_period,
        };
        ReaderContext {
            source,
            inbox,
            watermark_period,
            is_batch: plan.is_batch,
        }
    }
}

/// One thing for a reader to do. The numbers are inputs of its valve. Turns that are due at the
/// same time are taken in the order of these variants.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    /// Read something that the user has added.
    Addition(usize),
    /// Read some of a partition's own rows.
    Rows(usize),
    /// Note that a partition has ended.
    End(usize),
    /// Send the watermark, at the end of a period.
    Announce,
    /// Stop waiting for a partition that has been silent for the idle timeout.
    GoIdle(usize),
}

impl SourceReader {
    /// Partitions are dealt to the subtasks in turn, which in Flink is the `SplitEnumerator`'s job.
    pub fn new(source: &Source, task: Subtask, subtasks: u32, now: Time) -> SourceReader {
        let partitions = (task.index as usize..source.partitions.len()).step_by(subtasks as usize);
        let splits: Vec<SplitReader> = partitions
            .map(|partition| SplitReader::new(source, partition, now))
            .collect();
        let inputs = splits.len().max(1);
        SourceReader {
            task,
            splits,
            valve: WatermarkValve::new(inputs),
            last_active: vec![now; inputs],
            announced: Watermark::NONE,
            announce_at: None,
            started: now,
        }
    }

    /// The splits, in the order of the valve's inputs.
    pub fn splits(&self) -> &[SplitReader] {
        &self.splits
    }

    pub fn valve(&self) -> &WatermarkValve {
        &self.valve
    }

    /// The latest watermark that has been sent. The valve's may be ahead of it.
    pub fn announced(&self) -> Watermark {
        self.announced
    }

    pub fn has_ended(&self) -> bool {
        self.valve.output().time == EventTime::END
    }

    /// Goes back to a partition's position in a checkpoint, if this subtask reads that partition.
    pub fn rewind(&mut self, partition: usize, position: SplitPosition) {
        if let Some(split) = self
            .splits
            .iter_mut()
            .find(|split| split.partition() == partition)
        {
            split.seek(position);
        }
    }

    pub fn apply_slowdowns(&mut self, slowdowns: &Slowdowns) {
        for split in &mut self.splits {
            let partition = JobComponent::Partition(self.task.vertex, split.partition());
            split.set_slowdown(slowdowns.of(partition));
        }
    }

    /// What to do next, and when. Work that is due by `now` goes before any idle timeout, since a
    /// partition whose rows are only waiting to be read is not silent.
    pub fn next_turn(&self, context: ReaderContext<'_>, now: Time) -> Option<(Time, Turn)> {
        let reads = self
            .open_inputs()
            .filter_map(|input| self.next_read(input, context));
        let work = reads.chain(self.next_announcement(context)).min();
        if work.is_some_and(|(due, _)| due <= now) {
            return work;
        }
        let timeouts = self
            .open_inputs()
            .filter_map(|input| self.idle_timeout(input, context));
        timeouts.chain(work).min()
    }

    fn open_inputs(&self) -> impl Iterator<Item = usize> {
        (0..self.last_active.len()).filter(|input| self.valve.input(*input).time != EventTime::END)
    }

    fn next_read(&self, input: usize, context: ReaderContext<'_>) -> Option<(Time, Turn)> {
        let ReaderContext { source, inbox, .. } = context;
        let Some(split) = self.splits.get(input) else {
            // A subtask without splits ends as soon as the source is sure to end.
            let is_closed = |partition: usize| inbox.is_closed(self.task.vertex, partition);
            let is_over = !source.stays_open || (0..source.partitions.len()).all(is_closed);
            return is_over.then_some((Time::START, Turn::End(input)));
        };

        let position = split.position();
        let next_addition = inbox.get(self.task.vertex, split.partition(), position.added);
        let due_addition = next_addition.filter(|filed| filed.after_offset <= position.offset);
        match due_addition.map(|filed| &filed.addition) {
            // Even a stalled partition can be closed.
            Some(Addition::Close) => Some((self.started, Turn::End(input))),
            _ if split.slowdown() == Slowdown::Stalled => None,
            Some(_) => Some((self.started, Turn::Addition(input))),
            None if split.rows_left(source) > 0 => {
                Some((split.next_rows_at(source), Turn::Rows(input)))
            }
            None if source.stays_open => None,
            None => Some((split.due(), Turn::End(input))),
        }
    }

    fn next_announcement(&self, context: ReaderContext<'_>) -> Option<(Time, Turn)> {
        // The first thing that a passive source says is that nothing need wait for it.
        let owes_end = context.source.is_passive && self.announced.time != EventTime::END;
        let due = self.announce_at.or(owes_end.then_some(self.started))?;
        Some((due, Turn::Announce))
    }

    fn idle_timeout(&self, input: usize, context: ReaderContext<'_>) -> Option<(Time, Turn)> {
        let timeout = context.source.idle_timeout?;
        let sends_watermarks = context.source.watermark.is_some() && !context.is_batch;
        if !sends_watermarks || self.valve.is_input_idle(input) {
            return None;
        }
        Some((self.last_active[input] + timeout, Turn::GoIdle(input)))
    }

    /// Takes a turn that [`SourceReader::next_turn`] has planned, and returns what the source
    /// emits.
    pub fn take(
        &mut self,
        turn: Turn,
        context: ReaderContext<'_>,
        now: Time,
        clocks: TaskClocks,
        events: &mut Vec<TraceEvent>,
    ) -> Result<Vec<StreamElement>> {
        let mut output = Vec::new();
        let was_idle = self.valve.is_idle();
        if let Turn::Rows(input) | Turn::Addition(input) = turn {
            self.mark_active(input, now, events);
            if was_idle {
                output.push(StreamElement::Idle(false));
            }
        }

        match turn {
            Turn::Rows(input) => {
                let rows = self.read_rows(input, context, now, clocks)?;
                self.emit(input, rows, context, &mut output);
            }
            Turn::Addition(input) => {
                if let Some(row) = self.read_addition(input, context, clocks)? {
                    self.emit(input, row, context, &mut output);
                }
            }
            Turn::End(input) => {
                // A partition that has ended must not hold the others back.
                self.valve.advance(input, Watermark::END);
            }
            Turn::GoIdle(input) => self.mark_idle(input, context, events),
            Turn::Announce => {}
        }

        // A subtask that ends or goes idle sends its last watermark at once.
        let goes_idle = self.valve.is_idle() && !was_idle;
        let may_wait = turn != Turn::Announce && !goes_idle && !self.has_ended();
        match context.watermark_period {
            Some(period) if may_wait => self.plan_announcement(period, now),
            _ => output.extend(self.announce(context)),
        }
        if goes_idle {
            output.push(StreamElement::Idle(true));
        }
        Ok(output)
    }

    fn mark_active(&mut self, input: usize, now: Time, events: &mut Vec<TraceEvent>) {
        self.last_active[input] = now;
        if self.valve.is_input_idle(input) {
            self.valve.set_idle(input, false);
            events.push(TraceEvent::Woke {
                task: self.task,
                partition: self.splits[input].partition(),
            });
        }
    }

    fn mark_idle(
        &mut self,
        input: usize,
        context: ReaderContext<'_>,
        events: &mut Vec<TraceEvent>,
    ) {
        self.valve.set_idle(input, true);
        events.push(TraceEvent::WentIdle {
            task: self.task,
            partition: self.splits.get(input).map(SplitReader::partition),
            timeout: context.source.idle_timeout.unwrap_or_default(),
        });
    }

    fn read_rows(
        &mut self,
        input: usize,
        context: ReaderContext<'_>,
        now: Time,
        clocks: TaskClocks,
    ) -> Result<StampedRows> {
        let split = &mut self.splits[input];
        let partition = split.partition();
        let next_addition = context
            .inbox
            .get(self.task.vertex, partition, split.position().added);
        let offsets = split.take_rows(
            context.source,
            next_addition.map(|filed| filed.after_offset),
            now,
        );
        let mut rows = context.source.read(partition, offsets.clone(), clocks)?;
        self.set_origins(
            &mut rows.changes,
            partition,
            offsets.map(Place::Offset),
            context,
        );
        Ok(rows)
    }

    /// Returns the addition if it is a row.
    fn read_addition(
        &mut self,
        input: usize,
        context: ReaderContext<'_>,
        clocks: TaskClocks,
    ) -> Result<Option<StampedRows>> {
        let partition = self.splits[input].partition();
        let number = self.splits[input].take_addition();
        let filed = context.inbox.get(self.task.vertex, partition, number);
        match filed.map(|filed| &filed.addition) {
            Some(Addition::Row(kind, row)) => {
                let mut row = context.source.read_added(*kind, row, clocks)?;
                self.set_origins(&mut row.changes, partition, [Place::Added(number)], context);
                Ok(Some(row))
            }
            Some(&Addition::Watermark(time)) => {
                self.valve.advance(input, Watermark { time, set_by: None });
                Ok(None)
            }
            Some(Addition::Close) | None => Ok(None),
        }
    }

    /// Notes on each row where it comes from, and whether it has been read before a restart.
    fn set_origins(
        &self,
        changes: &mut Changes,
        partition: usize,
        places: impl IntoIterator<Item = Place>,
        context: ReaderContext<'_>,
    ) {
        let source = self.task.vertex;
        let reached = context.inbox.reached(source, partition);
        let partition = partition as u32;
        for (meta, place) in changes.meta.iter_mut().zip(places) {
            meta.lane = Lane::Partition(partition);
            meta.origin = Some(RowId {
                source,
                partition,
                place,
            });
            meta.is_replay = match place {
                Place::Offset(offset) => offset < reached.offset,
                Place::Added(number) => number < reached.added,
            };
        }
    }

    /// Emits rows, and cuts the batch wherever a watermark has to go out. Each row comes before the
    /// watermark that it raises.
    fn emit(
        &mut self,
        input: usize,
        rows: StampedRows,
        context: ReaderContext<'_>,
        output: &mut Vec<StreamElement>,
    ) {
        let StampedRows {
            changes,
            watermarks,
        } = rows;
        let mut emitted = 0;
        for (row, time) in watermarks.into_iter().enumerate() {
            let Some(time) = time else {
                continue;
            };
            let set_by = changes.meta[row].origin;
            let has_risen = self
                .valve
                .advance(input, Watermark { time, set_by })
                .is_some();
            if has_risen
                && self.is_watermark_urgent(context)
                && let Some(watermark) = self.announce(context)
            {
                output.push(StreamElement::Rows(changes.slice(emitted..row + 1)));
                output.push(watermark);
                emitted = row + 1;
            }
        }
        if emitted < changes.len() {
            output.push(StreamElement::Rows(changes.slice(emitted..changes.len())));
        }
    }

    /// Whether the watermark that a row has just raised goes out at once, and not at the end of the
    /// period.
    fn is_watermark_urgent(&self, context: ReaderContext<'_>) -> bool {
        let Some(period) = context.watermark_period else {
            return true;
        };
        // Flink's watermark assigner starts at 0, so it sends the first row's watermark at once.
        let announced_ms = self.announced.time.0.max(0);
        let advance_ms = self.valve.output().time.0.saturating_sub(announced_ms);
        context.source.watermark_emission() == WatermarkEmission::PeriodicOrOnAdvance
            && advance_ms > period.whole_millis() as i64
    }

    /// A period in which the watermark does not rise needs no turn at its end.
    fn plan_announcement(&mut self, period: Duration, now: Time) {
        if self.announce_at.is_none() && self.valve.output().time > self.announced.time {
            self.announce_at = Some(now.next_multiple_of(period));
        }
    }

    /// The watermark to send, if there is a new one.
    fn announce(&mut self, context: ReaderContext<'_>) -> Option<StreamElement> {
        self.announce_at = None;
        let watermark = if context.source.is_passive {
            Watermark::END
        } else {
            self.valve.output()
        };
        let is_withheld = context.is_batch && watermark.time != EventTime::END;
        if is_withheld || watermark.time <= self.announced.time {
            return None;
        }
        self.announced = watermark;
        Some(StreamElement::Watermark(watermark))
    }
}
