//! Reads the text of a system. Each line is a process, channels, or a rule of the process above it:
//!
//! ```text
//! process NAME [has 2 tokens | has $100 | in STATE]
//! STATE -> STATE (sends | receives) MESSAGE on CHANNEL
//! channel NAME: PROCESS -> PROCESS
//! channel PROCESS (-> | <->) PROCESS ...
//! ```

use super::lexer::{SystemToken, SystemTokenKind, tokens};
use super::system::{
    Currency, Process, ProcessChannel, ProcessValue, System, SystemPart, Transition, TransitionVerb,
};
use crate::base::error::{Class, Error, Result, Span, did_you_mean};
use crate::base::limits;
use crate::protocol::{ChannelId, ProcessId};

/// Words that mean something else where a name could stand.
const RESERVED: [&str; 4] = ["process", "channel", "marker", "any"];

fn mistake(span: Span, message: String) -> Error {
    Class::WeirInvalidScenario.at(span, message)
}

impl System {
    pub fn parse(text: &str) -> Result<System> {
        let all: Vec<SystemToken> = tokens(text)
            .filter(|token| token.kind != SystemTokenKind::Comment)
            .collect();
        let lines = || {
            let lines = all
                .split_inclusive(|token| token.kind == SystemTokenKind::LineEnd)
                .filter(|tokens| tokens.len() > 1);
            lines.map(|rest| Line { text, rest })
        };
        // Three passes, so that a line may name what a later one declares.
        let mut system = System::default();
        for mut line in lines() {
            if line.takes_word("process") {
                system.read_process(&mut line)?;
            }
        }
        for mut line in lines() {
            if line.takes_word("channel") {
                system.read_channels(&mut line)?;
            }
        }
        let (mut processes, mut owner) = (system.process_ids(), None);
        for mut line in lines() {
            if line.takes_word("process") {
                owner = processes.next();
            } else if !line.takes_word("channel") {
                system.read_rule(owner, &mut line)?;
            }
        }
        if system.processes.is_empty() {
            let message =
                "The scenario's `system` has no process. Declare one as `process p has 1 token`.";
            return Err(Class::WeirInvalidScenario.error(message));
        }
        if !system.has_tables() {
            system.currency.get_or_insert(Currency::Tokens);
        }
        Ok(system)
    }

    fn has_tables(&self) -> bool {
        !self.words.is_empty()
    }

    fn read_process(&mut self, line: &mut Line<'_>) -> Result<()> {
        let (name, span) = line.name("a name for the process")?;
        self.check_unused(name, span)?;
        limits::PROCESSES
            .check(self.processes.len() as u64 + 1)
            .map_err(|error| error.at(span))?;
        let had_tables = self.has_tables();
        let initial = if line.takes_word("in") {
            self.word(line.name("the name of its first state")?.0)
        } else if line.takes_word("has") {
            self.read_holding(line)?
        } else if line.takes(SystemTokenKind::LineEnd).is_some() {
            ProcessValue::Amount(0)
        } else {
            return Err(line.expected("`has`, `in` or the end of the line"));
        };
        if !self.processes.is_empty() && had_tables != matches!(initial, ProcessValue::Word(_)) {
            let message = format!(
                "Either every process starts `in` a state or none does, and `{name}` differs from \
                 `{}`.",
                self.processes[0].name
            );
            return Err(mistake(span, message));
        }
        self.processes.push(Process {
            name: name.into(),
            initial,
            rules: Vec::new(),
        });
        line.end()
    }

    fn read_holding(&mut self, line: &mut Line<'_>) -> Result<ProcessValue> {
        let span = line
            .takes(SystemTokenKind::Amount)
            .ok_or_else(|| line.expected("an amount, such as `1 token` or `$100`"))?;
        let written = span.of(line.text);
        let (currency, digits) = written
            .strip_prefix('$')
            .map_or((Currency::Tokens, written), |digits| {
                (Currency::Money, digits)
            });
        if written.contains('-') {
            return Err(mistake(
                span,
                format!("A process cannot hold less than nothing, as `{written}` is."),
            ));
        }
        if digits.contains(['.', ',']) {
            return Err(mistake(
                span,
                format!("An amount is a whole number in plain digits, and `{written}` is not."),
            ));
        }
        let amount = digits.parse().unwrap_or(u64::MAX);
        limits::HOLDING
            .check(amount)
            .map_err(|error| error.at(span))?;
        if currency == Currency::Tokens && !line.takes_word("token") && !line.takes_word("tokens") {
            return Err(line.expected("`tokens` after the number, or `$` before it"));
        }
        if *self.currency.get_or_insert(currency) != currency {
            return Err(mistake(
                span,
                "Processes pass either tokens or money, and this system has both.".into(),
            ));
        }
        Ok(ProcessValue::Amount(amount))
    }

