//! Reads the text of a system. Each line declares a process, some channels, or a rule of the
//! process above it:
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
use crate::base::error::{Class, Error, Result, Span};
use crate::base::limits::{self, Limit};
use crate::protocol::{ChannelId, ProcessId};

/// The words that mean something else in places where a name could stand.
const RESERVED: [&str; 4] = ["process", "channel", "marker", "any"];

impl System {
    pub fn parse(text: &str) -> Result<System> {
        let tokens: Vec<SystemToken> = tokens(text)
            .filter(|token| token.kind != SystemTokenKind::Comment)
            .collect();

        // There is a pass for each kind of line, so that a line may name what a later one declares.
        let mut system = System::default();
        for mut line in lines(text, &tokens) {
            if line.eat_word("process") {
                system.read_process(&mut line)?;
            }
        }
        for mut line in lines(text, &tokens) {
            if line.eat_word("channel") {
                system.read_channels(&mut line)?;
            }
        }
        let mut processes = system.process_ids();
        let mut process_above = None;
        for mut line in lines(text, &tokens) {
            if line.eat_word("process") {
                process_above = processes.next();
            } else if !line.eat_word("channel") {
                system.read_rule(process_above, &mut line)?;
            }
        }

        if system.processes.is_empty() {
            let message =
                "The scenario's `system` has no process. Declare one as `process p has 1 token`.";
            return Err(Class::WeirInvalidScenario.error(message));
        }
        if !system.has_tables() && system.currency.is_none() {
            system.currency = Some(Currency::Tokens);
        }
        Ok(system)
    }

    fn has_tables(&self) -> bool {
        !self.words.is_empty()
    }

    /// Reads `NAME [has AMOUNT | in STATE]`.
    fn read_process(&mut self, line: &mut LineCursor<'_>) -> Result<()> {
        let (name, span) = line.name("a name for the process")?;
        self.check_unused(name, span)?;
        check_limit(limits::PROCESSES, self.processes.len() + 1, span)?;
        let others_have_tables = self.has_tables();
        let initial = if line.eat_word("in") {
            let (state, _) = line.name("the name of its first state")?;
            self.intern(state)
        } else if line.eat_word("has") {
            self.read_amount(line)?
        } else if line.is_at_end() {
            ProcessValue::Amount(0)
        } else {
            return Err(line.expected("`has`, `in` or the end of the line"));
        };
        let has_table = matches!(initial, ProcessValue::Word(_));
        if let Some(first) = self.processes.first()
            && has_table != others_have_tables
        {
            let message = format!(
                "Either every process starts `in` a state or none does, and `{name}` differs from \
                 `{}`.",
                first.name
            );
            return Err(invalid(span, message));
        }
        self.processes.push(Process {
            name: name.into(),
            initial,
            rules: Vec::new(),
        });
        line.expect_end()
    }

    /// Reads `2 tokens` or `$100`. The first amount sets the system's currency.
    fn read_amount(&mut self, line: &mut LineCursor<'_>) -> Result<ProcessValue> {
        let span = line.expect(
            SystemTokenKind::Amount,
            "an amount, such as `1 token` or `$100`",
        )?;
        let written = span.of(line.text);
        let (currency, digits) = match written.strip_prefix('$') {
            Some(digits) => (Currency::Money, digits),
            None => (Currency::Tokens, written),
        };
        if written.contains('-') {
            let message = format!("A process cannot hold less than nothing, as `{written}` is.");
            return Err(invalid(span, message));
        }
        if digits.contains(['.', ',']) {
            let message =
                format!("An amount is a whole number in plain digits, and `{written}` is not.");
            return Err(invalid(span, message));
        }
        // Digits fail to parse only if there are too many, and the limit then refuses them.
        let amount = digits.parse().unwrap_or(u64::MAX);
        limits::HOLDING
            .check(amount)
            .map_err(|error| error.at(span))?;
        if currency == Currency::Tokens && !line.eat_word("token") && !line.eat_word("tokens") {
            return Err(line.expected("`tokens` after the number, or `$` before it"));
        }
        if self.currency.is_some_and(|earlier| earlier != currency) {
            let message = "Processes pass either tokens or money, and this system has both.";
            return Err(invalid(span, message));
        }
        self.currency = Some(currency);
        Ok(ProcessValue::Amount(amount))
    }

    fn read_channels(&mut self, line: &mut LineCursor<'_>) -> Result<()> {
        if line.second_is(SystemTokenKind::Colon) {
            self.read_named_channel(line)
        } else {
            self.read_chain(line)
        }
    }

