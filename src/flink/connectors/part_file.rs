//! The file that a file sink is writing, and when it is closed.
//!
//! A checkpoint commits only files that are closed. A file of JSON lines can be continued after a
//! crash, so a checkpoint leaves it open and notes how far it had got. Its rows then stay hidden,
//! however many checkpoints complete, until the *rolling policy* closes it: by default after 30
//! minutes.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::base::units::Bytes;
use crate::data::{DataType, Dialect, Field, Row, Value};
use crate::plan::RollingPolicy;
use crate::sim::Time;

/// How a sink fills and closes its files: its format, and Flink's `RollingPolicy`.
pub struct Rolling {
    pub policy: RollingPolicy,
    pub dialect: Dialect,
    pub fields: Vec<Field>,
}

impl Rolling {
    /// The length of a row's line of JSON.
    fn line_bytes(&self, row: &Row) -> u64 {
        let mut bytes = "{\n".len();
        for (field, value) in self.fields.iter().zip(row) {
            let name = Json::from(field.name.as_str()).to_string();
            // After the last value, the closing brace takes the comma's place.
            bytes += name.len() + ":".len() + self.json_of(field, value).len() + ",".len();
        }
        bytes as u64
    }

    fn json_of(&self, field: &Field, value: &Value) -> String {
        let is_unquoted = field.data_type.is_numeric() || field.data_type == DataType::Boolean;
        match self.dialect.print(value.cell(), field.data_type) {
            Some(text) if is_unquoted => text,
            text => Json::from(text).to_string(),
        }
    }
}

/// A file in progress, after Flink's `PartFileInfo`. Its rows are the latest that its writer holds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PartFile {
    rows: u64,
    bytes: u64,
    opened_ms: u64,
    /// When its latest row was written.
    written_ms: u64,
}

impl PartFile {
    pub fn open(now: Time) -> PartFile {
        PartFile {
            rows: 0,
            bytes: 0,
            opened_ms: now.millis(),
            written_ms: now.millis(),
        }
    }

    pub fn rows(self) -> u64 {
        self.rows
    }

    pub fn append(&mut self, row: &Row, rolling: &Rolling, now: Time) {
        self.rows += 1;
        self.bytes += rolling.line_bytes(row);
        self.written_ms = now.millis();
    }

    /// When the file is closed if no more rows come. One that is too large is closed by the next
    /// row or checkpoint. One that is too old or too quiet waits for the policy's next periodic
    /// check.
    pub fn closes_at(self, policy: RollingPolicy) -> Time {
        if Bytes(self.bytes) > policy.file_size {
            return Time::from_millis(self.written_ms);
        }
        let too_old_ms = self.opened_ms + policy.rollover_interval.whole_millis();
        let too_quiet_ms = self.written_ms + policy.inactivity_interval.whole_millis();
        let due_ms = too_old_ms.min(too_quiet_ms);
        Time::from_millis(due_ms.next_multiple_of(policy.check_interval.whole_millis()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::settings::Engine;
    use crate::sim::Duration;

    #[test]
    fn a_file_closes_at_the_first_check_after_an_interval_or_once_it_is_too_large() {
        let policy = RollingPolicy {
            file_size: Bytes(20),
            rollover_interval: Duration::millis(10_000),
            inactivity_interval: Duration::millis(4000),
            check_interval: Duration::millis(3000),
        };
        let field = |name: &str, data_type| Field {
            name: name.into(),
            data_type,
            length: Default::default(),
        };
        let fields = vec![field("n", DataType::Int), field("s", DataType::String)];
        let rolling = Rolling {
            policy,
            dialect: Dialect::in_utc(Engine::Flink),
            fields,
        };
        let row = vec![Value::Int(12), Value::Text("a".into())];
        assert_eq!(
            rolling.line_bytes(&row),
            "{\"n\":12,\"s\":\"a\"}\n".len() as u64
        );

        let mut file = PartFile::open(Time::from_millis(500));
        file.append(&row, &rolling, Time::from_millis(500));
        assert_eq!(file.closes_at(policy), Time::from_millis(6000));
        file.append(&row, &rolling, Time::from_millis(700));
        assert_eq!(file.closes_at(policy), Time::from_millis(700));
    }
}
