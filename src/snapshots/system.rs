//! The computation that a snapshot is taken of: its processes, its channels, and what each process
//! may do. None of this changes during a run.
//!
//! A system is of one of two sorts. Its processes may pass tokens or money around. The total then
//! never changes, which makes a wrong snapshot easy to spot. Or each may follow a *state table*, as
//! in the paper's second example, whose rules say what it can send and receive in each state.

use crate::base::error::{Class, Error, Result, did_you_mean};
use crate::base::units::{counted, thousands};
use crate::protocol::{ChannelId, ProcessId};

/// A part of the system that has a state to save.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SystemPart {
    Process(ProcessId),
    Channel(ChannelId),
}

/// The state of a process, or what a message carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessValue {
    /// A number of tokens or dollars.
    Amount(u64),
    /// A state or message of a state table, by its position in [`System::words`].
    Word(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Currency {
    Tokens,
    Money,
}

#[derive(Debug, Default)]
pub struct System {
    pub processes: Vec<Process>,
    pub channels: Vec<ProcessChannel>,
    /// What the processes pass to each other, or `None` if they follow state tables.
    pub currency: Option<Currency>,
    /// The names of the tables' states and messages.
    pub words: Vec<String>,
}

#[derive(Debug)]
pub struct Process {
    pub name: String,
    pub initial: ProcessValue,
    /// The process's state table, which is empty if the system has a currency.
    pub rules: Vec<Transition>,
}

/// A one-way channel.
#[derive(Debug)]
pub struct ProcessChannel {
    pub name: String,
    /// Whether the name was declared. Otherwise it is made from the two ends, as `p->q` is.
    pub is_named: bool,
    pub from: ProcessId,
    pub to: ProcessId,
}

/// One rule of a state table: in the state `before`, the process may send or receive `message` on
/// `channel`, and is then in the state `after`.
#[derive(Clone, Copy, Debug)]
pub struct Transition {
    pub before: ProcessValue,
    pub verb: TransitionVerb,
    pub message: ProcessValue,
    pub channel: ChannelId,
    pub after: ProcessValue,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TransitionVerb {
    Sends,
    Receives,
}

impl ProcessValue {
    /// What this value adds to a total of tokens or dollars.
    pub fn amount(self) -> u64 {
        match self {
            ProcessValue::Amount(amount) => amount,
            ProcessValue::Word(_) => 0,
        }
    }
}

impl ProcessChannel {
    /// The process that can do this with the channel: its sender or its receiver.
    pub fn end(&self, verb: TransitionVerb) -> ProcessId {
        match verb {
            TransitionVerb::Sends => self.from,
            TransitionVerb::Receives => self.to,
        }
    }
}

impl std::ops::Index<ProcessId> for System {
    type Output = Process;

    fn index(&self, id: ProcessId) -> &Process {
        &self.processes[id.0]
    }
}

impl std::ops::Index<ChannelId> for System {
    type Output = ProcessChannel;

    fn index(&self, id: ChannelId) -> &ProcessChannel {
        &self.channels[id.0]
    }
}

impl System {
    pub fn process_ids(&self) -> impl Iterator<Item = ProcessId> + use<> {
        (0..self.processes.len()).map(ProcessId)
    }

    pub fn channel_ids(&self) -> impl Iterator<Item = ChannelId> + use<> {
        (0..self.channels.len()).map(ChannelId)
    }

    pub fn parts(&self) -> impl Iterator<Item = SystemPart> + use<> {
        self.process_ids()
            .map(SystemPart::Process)
            .chain(self.channel_ids().map(SystemPart::Channel))
    }

    pub fn inputs(&self, process: ProcessId) -> impl Iterator<Item = ChannelId> {
        self.channel_ids()
            .filter(move |&channel| self[channel].to == process)
    }

    pub fn outputs(&self, process: ProcessId) -> impl Iterator<Item = ChannelId> {
        self.channel_ids()
            .filter(move |&channel| self[channel].from == process)
    }

    pub fn name(&self, part: SystemPart) -> &str {
        match part {
            SystemPart::Process(process) => &self[process].name,
            SystemPart::Channel(channel) => &self[channel].name,
        }
    }

    pub fn find(&self, name: &str) -> Option<SystemPart> {
        self.parts().find(|&part| self.name(part) == name)
    }

    pub fn process_named(&self, name: &str) -> Result<ProcessId> {
        match self.find(name) {
            Some(SystemPart::Process(process)) => Ok(process),
            _ => Err(self.unknown("process", name)),
        }
    }

    pub fn channel_named(&self, name: &str) -> Result<ChannelId> {
        match self.find(name) {
            Some(SystemPart::Channel(channel)) => Ok(channel),
            _ => Err(self.unknown("channel", name)),
        }
    }

    /// Finds a state or a message of the state tables.
    pub fn word_named(&self, name: &str) -> Option<ProcessValue> {
        let position = self.words.iter().position(|word| word == name)?;
        Some(ProcessValue::Word(position))
    }

    /// Builds the error for a name that is not a part of the `expected` kind.
    pub fn unknown(&self, expected: &str, name: &str) -> Error {
        let hint = match self.find(name) {
            Some(SystemPart::Process(_)) => " That is a process.".into(),
            Some(SystemPart::Channel(_)) => " That is a channel.".into(),
            None => did_you_mean(name, self.parts().map(|part| self.name(part))),
        };
        Class::WeirInvalidScenario.error(format!("There is no {expected} `{name}`.{hint}"))
    }

    /// The state of each process when a run begins.
    pub fn initial_states(&self) -> Vec<ProcessValue> {
        self.processes
            .iter()
            .map(|process| process.initial)
            .collect()
    }

    /// Adds up all the tokens or dollars in the system.
    pub fn total(&self) -> u64 {
        self.processes
            .iter()
            .map(|process| process.initial.amount())
            .sum()
    }

    /// The state in which sending `message` leaves the channel's sender, or `None` if the sender
    /// cannot send it in `state`.
    pub fn after_sending(
        &self,
        channel: ChannelId,
        state: ProcessValue,
        message: ProcessValue,
    ) -> Option<ProcessValue> {
        match (state, message) {
            (ProcessValue::Amount(held), ProcessValue::Amount(sent)) => {
                held.checked_sub(sent).map(ProcessValue::Amount)
            }
            _ => self
                .rules(TransitionVerb::Sends, channel, state)
                .find(|rule| rule.message == message)
                .map(|rule| rule.after),
        }
    }

    /// The state in which receiving `message` leaves the channel's receiver, or `None` if the
    /// receiver has no rule for it in `state`.
    pub fn after_receiving(
        &self,
        channel: ChannelId,
        state: ProcessValue,
        message: ProcessValue,
    ) -> Option<ProcessValue> {
        match (state, message) {
            (ProcessValue::Amount(held), ProcessValue::Amount(received)) => {
                Some(ProcessValue::Amount(held + received))
            }
            _ => self
                .rules(TransitionVerb::Receives, channel, state)
                .find(|rule| rule.message == message)
                .map(|rule| rule.after),
        }
    }

    /// Lists what a sender in `state` would put on `channel`: one token, half its money, or any
    /// message that its table allows.
    pub fn offers(&self, channel: ChannelId, state: ProcessValue) -> Vec<ProcessValue> {
        match (self.currency, state.amount()) {
            (None, _) => self
                .rules(TransitionVerb::Sends, channel, state)
                .map(|rule| rule.message)
                .collect(),
            (_, 0) => Vec::new(),
            (Some(Currency::Tokens), _) => vec![ProcessValue::Amount(1)],
            (Some(Currency::Money), held) => vec![ProcessValue::Amount(held.div_ceil(2))],
        }
    }

    fn rules(
        &self,
        verb: TransitionVerb,
        channel: ChannelId,
        state: ProcessValue,
    ) -> impl Iterator<Item = &Transition> {
        let owner = self[channel].end(verb);
        self[owner].rules.iter().filter(move |rule| {
            rule.verb == verb && rule.channel == channel && rule.before == state
        })
    }

    /// The processes to which no path of channels leads from any of `starters`.
    pub fn out_of_reach(&self, starters: impl Iterator<Item = ProcessId>) -> Vec<ProcessId> {
        let mut is_reached = vec![false; self.processes.len()];
        let mut frontier: Vec<ProcessId> = starters.collect();
        while let Some(process) = frontier.pop() {
            if !is_reached[process.0] {
                is_reached[process.0] = true;
                frontier.extend(self.outputs(process).map(|channel| self[channel].to));
            }
        }
        self.process_ids()
            .filter(|process| !is_reached[process.0])
            .collect()
    }

    /// Writes a value as `2 tokens`, `$40` or `A`.
    pub fn show(&self, value: ProcessValue) -> String {
        match (value, self.currency) {
            (ProcessValue::Word(word), _) => self.words[word].clone(),
            (ProcessValue::Amount(amount), Some(Currency::Money)) => {
                format!("${}", thousands(amount))
            }
            (ProcessValue::Amount(amount), _) => counted(amount, "token"),
        }
    }
}