    fn read_channels(&mut self, line: &mut Line<'_>) -> Result<()> {
        if line.second_is(SystemTokenKind::Colon) {
            let (name, span) = line.name("a name for the channel")?;
            line.takes(SystemTokenKind::Colon);
            let (from, _) = self.read_end(line)?;
            line.takes(SystemTokenKind::Arrow)
                .ok_or_else(|| line.expected("`->`, since a channel with a name goes one way"))?;
            let (to, _) = self.read_end(line)?;
            self.add_channel(
                ProcessChannel {
                    name: name.into(),
                    from,
                    to,
                },
                span,
            )?;
            return line.end();
        }
        let (mut left, mut left_span) = self.read_end(line)?;
        loop {
            let is_both_ways = line.takes(SystemTokenKind::BothWays).is_some();
            if !is_both_ways && line.takes(SystemTokenKind::Arrow).is_none() {
                return Err(line.expected("`->` or `<->`"));
            }
            let (right, right_span) = self.read_end(line)?;
            for (from, to) in [(left, right)]
                .into_iter()
                .chain(is_both_ways.then_some((right, left)))
            {
                let name = format!("{}->{}", self[from].name, self[to].name);
                self.add_channel(ProcessChannel { name, from, to }, left_span.to(right_span))?;
            }
            if line.takes(SystemTokenKind::LineEnd).is_some() {
                return Ok(());
            }
            (left, left_span) = (right, right_span);
        }
    }

    fn read_end(&self, line: &mut Line<'_>) -> Result<(ProcessId, Span)> {
        let (name, span) = line.name("the name of a process")?;
        Ok((
            self.process_named(name).map_err(|error| error.at(span))?,
            span,
        ))
    }

    fn add_channel(&mut self, channel: ProcessChannel, span: Span) -> Result<()> {
        self.check_unused(&channel.name, span)?;
        limits::PROCESS_CHANNELS
            .check(self.channels.len() as u64 + 1)
            .map_err(|error| error.at(span))?;
        self.channels.push(channel);
        Ok(())
    }

    fn read_rule(&mut self, owner: Option<ProcessId>, line: &mut Line<'_>) -> Result<()> {
        if !line.second_is(SystemTokenKind::Arrow) {
            return Err(
                line.expected("`process`, `channel`, or a rule such as `A -> B sends M on c`")
            );
        }
        let (before, start) = line.name("the name of a state")?;
        let owner = owner.filter(|_| self.has_tables()).ok_or_else(|| {
            let message = "A rule belongs under a process that starts `in` a state. For a \
                           channel, put `channel` first.";
            mistake(start, message.into())
        })?;
        line.takes(SystemTokenKind::Arrow);
        let (after, _) = line.name("the name of the next state")?;
        let verb = if line.takes_word("sends") {
            TransitionVerb::Sends
        } else if line.takes_word("receives") {
            TransitionVerb::Receives
        } else {
            return Err(line.expected("`sends` or `receives`"));
        };
        let (message, _) = line.name("the name of a message")?;
        if !line.takes_word("on") {
            return Err(line.expected("`on` and a channel"));
        }
        let (channel, span) = self.read_channel_name(line)?;
        let (end, words) = if verb == TransitionVerb::Sends {
            (self[channel].from, "send")
        } else {
            (self[channel].to, "receive")
        };
        if end != owner {
            let ProcessChannel { name, from, to } = &self[channel];
            let [owner, from, to] = [owner, *from, *to].map(|process| &self[process].name);
            return Err(mistake(
                span,
                format!(
                    "`{owner}` cannot {words} on `{name}`, which goes from `{from}` to `{to}`."
                ),
            ));
        }
        let [before, message, after] = [before, message, after].map(|word| self.word(word));
        let rules = &mut self.processes[owner.0].rules;
        if rules.iter().any(|it| {
            (it.before, it.verb, it.message, it.channel) == (before, verb, message, channel)
        }) {
            let message = format!(
                "An earlier rule already says what follows if it should {words} this in this \
                 state."
            );
            return Err(mistake(start.to(span), message));
        }
        limits::RULES
            .check(rules.len() as u64 + 1)
            .map_err(|error| error.at(start))?;
        rules.push(Transition {
            before,
            verb,
            message,
            channel,
            after,
        });
        line.end()
    }

    fn read_channel_name(&self, line: &mut Line<'_>) -> Result<(ChannelId, Span)> {
        let (first, mut span) = line.name("the name of a channel")?;
        let mut name = first.to_owned();
        if line.takes(SystemTokenKind::Arrow).is_some() {
            let (receiver, last) = line.name("the name of a process")?;
            (name, span) = (format!("{first}->{receiver}"), span.to(last));
        }
        Ok((
            self.channel_named(&name).map_err(|error| error.at(span))?,
            span,
        ))
    }