    /// Reads `NAME: PROCESS -> PROCESS`.
    fn read_named_channel(&mut self, line: &mut LineCursor<'_>) -> Result<()> {
        let (name, span) = line.name("a name for the channel")?;
        line.eat(SystemTokenKind::Colon);
        let (from, _) = self.read_process_name(line)?;
        line.expect(
            SystemTokenKind::Arrow,
            "`->`, since a channel with a name goes one way",
        )?;
        let (to, _) = self.read_process_name(line)?;
        let channel = ProcessChannel {
            name: name.into(),
            is_named: true,
            from,
            to,
        };
        self.add_channel(channel, span)?;
        line.expect_end()
    }

    /// Reads a chain such as `a <-> b -> c`, which has a channel for each arrowhead.
    fn read_chain(&mut self, line: &mut LineCursor<'_>) -> Result<()> {
        let (mut left, mut left_span) = self.read_process_name(line)?;
        loop {
            let is_both_ways = line.eat(SystemTokenKind::BothWays);
            if !is_both_ways {
                line.expect(SystemTokenKind::Arrow, "`->` or `<->`")?;
            }
            let (right, right_span) = self.read_process_name(line)?;
            let span = left_span.to(right_span);
            self.add_unnamed_channel(left, right, span)?;
            if is_both_ways {
                self.add_unnamed_channel(right, left, span)?;
            }
            if line.is_at_end() {
                return Ok(());
            }
            left = right;
            left_span = right_span;
        }
    }

    fn add_unnamed_channel(&mut self, from: ProcessId, to: ProcessId, span: Span) -> Result<()> {
        let channel = ProcessChannel {
            name: format!("{}->{}", self[from].name, self[to].name),
            is_named: false,
            from,
            to,
        };
        self.add_channel(channel, span)
    }

    fn add_channel(&mut self, channel: ProcessChannel, span: Span) -> Result<()> {
        self.check_unused(&channel.name, span)?;
        check_limit(limits::PROCESS_CHANNELS, self.channels.len() + 1, span)?;
        self.channels.push(channel);
        Ok(())
    }

    /// Reads `STATE -> STATE (sends | receives) MESSAGE on CHANNEL` into the table of `owner`.
    fn read_rule(&mut self, owner: Option<ProcessId>, line: &mut LineCursor<'_>) -> Result<()> {
        if !line.second_is(SystemTokenKind::Arrow) {
            let expected = "`process`, `channel`, or a rule such as `A -> B sends M on c`";
            return Err(line.expected(expected));
        }
        let (before, start) = line.name("the name of a state")?;
        let Some(owner) = owner.filter(|_| self.has_tables()) else {
            let message = "A rule belongs under a process that starts `in` a state. For a \
                           channel, put `channel` first.";
            return Err(invalid(start, message));
        };
        line.eat(SystemTokenKind::Arrow);
        let (after, _) = line.name("the name of the next state")?;
        let verb = if line.eat_word("sends") {
            TransitionVerb::Sends
        } else if line.eat_word("receives") {
            TransitionVerb::Receives
        } else {
            return Err(line.expected("`sends` or `receives`"));
        };
        let (message, _) = line.name("the name of a message")?;
        if !line.eat_word("on") {
            return Err(line.expected("`on` and a channel"));
        }
        let (channel, channel_span) = self.read_channel_name(line)?;
        let rule = Transition {
            before: self.intern(before),
            verb,
            message: self.intern(message),
            channel,
            after: self.intern(after),
        };
        self.check_own_channel(owner, &rule, channel_span)?;
        self.check_deterministic(owner, &rule, start.to(channel_span))?;
        check_limit(limits::RULES, self[owner].rules.len() + 1, start)?;
        self.processes[owner.0].rules.push(rule);
        line.expect_end()
    }

    /// A process can send only on its outgoing channels, and receive only on its incoming ones.
    fn check_own_channel(&self, owner: ProcessId, rule: &Transition, span: Span) -> Result<()> {
        let channel = &self[rule.channel];
        if channel.end(rule.verb) == owner {
            return Ok(());
        }
        let message = format!(
            "`{}` cannot {} on `{}`, which goes from `{}` to `{}`.",
            self[owner].name,
            infinitive(rule.verb),
            channel.name,
            self[channel.from].name,
            self[channel.to].name
        );
        Err(invalid(span, message))
    }

    /// One move in one state must lead to one next state, or a trace could not be replayed.
    fn check_deterministic(&self, owner: ProcessId, rule: &Transition, span: Span) -> Result<()> {
        let trigger = |rule: &Transition| (rule.before, rule.verb, rule.message, rule.channel);
        if self[owner]
            .rules
            .iter()
            .all(|earlier| trigger(earlier) != trigger(rule))
        {
            return Ok(());
        }
        let verb = infinitive(rule.verb);
        let message = format!(
            "An earlier rule already says what follows if it should {verb} this in this state."
        );
        Err(invalid(span, message))
    }

    fn read_process_name(&self, line: &mut LineCursor<'_>) -> Result<(ProcessId, Span)> {
        let (name, span) = line.name("the name of a process")?;
        let process = self.process_named(name).map_err(|error| error.at(span))?;
        Ok((process, span))
    }

