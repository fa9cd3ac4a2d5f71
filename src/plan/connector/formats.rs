//! Formats, which say how a connector's bytes stand for rows. In Flink a format is a
//! `DecodingFormat` and an `EncodingFormat`.
//!
//! Rows that the script inserts are never encoded, so of most formats Weir needs to know only
//! whether they can hold changes. It can also decode CSV, JSON and Debezium JSON, from a file or
//! from a row that an action adds.

use super::treatment::OptionList;
use crate::base::error::{Class, Result, did_you_mean};
use crate::data::Dialect;
use crate::formats::TextFormat;
use crate::sql::ast::Name;

/// The value of a `format`, `value.format` or `key.format` option.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum MessageFormat {
    Csv,
    Json,
    Raw,
    Avro,
    ConfluentAvro,
    Protobuf,
    Parquet,
    Orc,
    DebeziumJson,
    DebeziumAvro,
    CanalJson,
    MaxwellJson,
    OggJson,
}

const NAMES: &[(&str, MessageFormat)] = &[
    ("csv", MessageFormat::Csv),
    ("json", MessageFormat::Json),
    ("raw", MessageFormat::Raw),
    ("avro", MessageFormat::Avro),
    ("avro-confluent", MessageFormat::ConfluentAvro),
    ("protobuf", MessageFormat::Protobuf),
    ("parquet", MessageFormat::Parquet),
    ("orc", MessageFormat::Orc),
    ("debezium-json", MessageFormat::DebeziumJson),
    ("debezium-avro-confluent", MessageFormat::DebeziumAvro),
    ("canal-json", MessageFormat::CanalJson),
    ("maxwell-json", MessageFormat::MaxwellJson),
    ("ogg-json", MessageFormat::OggJson),
];

/// The options that every JSON format has for writing.
const JSON_ENCODING: &str = "map-null-key.mode map-null-key.literal \
                             encode.decimal-as-plain-number encode.ignore-null-fields";

/// The options that every JSON format has for reading.
const JSON_DECODING: &str = "ignore-parse-errors timestamp-format.standard";

/// The options of the formats that use Confluent's schema registry.
const SCHEMA_REGISTRY: &str =
    "url subject schema schema-registry.* basic-auth.* bearer-auth.* ssl.* properties properties.*";

impl MessageFormat {
    pub fn named(name: &Name) -> Result<MessageFormat> {
        if let Some((_, format)) = NAMES.iter().find(|(known, _)| *known == name.text) {
            return Ok(*format);
        }
        let hint = did_you_mean(&name.text, NAMES.iter().map(|(known, _)| *known));
        // Anyone can write a format, so only a name close to a known one is taken for a mistake.
        let class = if hint.is_empty() {
            Class::WeirUnsupported
        } else {
            Class::WeirInvalidQuery
        };
        let message = format!("Weir knows no format `{}`.{hint}", name.text);
        Err(class.at(name.span, message))
    }

    pub fn name(self) -> &'static str {
        let entry = NAMES.iter().find(|(_, format)| *format == self);
        let (name, _) = entry.expect("every format has a name");
        name
    }

    /// Whether a record can update or delete a row.
    pub fn is_changelog(self) -> bool {
        matches!(
            self,
            Self::DebeziumJson
                | Self::DebeziumAvro
                | Self::CanalJson
                | Self::MaxwellJson
                | Self::OggJson
        )
    }

    /// Whether a file sink has to close its files at each checkpoint, because a half-written one
    /// cannot be continued. Flink writes CSV in this way too.
    pub fn is_bulk(self) -> bool {
        matches!(self, Self::Csv | Self::Avro | Self::Parquet | Self::Orc)
    }

    /// A reader with the format's default options, or `None` if Weir cannot decode the format.
    pub fn reader(self, dialect: Dialect) -> Option<TextFormat> {
        match self {
            Self::Csv => Some(TextFormat::csv(dialect)),
            Self::Json => Some(TextFormat::json(dialect)),
            Self::DebeziumJson => Some(TextFormat::debezium(dialect)),
            _ => None,
        }
    }

    /// The format's options, without the prefix that names the format. Those that are applied go to
    /// its reader, which may refuse their values.
    pub fn options(self) -> Vec<OptionList> {
        let applied = |applied| OptionList {
            applied,
            ..OptionList::EMPTY
        };
        let inert = |inert| OptionList {
            inert,
            ..OptionList::EMPTY
        };
        match self {
            Self::Csv => vec![
                applied(
                    "field-delimiter quote-character disable-quote-character allow-comments \
                     ignore-parse-errors null-literal array-element-delimiter escape-character \
                     trim-spaces empty-string-as-null allow-trailing-comma \
                     fail-on-missing-columns ignore-trailing-unmappable",
                ),
                inert("write-bigdecimal-in-scientific-notation"),
            ],
            Self::Json => vec![
                applied(JSON_DECODING),
                applied("fail-on-missing-field"),
                inert("decode.json-parser.enabled"),
                inert(JSON_ENCODING),
            ],
            Self::DebeziumJson => vec![
                applied(JSON_DECODING),
                applied("schema-include"),
                inert(JSON_ENCODING),
            ],
            Self::CanalJson => {
                vec![
                    inert(JSON_DECODING),
                    inert("database.include table.include"),
                    inert(JSON_ENCODING),
                ]
            }
            Self::MaxwellJson | Self::OggJson => vec![inert(JSON_DECODING), inert(JSON_ENCODING)],
            Self::Raw => vec![inert("charset endianness")],
            Self::Avro => vec![inert("encoding codec timestamp_mapping.legacy")],
            Self::ConfluentAvro | Self::DebeziumAvro => vec![inert(SCHEMA_REGISTRY)],
            Self::Protobuf => {
                vec![inert(
                    "message-class-name ignore-parse-errors read-default-values \
                     write-null-string-literal",
                )]
            }
            // These formats pass any option on to their library, where it sets how a file is laid
            // out.
            Self::Parquet | Self::Orc => vec![inert("*")],
        }
    }
}
