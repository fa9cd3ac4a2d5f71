//! The connectors that Weir can stand in for, and what each of them does.
//!
//! To a job's result, only a few things about a connector matter: whether its source ends, whether
//! a join can look a key up in it, which changes it can hold, and when its sink's rows become
//! visible. Those are its [`ConnectorTraits`], and most connectors have the traits of a message
//! queue or of a database. In Flink they follow from the interfaces that the connector implements,
//! such as `ScanTableSource` and `LookupTableSource`.

use super::option_lists;
use super::treatment::OptionList;
use crate::base::error::{Class, Error, Result, did_you_mean};
use crate::sql::ast::Name;

/// The value of a table's `connector` option.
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

/// The names of the connectors, which Flink calls factory identifiers.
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

/// Real connectors whose behaviour Weir has no description of, separated by spaces.
const UNSUPPORTED: &str = "bigquery cassandra cloudwatch delta dynamic-kafka faker fluss hive \
                           http kudu legacy-csv prometheus pubsub python-input-format rabbitmq \
                           rest-lookup sqs upsert-pulsar values";

/// What a connector does when no option says otherwise.
pub(super) struct ConnectorTraits {
    /// `None` if the connector can only be written.
    pub source: Option<Boundedness>,
    /// Whether a join can ask the connector for the rows of one key.
    pub is_lookup: bool,
    pub changelog: ChangelogMode,
    /// `None` if the connector can only be read.
    pub sink: Option<Visibility>,
}

/// The traits of a message queue: an endless log that is read in order.
const QUEUE: ConnectorTraits = ConnectorTraits {
    source: Some(Boundedness::Unbounded),
    is_lookup: false,
    changelog: ChangelogMode::OfFormat,
    sink: Some(Visibility::AtLeastOnce),
};

/// The traits of a database: one row for each key, which can be scanned once or looked up.
const DATABASE: ConnectorTraits = ConnectorTraits {
    source: Some(Boundedness::Bounded),
    is_lookup: true,
    changelog: ChangelogMode::KeyedStore,
    sink: Some(Visibility::AtLeastOnce),
};

impl ConnectorTraits {
    fn source(self, boundedness: Boundedness) -> Self {
        ConnectorTraits {
            source: Some(boundedness),
            ..self
        }
    }

    fn changelog(self, changelog: ChangelogMode) -> Self {
        ConnectorTraits { changelog, ..self }
    }

    fn sink(self, delivery: Visibility) -> Self {
        ConnectorTraits {
            sink: Some(delivery),
            ..self
        }
    }

    fn without_lookup(self) -> Self {
        ConnectorTraits {
            is_lookup: false,
            ..self
        }
    }

    fn read_only(self) -> Self {
        ConnectorTraits { sink: None, ..self }
    }

    fn write_only(self) -> Self {
        ConnectorTraits {
            source: None,
            is_lookup: false,
            ..self
        }
    }
}

/// Whether a source ends after its last row, or waits for more. Flink has an enum of the same name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Boundedness {
    Bounded,
    Unbounded,
}

/// The changes that a table can hold. Flink's class of the same name lists them as kinds of row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ChangelogMode {
    /// Only inserts, unless its format can encode changes, as Debezium's does.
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
pub(super) enum Visibility {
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
        if hint.is_empty() {
            Err(Class::WeirUnsupported.at(name.span, unknown + advice))
        } else {
            Err(Class::WeirInvalidQuery.at(name.span, unknown + &hint))
        }
    }

    pub fn traits(self) -> ConnectorTraits {
        use Boundedness::{Bounded, Unbounded};
        use ChangelogMode::{All, UpsertLog};
        use Visibility::{ChosenBy, ExactlyOnce, RolledFiles};
        match self {
            Self::FileSystem => QUEUE.source(Bounded).sink(RolledFiles),
            // A generator without a last row never reaches its end, so it can count as bounded.
            Self::DataGen => QUEUE.source(Bounded).read_only(),
            Self::Print | Self::BlackHole => QUEUE.changelog(All).write_only(),

            Self::Kafka => QUEUE.sink(ChosenBy("sink.delivery-guarantee")),
            Self::UpsertKafka => Self::Kafka.traits().changelog(UpsertLog),
            Self::Pulsar => QUEUE.sink(ChosenBy("pulsar.sink.deliveryGuarantee")),
            Self::Kinesis => QUEUE,
            Self::Firehose => QUEUE.write_only(),
            Self::MySqlCdc | Self::Cdc => QUEUE.changelog(UpsertLog).read_only(),

            Self::Jdbc | Self::HBase | Self::MongoDb | Self::Redis => DATABASE,
            Self::Elasticsearch | Self::ClickHouse => DATABASE,
            Self::OpenSearch | Self::DynamoDb => DATABASE.write_only(),
            Self::Doris => DATABASE.sink(ExactlyOnce),
            Self::StarRocks => DATABASE.sink(ChosenBy("sink.semantic")),

            Self::Paimon => DATABASE.source(Unbounded).sink(ExactlyOnce),
            Self::Iceberg | Self::Hudi => DATABASE.without_lookup().sink(ExactlyOnce),
        }
    }

    /// The connector's own options, apart from those that all tables have.
    pub fn options(self) -> OptionList {
        match self {
            Self::FileSystem => option_lists::FILESYSTEM,
            Self::DataGen => option_lists::DATAGEN,
            Self::Print => option_lists::PRINT,
            Self::BlackHole => option_lists::BLACKHOLE,
            Self::Kafka => option_lists::KAFKA,
            Self::UpsertKafka => option_lists::UPSERT_KAFKA,
            Self::Pulsar => option_lists::PULSAR,
            Self::Kinesis => option_lists::KINESIS,
            Self::Firehose => option_lists::FIREHOSE,
            Self::Jdbc => option_lists::JDBC,
            Self::HBase => option_lists::HBASE,
            Self::MongoDb => option_lists::MONGODB,
            Self::Redis => option_lists::REDIS,
            Self::Elasticsearch | Self::OpenSearch => option_lists::SEARCH_INDEX,
            Self::DynamoDb => option_lists::DYNAMODB,
            Self::Doris => option_lists::DORIS,
            Self::StarRocks => option_lists::STARROCKS,
            Self::ClickHouse => option_lists::CLICKHOUSE,
            Self::MySqlCdc | Self::Cdc => option_lists::CDC,
            Self::Paimon => option_lists::PAIMON,
            Self::Iceberg => option_lists::ICEBERG,
            Self::Hudi => option_lists::HUDI,
        }
    }

    /// Whether the connector's tables have to declare a primary key, unless an option lifts that.
    pub fn needs_primary_key(self) -> bool {
        matches!(self, Self::UpsertKafka | Self::MySqlCdc)
    }

    /// Whether the connector ships with Flink. Only then is the list of its options known to be
    /// complete, since the others have releases of their own.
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