    fn check_unused(&self, name: &str, span: Span) -> Result<()> {
        match self.find(name) {
            None => Ok(()),
            Some(SystemPart::Process(_)) => Err(mistake(
                span,
                format!("There is already a process called `{name}`."),
            )),
            Some(SystemPart::Channel(_)) => Err(mistake(
                span,
                format!("There is already a channel called `{name}`."),
            )),
        }
    }

    fn word(&mut self, word: &str) -> ProcessValue {
        self.word_named(word).unwrap_or_else(|| {
            self.words.push(word.into());
            ProcessValue::Word(self.words.len() - 1)
        })
    }

    pub fn word_named(&self, name: &str) -> Option<ProcessValue> {
        self.words
            .iter()
            .position(|word| word == name)
            .map(ProcessValue::Word)
    }

    pub fn process_named(&self, name: &str) -> Result<ProcessId> {
        let Some(SystemPart::Process(process)) = self.find(name) else {
            return Err(self.unknown("process", name));
        };
        Ok(process)
    }

    pub fn channel_named(&self, name: &str) -> Result<ChannelId> {
        let Some(SystemPart::Channel(channel)) = self.find(name) else {
            return Err(self.unknown("channel", name));
        };
        Ok(channel)
    }

    pub fn unknown(&self, what: &str, name: &str) -> Error {
        let hint = match self.find(name) {
            Some(SystemPart::Process(_)) => " That is a process.".into(),
            Some(SystemPart::Channel(_)) => " That is a channel.".into(),
            None => did_you_mean(name, self.parts().map(|part| self.name(part))),
        };
        Class::WeirInvalidScenario.error(format!("There is no {what} `{name}`.{hint}"))
    }
}

/// What is left of one line. Its last token, the line's end, is never used up.
struct Line<'a> {
    text: &'a str,
    rest: &'a [SystemToken],
}

impl<'a> Line<'a> {
    fn takes(&mut self, kind: SystemTokenKind) -> Option<Span> {
        let next = Some(self.rest[0]).filter(|next| next.kind == kind)?;
        self.rest = &self.rest[usize::from(kind != SystemTokenKind::LineEnd)..];
        Some(next.span)
    }

    fn takes_word(&mut self, word: &str) -> bool {
        self.rest[0].span.of(self.text) == word && self.takes(SystemTokenKind::Word).is_some()
    }

    fn second_is(&self, kind: SystemTokenKind) -> bool {
        self.rest.get(1).is_some_and(|token| token.kind == kind)
    }

    fn name(&mut self, what: &str) -> Result<(&'a str, Span)> {
        let span = self
            .takes(SystemTokenKind::Word)
            .ok_or_else(|| self.expected(what))?;
        let name = span.of(self.text);
        limits::NAME_LETTERS
            .check(name.chars().count() as u64)
            .map_err(|error| error.at(span))?;
        if RESERVED.contains(&name) {
            return Err(mistake(
                span,
                format!("`{name}` has a meaning of its own, and cannot be a name."),
            ));
        }
        Ok((name, span))
    }

    fn end(&mut self) -> Result<()> {
        self.takes(SystemTokenKind::LineEnd)
            .map(drop)
            .ok_or_else(|| self.expected("the end of the line"))
    }

    fn expected(&self, what: &str) -> Error {
        let SystemToken { kind, span } = self.rest[0];
        match kind {
            SystemTokenKind::LineEnd => mistake(
                (span.start..span.start).into(),
                format!("Expected {what}, but the line ends."),
            ),
            _ => mistake(
                span,
                format!("Expected {what}, but found `{}`.", span.of(self.text)),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_of_arrows_makes_a_channel_for_each_direction() {
        let system = System::parse(
            "channel a <-> b -> c # a comment\r\nprocess a has $5\nprocess b\nprocess c",
        )
        .unwrap();
        assert_eq!(
            system
                .channels
                .iter()
                .map(|it| &it.name)
                .collect::<Vec<_>>(),
            ["a->b", "b->a", "b->c"]
        );
        assert_eq!(
            (system.currency, system.total()),
            (Some(Currency::Money), 5)
        );
    }

    #[test]
    fn text_that_is_still_being_typed_is_read_or_refused_at_a_place_within_it() {
        let text = "process é in A\n A -> B sends M′ on é->q\nprocess q in C # ☃\n C -> C \
                    receives M′ on c\nchannel c: é -> q\nchannel é <-> q";
        assert_eq!(System::parse(text).unwrap().channels.len(), 3);
        for (end, _) in text.char_indices() {
            for typed in [
                text[..end].to_owned(),
                format!("{}☃{}", &text[..end], &text[end..]),
            ] {
                let span = System::parse(&typed)
                    .err()
                    .and_then(|error| error.span)
                    .unwrap_or_default();
                assert!(typed.get(span.start..span.end).is_some(), "{typed}");
            }
        }
    }
}
