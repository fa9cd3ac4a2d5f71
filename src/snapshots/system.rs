//! The processes and channels of a scenario, and what each process may do. None of it changes during a run.

use crate::base::units::{counted, thousands};
use crate::protocol::{ChannelId, ProcessId};

/// Something that has a state to save.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Process(ProcessId),
    Channel(ChannelId),
}

/// The state of a process, or what a message carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Amount(u64),
    /// A position in [`System::words`].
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
    pub channels: Vec<Channel>,
    /// What the processes pass to each other. `None` if they follow state tables.
    pub currency: Option<Currency>,
    /// The names of the tables' states and messages.
    pub words: Vec<String>,
}

#[derive(Debug)]
pub struct Process {
    pub name: String,
    pub initial: Value,
    pub rules: Vec<Rule>,
}

#[derive(Debug)]
pub struct Channel {
    pub name: String,
    pub from: ProcessId,
    pub to: ProcessId,
}

/// One line of a state table.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub before: Value,
    pub verb: Verb,
    pub message: Value,
    pub channel: ChannelId,
    pub after: Value,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Sends,
    Receives,
}

impl Value {
    /// What it adds to a total.
    pub fn amount(self) -> u64 {
        if let Value::Amount(amount) = self { amount } else { 0 }
    }
}

impl std::ops::Index<ProcessId> for System {
    type Output = Process;

    fn index(&self, id: ProcessId) -> &Process {
        &self.processes[id.0]
    }
}

impl std::ops::Index<ChannelId> for System {
    type Output = Channel;

    fn index(&self, id: ChannelId) -> &Channel {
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

    pub fn parts(&self) -> impl Iterator<Item = Part> + use<> {
        self.process_ids().map(Part::Process).chain(self.channel_ids().map(Part::Channel))
    }

    pub fn inputs(&self, process: ProcessId) -> impl Iterator<Item = ChannelId> {
        self.channel_ids().filter(move |&channel| self[channel].to == process)
    }

    pub fn outputs(&self, process: ProcessId) -> impl Iterator<Item = ChannelId> {
        self.channel_ids().filter(move |&channel| self[channel].from == process)
    }

    pub fn name(&self, part: Part) -> &str {
        match part {
            Part::Process(process) => &self[process].name,
            Part::Channel(channel) => &self[channel].name,
        }
    }

    pub fn find(&self, name: &str) -> Option<Part> {
        self.parts().find(|&part| self.name(part) == name)
    }

    /// All the tokens or money there is.
    pub fn total(&self) -> u64 {
        self.processes.iter().map(|process| process.initial.amount()).sum()
    }

    /// The state in which sending `message` leaves the channel's sender. `None` if it cannot send that in `state`.
    pub fn after_sending(&self, channel: ChannelId, state: Value, message: Value) -> Option<Value> {
        match (state, message) {
            (Value::Amount(held), Value::Amount(sent)) => held.checked_sub(sent).map(Value::Amount),
            _ => self.rules(Verb::Sends, channel, state).find(|rule| rule.message == message).map(|rule| rule.after),
        }
    }

    /// The same for the channel's receiver.
    pub fn after_receiving(&self, channel: ChannelId, state: Value, message: Value) -> Option<Value> {
        match (state, message) {
            (Value::Amount(held), Value::Amount(received)) => Some(Value::Amount(held + received)),
            _ => self.rules(Verb::Receives, channel, state).find(|rule| rule.message == message).map(|rule| rule.after),
        }
    }

    /// What a sender in `state` would put on `channel`: one token, half its money, or any message its table allows.
    pub fn offers(&self, channel: ChannelId, state: Value) -> Vec<Value> {
        match (self.currency, state.amount()) {
            (None, _) => self.rules(Verb::Sends, channel, state).map(|rule| rule.message).collect(),
            (_, 0) => Vec::new(),
            (Some(Currency::Tokens), _) => vec![Value::Amount(1)],
            (Some(Currency::Money), held) => vec![Value::Amount(held.div_ceil(2))],
        }
    }

    fn rules(&self, verb: Verb, channel: ChannelId, state: Value) -> impl Iterator<Item = &Rule> {
        let owner = if verb == Verb::Sends { self[channel].from } else { self[channel].to };
        self[owner].rules.iter().filter(move |rule| (rule.verb, rule.channel, rule.before) == (verb, channel, state))
    }

    /// The processes to which no path of channels leads from any of `starters`.
    pub fn out_of_reach(&self, starters: impl Iterator<Item = ProcessId>) -> Vec<ProcessId> {
        let (mut is_reached, mut frontier) = (vec![false; self.processes.len()], starters.collect::<Vec<_>>());
        while let Some(process) = frontier.pop() {
            if !std::mem::replace(&mut is_reached[process.0], true) {
                frontier.extend(self.outputs(process).map(|channel| self[channel].to));
            }
        }
        self.process_ids().filter(|process| !is_reached[process.0]).collect()
    }

    /// "2 tokens", "$40" or "A".
    pub fn show(&self, value: Value) -> String {
        match (value, self.currency) {
            (Value::Word(word), _) => self.words[word].clone(),
            (Value::Amount(amount), Some(Currency::Money)) => format!("${}", thousands(amount)),
            (Value::Amount(amount), _) => counted(amount, "token"),
        }
    }
}
