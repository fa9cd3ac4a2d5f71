//! The connectors that Weir can stand in for, and what each of them does.

use super::option_lists as lists;
use super::option_lists::OptionList;
use crate::base::error::{Class, Error, Result, did_you_mean};
use crate::sql::ast::Name;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Connector {
    FileSystem,
    DataGen,
    Print,
    BlackHole,
    Kafka,
    UpsertKafka,
    Pulsar,
    Kinesis,
    Firehose,
    Jdbc,
    HBase,
    MongoDb,
    Redis,
    Elasticsearch,
    OpenSearch,
    DynamoDb,
    Doris,
    StarRocks,
    ClickHouse,
    MySqlCdc,
    /// The change data capture of any other database.
    Cdc,
    Paimon,
    Iceberg,
    Hudi,
}

const NAMES: &[(&str, Connector)] = &[
    ("filesystem", Connector::FileSystem),
    ("datagen", Connector::DataGen),
    ("print", Connector::Print),
    ("blackhole", Connector::BlackHole),
    ("kafka", Connector::Kafka),
    ("upsert-kafka", Connector::UpsertKafka),
    ("pulsar", Connector::Pulsar),
    ("kinesis", Connector::Kinesis),
    ("kinesis-legacy", Connector::Kinesis),
    ("firehose", Connector::Firehose),
    ("jdbc", Connector::Jdbc),
    ("hbase", Connector::HBase),
    ("hbase-1.4", Connector::HBase),
    ("hbase-2.2", Connector::HBase),
    ("hbase-2.6", Connector::HBase),
    ("mongodb", Connector::MongoDb),
    ("redis", Connector::Redis),
    ("elasticsearch-6", Connector::Elasticsearch),
    ("elasticsearch-7", Connector::Elasticsearch),
    ("elasticsearch-8", Connector::Elasticsearch),
    ("opensearch", Connector::OpenSearch),
    ("opensearch-2", Connector::OpenSearch),
    ("dynamodb", Connector::DynamoDb),
    ("doris", Connector::Doris),
    ("starrocks", Connector::StarRocks),
    ("clickhouse", Connector::ClickHouse),
    ("mysql-cdc", Connector::MySqlCdc),
    ("postgres-cdc", Connector::Cdc),
    ("oracle-cdc", Connector::Cdc),
    ("sqlserver-cdc", Connector::Cdc),
    ("db2-cdc", Connector::Cdc),
    ("mongodb-cdc", Connector::Cdc),
    ("tidb-cdc", Connector::Cdc),
    ("oceanbase-cdc", Connector::Cdc),
    ("vitess-cdc", Connector::Cdc),
    ("paimon", Connector::Paimon),
    ("iceberg", Connector::Iceberg),
    ("hudi", Connector::Hudi),
];

/// Real connectors whose behaviour Weir has no description of.
const UNSUPPORTED: &str = "bigquery cassandra cloudwatch delta dynamic-kafka faker fluss hive \
                           http kudu legacy-csv prometheus pubsub python-input-format rabbitmq \
                           rest-lookup sqs upsert-pulsar values";

/// What a connector does when no option says otherwise.
pub(super) struct Traits {
    /// `None` if it can only be written.
    pub source: Option<Boundedness>,
    /// Whether a join can ask it for the rows of one key.
    pub is_lookup: bool,
    pub changelog: ChangelogMode,
    /// `None` if it can only be read.
    pub sink: Option<Delivery>,
    pub options: &'static OptionList,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Boundedness {
    Bounded,
    Unbounded,
}

/// The changes that a table can hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ChangelogMode {
    /// Only inserts, unless its format can write down changes, as Debezium's does.
    OfFormat,
    /// A log in which a row replaces the earlier one with its primary key. A reader sees each
    /// change.
    UpsertLog,
    /// A database, which keeps one row for each primary key. A reader sees only the latest.
    KeyedStore,
    /// Inserts, updates and deletes, each as it comes.
    All,
}

/// When a sink's rows become visible.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Delivery {
    /// At once, so that a replay writes them again.
    AtLeastOnce,
    /// At once, unless this option asks for transactions.
    ChosenBy(&'static str),
    /// When a checkpoint completes.
    ExactlyOnce,
    /// When a checkpoint completes after their file has been closed.
    RolledFiles,
}

impl Connector {
    pub fn named(name: &Name) -> Result<Connector> {
        if let Some((_, connector)) = NAMES.iter().find(|(known, _)| *known == name.text) {
            return Ok(*connector);
        }
        let advice = " To try the query, use `kafka` for a stream or `jdbc` for a database.";
        if UNSUPPORTED.split(' ').any(|real| real == name.text) {
            let mut error = Error::unsupported(format!("the connector `{}`", name.text));
            error.message += advice;
            return Err(error.at(name.span));
        }
        // Anyone can write a connector, so only a name that is close to a known one is taken for a
        // mistake.
        let unknown = format!("Weir knows no connector `{}`.", name.text);
        let hint = did_you_mean(&name.text, NAMES.iter().map(|(known, _)| *known));
        Err(match hint.is_empty() {
            true => Class::WeirUnsupported.at(name.span, unknown + advice),
            false => Class::WeirInvalidQuery.at(name.span, unknown + &hint),
        })
    }

