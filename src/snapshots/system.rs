//! The processes and channels of a scenario, and what each process may do. None of it changes
//! during a run.

use crate::base::units::{counted, thousands};
use crate::protocol::{ChannelId, ProcessId};

/// Something that has a state to save.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SystemPart {
    Process(ProcessId),
    Channel(ChannelId),
}

/// The state of a process, or what a message carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessValue {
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
    pub channels: Vec<ProcessChannel>,
    /// What the processes pass to each other. `None` if they follow state tables.
    pub currency: Option<Currency>,
    /// The names of the tables' states and messages.
    pub words: Vec<String>,
}

#[derive(Debug)]
pub struct Process {
    pub name: String,
    pub initial: ProcessValue,
    pub rules: Vec<Transition>,
}

#[derive(Debug)]
pub struct ProcessChannel {
    pub name: String,
    pub from: ProcessId,
    pub to: ProcessId,
}

/// One line of a state table.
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
    /// What it adds to a total.
    pub fn amount(self) -> u64 {
        if let ProcessValue::Amount(amount) = self {
            amount
        } else {
            0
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

    /// All the tokens or money there is.
    pub fn total(&self) -> u64 {
        self.processes
            .iter()
            .map(|process| process.initial.amount())
            .sum()
    }

    /// The state in which sending `message` leaves the channel's sender. `None` if it cannot send
    /// that in `state`.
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

    /// The same for the channel's receiver.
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

    /// What a sender in `state` would put on `channel`: one token, half its money, or any message
    /// its table allows.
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
        let owner = if verb == TransitionVerb::Sends {
            self[channel].from
        } else {
            self[channel].to
        };
        self[owner]
            .rules
            .iter()
            .filter(move |rule| (rule.verb, rule.channel, rule.before) == (verb, channel, state))
    }

    /// The processes to which no path of channels leads from any of `starters`.
    pub fn out_of_reach(&self, starters: impl Iterator<Item = ProcessId>) -> Vec<ProcessId> {
        let (mut is_reached, mut frontier) = (
            vec![false; self.processes.len()],
            starters.collect::<Vec<_>>(),
        );
        while let Some(process) = frontier.pop() {
            if !std::mem::replace(&mut is_reached[process.0], true) {
                frontier.extend(self.outputs(process).map(|channel| self[channel].to));
            }
        }
        self.process_ids()
            .filter(|process| !is_reached[process.0])
            .collect()
    }

    /// "2 tokens", "$40" or "A".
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