    /// Reads a channel's name, which is `p->q` for a channel that was declared without one.
    fn read_channel_name(&self, line: &mut LineCursor<'_>) -> Result<(ChannelId, Span)> {
        let (first, mut span) = line.name("the name of a channel")?;
        let mut name = first.to_owned();
        if line.eat(SystemTokenKind::Arrow) {
            let (receiver, receiver_span) = line.name("the name of a process")?;
            name = format!("{first}->{receiver}");
            span = span.to(receiver_span);
        }
        let channel = self.channel_named(&name).map_err(|error| error.at(span))?;
        Ok((channel, span))
    }

    fn check_unused(&self, name: &str, span: Span) -> Result<()> {
        let kind = match self.find(name) {
            None => return Ok(()),
            Some(SystemPart::Process(_)) => "process",
            Some(SystemPart::Channel(_)) => "channel",
        };
        Err(invalid(
            span,
            format!("There is already a {kind} called `{name}`."),
        ))
    }

    /// Returns the value for the name of a state or a message, and adds the name if it is new.
    fn intern(&mut self, word: &str) -> ProcessValue {
        if let Some(known) = self.word_named(word) {
            return known;
        }
        self.words.push(word.into());
        ProcessValue::Word(self.words.len() - 1)
    }
}

fn invalid(span: Span, message: impl Into<String>) -> Error {
    Class::WeirInvalidScenario.at(span, message)
}

fn check_limit(limit: Limit, count: usize, span: Span) -> Result<()> {
    limit.check(count as u64).map_err(|error| error.at(span))
}

fn infinitive(verb: TransitionVerb) -> &'static str {
    match verb {
        TransitionVerb::Sends => "send",
        TransitionVerb::Receives => "receive",
    }
}

/// Lists the lines that are not blank.
fn lines<'a>(text: &'a str, tokens: &'a [SystemToken]) -> impl Iterator<Item = LineCursor<'a>> {
    tokens
        .split_inclusive(|token| token.kind == SystemTokenKind::LineEnd)
        .filter(|line| line.len() > 1)
        .map(move |rest| LineCursor { text, rest })
}

/// The unread tokens of one line. The line's end is never consumed, so there is always a next
/// token.
struct LineCursor<'a> {
    /// The text of the whole system.
    text: &'a str,
    rest: &'a [SystemToken],
}

impl<'a> LineCursor<'a> {
    fn is_at_end(&self) -> bool {
        self.rest[0].kind == SystemTokenKind::LineEnd
    }

    fn second_is(&self, kind: SystemTokenKind) -> bool {
        self.rest.get(1).is_some_and(|token| token.kind == kind)
    }

    /// Consumes the next token if it is of this kind.
    fn eat(&mut self, kind: SystemTokenKind) -> bool {
        let is_next = !self.is_at_end() && self.rest[0].kind == kind;
        if is_next {
            self.rest = &self.rest[1..];
        }
        is_next
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.rest[0].span.of(self.text) == word && self.eat(SystemTokenKind::Word)
    }

    /// Consumes a token of this kind, or fails with an error that says `what` was expected.
    fn expect(&mut self, kind: SystemTokenKind, what: &str) -> Result<Span> {
        let span = self.rest[0].span;
        if !self.eat(kind) {
            return Err(self.expected(what));
        }
        Ok(span)
    }

    fn expect_end(&self) -> Result<()> {
        if !self.is_at_end() {
            return Err(self.expected("the end of the line"));
        }
        Ok(())
    }

    fn name(&mut self, what: &str) -> Result<(&'a str, Span)> {
        let span = self.expect(SystemTokenKind::Word, what)?;
        let name = span.of(self.text);
        check_limit(limits::NAME_LETTERS, name.chars().count(), span)?;
        if RESERVED.contains(&name) {
            let message = format!("`{name}` has a meaning of its own, and cannot be a name.");
            return Err(invalid(span, message));
        }
        Ok((name, span))
    }

    fn expected(&self, what: &str) -> Error {
        let span = self.rest[0].span;
        if self.is_at_end() {
            let end = Span::from(span.start..span.start);
            return invalid(end, format!("Expected {what}, but the line ends."));
        }
        let found = span.of(self.text);
        invalid(span, format!("Expected {what}, but found `{found}`."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_of_arrows_makes_a_channel_for_each_direction() {
        let text = "channel a <-> b -> c # a comment\r\nprocess a has $5\nprocess b\nprocess c";
        let system = System::parse(text).unwrap();
        let names: Vec<&String> = system
            .channels
            .iter()
            .map(|channel| &channel.name)
            .collect();
        assert_eq!(names, ["a->b", "b->a", "b->c"]);
        assert_eq!(system.currency, Some(Currency::Money));
        assert_eq!(system.total(), 5);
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