    pub fn traits(self) -> Traits {
        use Boundedness::{Bounded, Unbounded};
        use ChangelogMode::{All, KeyedStore, OfFormat, UpsertLog};
        use Delivery::{AtLeastOnce, ChosenBy, ExactlyOnce, RolledFiles};
        const KAFKAS_CHOICE: Delivery = ChosenBy("sink.delivery-guarantee");
        const PULSARS_CHOICE: Delivery = ChosenBy("pulsar.sink.deliveryGuarantee");

        let (source, is_lookup, changelog, sink, options) = match self {
            Self::FileSystem => (
                Some(Bounded),
                false,
                OfFormat,
                Some(RolledFiles),
                &lists::FILESYSTEM,
            ),
            // A generator without a last row never reaches its end.
            Self::DataGen => (Some(Bounded), false, OfFormat, None, &lists::DATAGEN),
            Self::Print => (None, false, All, Some(AtLeastOnce), &lists::PRINT),
            Self::BlackHole => (None, false, All, Some(AtLeastOnce), &lists::BLACKHOLE),
            Self::Kafka => (
                Some(Unbounded),
                false,
                OfFormat,
                Some(KAFKAS_CHOICE),
                &lists::KAFKA,
            ),
            Self::UpsertKafka => (
                Some(Unbounded),
                false,
                UpsertLog,
                Some(KAFKAS_CHOICE),
                &lists::UPSERT_KAFKA,
            ),
            Self::Pulsar => (
                Some(Unbounded),
                false,
                OfFormat,
                Some(PULSARS_CHOICE),
                &lists::PULSAR,
            ),
            Self::Kinesis => (
                Some(Unbounded),
                false,
                OfFormat,
                Some(AtLeastOnce),
                &lists::KINESIS,
            ),
            Self::Firehose => (None, false, OfFormat, Some(AtLeastOnce), &lists::FIREHOSE),
            Self::Jdbc => (
                Some(Bounded),
                true,
                KeyedStore,
                Some(AtLeastOnce),
                &lists::JDBC,
            ),
            Self::HBase => (
                Some(Bounded),
                true,
                KeyedStore,
                Some(AtLeastOnce),
                &lists::HBASE,
            ),
            Self::MongoDb => (
                Some(Bounded),
                true,
                KeyedStore,
                Some(AtLeastOnce),
                &lists::MONGODB,
            ),
            Self::Redis => (
                Some(Bounded),
                true,
                KeyedStore,
                Some(AtLeastOnce),
                &lists::REDIS,
            ),
            Self::Elasticsearch => (
                Some(Bounded),
                true,
                KeyedStore,
                Some(AtLeastOnce),
                &lists::SEARCH_INDEX,
            ),
            Self::OpenSearch => (
                None,
                false,
                KeyedStore,
                Some(AtLeastOnce),
                &lists::SEARCH_INDEX,
            ),
            Self::DynamoDb => (None, false, KeyedStore, Some(AtLeastOnce), &lists::DYNAMODB),
            Self::Doris => (
                Some(Bounded),
                true,
                KeyedStore,
                Some(ExactlyOnce),
                &lists::DORIS,
            ),
            Self::StarRocks => (
                Some(Bounded),
                true,
                KeyedStore,
                Some(ChosenBy("sink.semantic")),
                &lists::STARROCKS,
            ),
            Self::ClickHouse => (
                Some(Bounded),
                true,
                KeyedStore,
                Some(AtLeastOnce),
                &lists::CLICKHOUSE,
            ),
            Self::MySqlCdc | Self::Cdc => (Some(Unbounded), false, UpsertLog, None, &lists::CDC),
            Self::Paimon => (
                Some(Unbounded),
                true,
                KeyedStore,
                Some(ExactlyOnce),
                &lists::PAIMON,
            ),
            Self::Iceberg => (
                Some(Bounded),
                false,
                KeyedStore,
                Some(ExactlyOnce),
                &lists::ICEBERG,
            ),
            Self::Hudi => (
                Some(Bounded),
                false,
                KeyedStore,
                Some(ExactlyOnce),
                &lists::HUDI,
            ),
        };
        Traits {
            source,
            is_lookup,
            changelog,
            sink,
            options,
        }
    }

    /// Whether its tables have to declare a primary key, unless an option lifts that.
    pub fn needs_primary_key(self) -> bool {
        matches!(self, Self::UpsertKafka | Self::MySqlCdc)
    }

    /// Whether it ships with Flink. Only then is the list of its options known to be whole, since
    /// the others have releases of their own.
    pub fn is_built_in(self) -> bool {
        matches!(
            self,
            Self::FileSystem | Self::DataGen | Self::Print | Self::BlackHole
        )
    }

    /// Whether each partition makes its own watermarks inside the source. After any other source,
    /// Flink plans a separate operator for them, the watermark assigner.
    pub fn generates_watermarks(self) -> bool {
        matches!(
            self,
            Self::Kafka | Self::UpsertKafka | Self::Pulsar | Self::Kinesis | Self::Paimon
        )
    }
}
