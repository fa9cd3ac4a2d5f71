//! Small random changes to valid input.
//!
//! Pure noise is refused by the first check that it meets. A mutant that is almost valid gets past
//! the parser, and reaches the planner and the operators. The values that are put in lie at the
//! edges of their types, where mistakes are likeliest.

use serde_json::{Value, json};

use crate::base::lexer::{Token, TokenKind, tokens};
use crate::base::settings::{self, Engine};
use crate::scenario::Scenario;
use crate::sim::Random;

const NUMBERS: [&str; 14] = [
    "0",
    "1",
    "-1",
    "0.5",
    "39",
    "2147483647",
    "-2147483648",
    "4294967295",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "1e308",
    "99999999999999999999999999999999999999",
    "0.00000000000000000000000000000000000001",
];
const STRINGS: [&str; 12] = [
    "",
    " ",
    "é",
    "𝄞İß",
    "0",
    "-1",
    "%",
    "9999999999",
    "9999-12-31 23:59:59",
    "0001-01-01",
    "$[",
    "9223372036854775807 ms",
];
/// Pieces of syntax that open or close something, or that a lexer may not expect.
const SCRAPS: [&str; 18] = [
    "(", ")", "'", "\"", "`", "\\", ",", ".", "*", "\n", "\0", "é", "\u{2003}", "/*", "[[", "{",
    "=", " NULL ",
];

pub struct Mutator(Random);

impl Mutator {
    pub fn new(seed: u64, target: &str) -> Mutator {
        Mutator(Random::new(seed, target))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.below(bound as u32) as usize
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    pub fn flip_bit<'a>(&mut self, bytes: &'a mut [u8]) -> &'a [u8] {
        bytes[self.below(bytes.len())] ^= 1 << self.below(8);
        bytes
    }

    /// Cuts, repeats or adds a few characters.
    pub fn text(&mut self, text: &str) -> String {
        let start = text.floor_char_boundary(self.below(text.len() + 1));
        let end = text.floor_char_boundary(start + self.below(12));
        let middle = match self.below(5) {
            0 => return text[..start].to_owned(),
            1 => String::new(),
            2 => text[start..end].repeat(*self.pick(&[2, 3, 1_000])),
            3 => format!("{}{}", self.pick(&NUMBERS), &text[start..end]),
            _ => format!("{}{}", self.pick(&SCRAPS), &text[start..end]),
        };
        format!("{}{middle}{}", &text[..start], &text[end..])
    }

    /// Changes a token of `sql`, and sometimes several. A token is mostly replaced by another of
    /// its kind, which may come from `donor`, so that the mutant gets past the parser.
    pub fn sql(&mut self, sql: &str, donor: &str) -> String {
        let own = tokens(sql, Engine::Spark);
        let others = tokens(donor, Engine::Spark);
        // The later of two draws favours the query, which comes last.
        let position = self.below(own.len()).max(self.below(own.len()));
        let Token { kind, span } = own[position];
        let new = match (self.below(8), kind) {
            (0, _) => return self.text(sql),
            (1, _) => self.phrase(donor, &others),
            (2, _) => self
                .phrase(sql, &own[position..])
                .repeat(*self.pick(&[0, 2, 300])),
            (3, _) => "NULL".to_owned(),
            (_, TokenKind::Number) => self.pick(&NUMBERS).to_string(),
            (4, TokenKind::String) => self.text(span.of(sql)),
            (_, TokenKind::String) => format!("'{}'", self.pick(&STRINGS)),
            _ => {
                let (text, all) = *self.pick(&[(sql, &own), (donor, &others)]);
                let alike: Vec<&Token> = all.iter().filter(|token| token.kind == kind).collect();
                alike
                    .get(self.below(alike.len()))
                    .map_or("", |token| token.span.of(text))
                    .to_owned()
            }
        };
        let mutant = format!("{} {new} {}", &sql[..span.start], &sql[span.end..]);
        if self.below(4) == 0 {
            self.sql(&mutant, donor)
        } else {
            mutant
        }
    }

    /// Picks a few consecutive tokens, each followed by a space.
    fn phrase(&mut self, sql: &str, tokens: &[Token]) -> String {
        tokens
            .iter()
            .skip(self.below(tokens.len()))
            .take(1 + self.below(6))
            .map(|next| next.span.of(sql).to_owned() + " ")
            .collect()
    }

    /// Changes one value, at any depth, mostly to another of its type.
    pub fn json(&mut self, mut root: Value) -> String {
        let mut value = &mut root;
        while let count @ 1.. = child_count(value) {
            let position = self.below(count);
            value = match value {
                Value::Object(fields) => fields.values_mut().nth(position).unwrap(),
                items => &mut items[position],
            };
        }
        *value = match (&*value, self.below(8)) {
            (_, 0) => self
                .pick(&[json!(null), json!([]), json!({}), json!(true)])
                .clone(),
            (_, 1) => return self.text(&root.to_string()),
            (Value::String(_), 2) => json!(self.pick(&STRINGS)),
            (Value::String(text), _) => json!(self.text(text)),
            _ => self.pick(&NUMBERS).parse().unwrap(),
        };
        root.to_string()
    }

    /// Turns a knob to an extreme, or does something to the job, as few scenarios of the corpus do.
    pub fn with_setting_and_action(&mut self, mut scenario: Scenario) -> Scenario {
        let settings: Vec<_> = settings::implemented_for(scenario.mode.engine()).collect();
        let at_ms = self.below(3_000);
        let count = *self.pick(&[0, 1, 3, 128, u32::MAX]);
        let target = self.pick(&["stage.0", "source.0"]);
        let time = self.pick(&STRINGS);
        let actions = [
            json!({ "do": "crash", "at_ms": at_ms }),
            json!({ "do": "rescale", "at_ms": at_ms, "parallelism": count }),
            json!({ "do": "slow", "at_ms": at_ms, "target": target, "factor": count }),
            json!({ "do": "close", "at_ms": at_ms, "table": "clicks", "partition": count }),
            json!({ "do": "watermark", "at_ms": at_ms, "table": "clicks", "time": time }),
        ];
        if self.below(3) == 0 {
            // A few of these are no valid action, such as slowing by a factor of 0.
            if let Ok(action) = serde_json::from_value(self.pick(&actions).clone()) {
                scenario.actions.push(action);
            }
        } else {
            let number = self.pick(&NUMBERS);
            let unit = self.pick(&["", "", " ms", " d"]);
            let value = format!("{number}{unit}");
            scenario
                .settings
                .insert(self.pick(&settings).key.into(), value);
        }
        scenario
    }
}

fn child_count(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.len(),
        Value::Object(fields) => fields.len(),
        _ => 0,
    }
}
