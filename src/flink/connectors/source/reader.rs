//! One subtask's share of a source: reads its partitions, and makes their watermarks.
//!
//! Each partition has a watermark of its own, and the subtask's is the least of them. One that has
//! been silent for the idle timeout is left out until its next row.

use serde::{Deserialize, Serialize};

use super::{Addition, Inbox, Source, Stamped};
use crate::base::error::Result;
use crate::flink::network::{Lane, StreamElement};
use crate::flink::operators::TaskClocks;
use crate::flink::runtime::{Slowdown, TraceEvent, cost};
use crate::flink::time::{EventTime, Watermark, WatermarkValve};
use crate::plan::WatermarkEmission;
use crate::protocol::{Place, RowId, Subtask};
use crate::sim::{Duration, Time};

/// How many of a partition's own rows, and how many of its additions, have been read.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct SplitPosition {
    pub offset: u64,
    pub added: u32,
}

#[derive(Clone)]
pub struct SplitReader {
    pub partition: usize,
    pub position: SplitPosition,
    pub drag: Slowdown,
    /// Its pace allows no row before this.
    due: Time,
    last_heard: Time,
}

#[derive(Clone)]
pub struct SourceReader {
    task: Subtask,
    pub cursors: Vec<SplitReader>,
    /// One input for each cursor. A subtask without any has one that never speaks.
    pub valve: WatermarkValve,
    /// The latest that has been sent.
    pub announced: Watermark,
    /// When it next looks whether there is a newer one to send.
    announce_at: Option<Time>,
    started: Time,
}

/// What a reader needs of the world around it.
#[derive(Clone, Copy)]
pub struct ReaderContext<'a> {
    pub source: &'a Source,
    pub inbox: &'a Inbox,
    /// `None` to send a watermark after each row that raises it.
    pub period: Option<Duration>,
    /// Whether to send none before the end.
    pub is_batch: bool,
}

impl ReaderContext<'_> {
    /// How long a watermark may wait to be sent. `None` if it never does.
    fn period(&self) -> Option<Duration> {
        self.period
            .filter(|_| self.source.watermark_emission() != WatermarkEmission::OnEvent)
    }
}

/// One thing for a reader to do. The numbers are inputs of its valve.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    Addition(usize),
    Rows(usize),
    End(usize),
    Announce,
    GoIdle(usize),
}

impl SourceReader {
    /// Partitions are dealt out in turn, and start a fraction of a row apart.
    pub fn new(source: &Source, task: Subtask, subtasks: u32, now: Time) -> SourceReader {
        let count = source.partitions.len();
        let cursor = |partition: usize| {
            let share = if source.arrival(partition, 0).is_some() {
                0.0
            } else {
                partition as f64 / count as f64
            };
            let due = now + source.pace.row.scaled(share);
            SplitReader {
                partition,
                position: SplitPosition::default(),
                drag: Slowdown::NONE,
                due,
                last_heard: now,
            }
        };
        let cursors: Vec<SplitReader> = (task.index as usize..count)
            .step_by(subtasks as usize)
            .map(cursor)
            .collect();
        SourceReader {
            task,
            valve: WatermarkValve::new(cursors.len().max(1)),
            cursors,
            announced: Watermark::NONE,
            announce_at: None,
            started: now,
        }
    }

    pub fn has_ended(&self) -> bool {
        self.valve.output().time == EventTime::END
    }

    /// What to do next, and when. Of what is due by `now`, a row goes before any verdict that a
    /// partition is silent.
    pub fn next_turn(&self, reading: ReaderContext<'_>, now: Time) -> Option<(Time, Turn)> {
        let open = (0..self.cursors.len().max(1))
            .filter(|input| self.valve.input(*input).time != EventTime::END);
        let reads = open
            .clone()
            .filter_map(|input| self.next_read(input, reading));
        // The first thing that a passive source says is that nothing need wait for it.
        let is_unannounced = reading.source.is_passive && self.announced.time != EventTime::END;
        let announce_at = self.announce_at.or(is_unannounced.then_some(self.started));
        let work = reads
            .chain(announce_at.map(|at| (at, Turn::Announce)))
            .min();
        let timeout = reading
            .source
            .idle_timeout
            .filter(|_| reading.source.watermark.is_some() && !reading.is_batch);
        let silences = open
            .filter(|input| !self.valve.is_input_idle(*input))
            .filter_map(|input| {
                Some((
                    self.cursors
                        .get(input)
                        .map_or(self.started, |cursor| cursor.last_heard)
                        + timeout?,
                    Turn::GoIdle(input),
                ))
            });
        work.filter(|(due, _)| *due <= now)
            .or_else(|| silences.chain(work).min())
    }

    fn next_read(
        &self,
        input: usize,
        ReaderContext { source, inbox, .. }: ReaderContext<'_>,
    ) -> Option<(Time, Turn)> {
        let Some(cursor) = self.cursors.get(input) else {
            let is_over = !source.stays_open
                || (0..source.partitions.len()).all(|it| inbox.is_closed(self.task.vertex, it));
            return is_over.then_some((Time::START, Turn::End(input)));
        };
        let (SplitPosition { offset, added }, partition) = (cursor.position, cursor.partition);
        let left = source.partitions[partition]
            .len()
            .map_or(u64::MAX, |rows| rows - offset);
        match inbox.get(self.task.vertex, partition, added) {
            Some((after, Addition::Close)) if *after <= offset => {
                Some((self.started, Turn::End(input)))
            }
            _ if cursor.drag == Slowdown::Stalled => None,
            Some((after, _)) if *after <= offset => Some((self.started, Turn::Addition(input))),
            _ if left == 0 => (!source.stays_open).then_some((cursor.due, Turn::End(input))),
            _ => {
                // Rows that bring their own time are gathered until a buffer is full, or has waited
                // long enough.
                let filled =
                    source.arrival(partition, offset + left.min(source.pace.buffer_rows) - 1);
                let ready = source
                    .arrival(partition, offset)
                    .zip(filled)
                    .map(|(first, last)| last.min(first + cost::BUFFER_TIMEOUT));
                Some((
                    ready.map_or(cursor.due, |ready| ready.max(cursor.due)),
                    Turn::Rows(input),
                ))
            }
        }
    }

    pub fn take(
        &mut self,
        turn: Turn,
        reading: ReaderContext<'_>,
        (now, readings): (Time, TaskClocks),
        events: &mut Vec<TraceEvent>,
    ) -> Result<Vec<StreamElement>> {
        let (mut output, was_idle) = (Vec::new(), self.valve.is_idle());
        if let Turn::Rows(input) | Turn::Addition(input) = turn {
            self.cursors[input].last_heard = now;
            if self.valve.is_input_idle(input) {
                self.valve.set_idle(input, false);
                events.push(TraceEvent::Woke {
                    task: self.task,
                    partition: self.cursors[input].partition,
                });
            }
            output.extend(was_idle.then_some(StreamElement::Idle(false)));
        }
        match turn {
            Turn::Rows(input) => {
                let (first, stamped) = self.read_rows(input, reading, now, readings)?;
                self.emit(
                    input,
                    stamped,
                    |row| Place::Offset(first + row),
                    reading,
                    &mut output,
                );
            }
            Turn::Addition(input) => {
                let SplitReader {
                    partition,
                    position,
                    ..
                } = &mut self.cursors[input];
                let number = position.added;
                position.added += 1;
                match reading.inbox.get(self.task.vertex, *partition, number) {
                    Some((_, Addition::Row(kind, row))) => {
                        let stamped = reading.source.stamp(
                            row.select(&reading.source.columns),
                            &[*kind],
                            readings,
                            |_| "An added row".into(),
                        )?;
                        self.emit(
                            input,
                            stamped,
                            |_| Place::Added(number),
                            reading,
                            &mut output,
                        );
                    }
                    Some(&(_, Addition::Watermark(time))) => {
                        self.valve.advance(input, Watermark { time, set_by: None });
                    }
                    _ => {}
                }
            }
            // A partition that has ended must not hold the others back.
            Turn::End(input) => _ = self.valve.advance(input, Watermark::END),
            Turn::GoIdle(input) => {
                self.valve.set_idle(input, true);
                let partition = self.cursors.get(input).map(|cursor| cursor.partition);
                events.push(TraceEvent::WentIdle {
                    task: self.task,
                    partition,
                    timeout: reading.source.idle_timeout.unwrap_or_default(),
                });
            }
            Turn::Announce => self.announce_at = None,
        }
        let goes_idle = self.valve.is_idle() && !was_idle;
        match reading.period() {
            Some(period) if turn != Turn::Announce && !goes_idle && !self.has_ended() => {
                let is_news = self.valve.output().time > self.announced.time;
                self.announce_at = self
                    .announce_at
                    .or(is_news.then(|| now.next_multiple_of(period)));
            }
            _ => output.extend(self.announce(reading)),
        }
        output.extend(goes_idle.then_some(StreamElement::Idle(true)));
        Ok(output)
    }

    /// Whether the watermark that a row has just raised goes out at once, and not at the end of the
    /// period.
    fn cannot_wait(&self, reading: ReaderContext<'_>) -> bool {
        let Some(period) = reading.period() else {
            return true;
        };
        // Flink's watermark assigner starts at 0, so it sends the first row's watermark at once.
        let advance_ms = self
            .valve
            .output()
            .time
            .0
            .saturating_sub(self.announced.time.0.max(0));
        reading.source.watermark_emission() == WatermarkEmission::PeriodicOrOnAdvance
            && advance_ms > period.whole_millis() as i64
    }

    fn announce(&mut self, reading: ReaderContext<'_>) -> Option<StreamElement> {
        let watermark = if reading.source.is_passive {
            Watermark::END
        } else {
            self.valve.output()
        };
        let is_news = watermark.time > self.announced.time
            && (!reading.is_batch || watermark.time == EventTime::END);
        self.announce_at = None;
        is_news
            .then(|| self.announced = watermark)
            .map(|()| StreamElement::Watermark(watermark))
    }

    /// Reads on in one partition. Gives the offset of the first row too.
    fn read_rows(
        &mut self,
        input: usize,
        ReaderContext { source, inbox, .. }: ReaderContext<'_>,
        now: Time,
        readings: TaskClocks,
    ) -> Result<(u64, Stamped)> {
        let cursor = &mut self.cursors[input];
        let (SplitPosition { offset, added }, partition) = (cursor.position, cursor.partition);
        let next_added = inbox
            .get(self.task.vertex, partition, added)
            .map(|(after, _)| *after);
        let limit = source.partitions[partition]
            .len()
            .into_iter()
            .chain(next_added)
            .min()
            .unwrap_or(u64::MAX);
        let is_timed = source.arrival(partition, offset).is_some();
        let most = if is_timed {
            source.pace.buffer_rows
        } else {
            source.pace.rows_per_read
        };
        let has_arrived = |offset: &u64| {
            source
                .arrival(partition, *offset)
                .is_none_or(|arrival| arrival <= now)
        };
        let due = offset..limit.min(offset + most);
        let are_all_here = due
            .clone()
            .next_back()
            .is_some_and(|last| has_arrived(&last));
        let rows = if are_all_here {
            due.end - due.start
        } else {
            due.take_while(has_arrived).count() as u64
        };
        let is_paced = !is_timed || cursor.drag != Slowdown::NONE;
        cursor.position.offset += rows;
        cursor.due = now
            + if is_paced {
                cursor.drag.stretch(source.pace.row * rows)
            } else {
                Duration::ZERO
            };
        Ok((
            offset,
            source.read(partition, offset..offset + rows, readings)?,
        ))
    }

    /// Each row comes before the watermark that it raises.
    fn emit(
        &mut self,
        input: usize,
        (mut changes, watermarks): Stamped,
        place: impl Fn(u64) -> Place,
        reading: ReaderContext<'_>,
        output: &mut Vec<StreamElement>,
    ) {
        let (source, partition, mut start) =
            (self.task.vertex, self.cursors[input].partition as u32, 0);
        let reached = reading.inbox.reached(source, partition as usize);
        for (place, meta) in (0..).map(place).zip(&mut changes.meta) {
            (meta.lane, meta.origin) = (
                Lane::Partition(partition),
                Some(RowId {
                    source,
                    partition,
                    place,
                }),
            );
            meta.is_replay = match place {
                Place::Offset(offset) => offset < reached.offset,
                Place::Added(number) => number < reached.added,
            };
        }
        for (row, time) in watermarks
            .into_iter()
            .enumerate()
            .filter_map(|(row, time)| Some((row, time?)))
        {
            let has_risen = self
                .valve
                .advance(
                    input,
                    Watermark {
                        time,
                        set_by: changes.meta[row].origin,
                    },
                )
                .is_some();
            if has_risen
                && self.cannot_wait(reading)
                && let Some(watermark) = self.announce(reading)
            {
                output.extend([
                    StreamElement::Rows(changes.slice(start..row + 1)),
                    watermark,
                ]);
                start = row + 1;
            }
        }
        output.extend(
            (start < changes.len())
                .then(|| StreamElement::Rows(changes.slice(start..changes.len()))),
        );
    }
}
