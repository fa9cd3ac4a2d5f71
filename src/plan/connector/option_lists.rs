//! The options of each connector, by how Weir treats them.
//!
//! Those of the built-in connectors are what their factories declare in Flink 2.3.0. The others
//! follow each connector's documentation. An option that is in no list is refused. [`OptionList`]
//! explains how the lists are written.

use super::treatment::OptionList;

/// The options of every table: Weir's own, and those that Flink handles for all connectors.
pub(super) const COMMON: OptionList = OptionList {
    applied: "connector weir.stay-open weir.lookup weir.rows-per-second weir.partitions \
              weir.partition-column weir.partition-per-file weir.arrival-column \
              source.monitor-interval scan.parallelism scan.watermark.idle-timeout \
              scan.watermark.emit.strategy",
    inert: "property-version",
    unsimulated: "",
    unsupported: "scan.watermark.alignment.group scan.watermark.alignment.max-drift \
                  scan.watermark.alignment.update-interval=1s",
};

/// The options of every table that a lookup join can read.
pub(super) const LOOKUP: OptionList = OptionList {
    applied: "lookup.cache lookup.cache.max-rows lookup.cache.ttl",
    inert: "lookup.max-retries lookup.retry.interval lookup.async \
            lookup.cache.caching-missing-key lookup.partial-cache.max-rows \
            lookup.partial-cache.expire-after-write lookup.partial-cache.expire-after-access \
            lookup.partial-cache.cache-missing-key lookup.partial-cache.caching-missing-key \
            lookup.full-cache.*",
    ..OptionList::EMPTY
};

pub(super) const FILESYSTEM: OptionList = OptionList {
    applied: "path format auto-compaction sink.rolling-policy.file-size \
              sink.rolling-policy.rollover-interval sink.rolling-policy.inactivity-interval \
              sink.rolling-policy.check-interval",
    // Committing a partition only tells other systems about it. Its files are visible before that.
    inert: "source.report-statistics compaction.file-size partition.default-name \
            partition.time-extractor.kind partition.time-extractor.class \
            partition.time-extractor.timestamp-formatter \
            partition.time-extractor.timestamp-pattern sink.partition-commit.trigger \
            sink.partition-commit.delay sink.partition-commit.watermark-time-zone \
            sink.partition-commit.policy.kind sink.partition-commit.policy.class \
            sink.partition-commit.policy.class.parameters sink.partition-commit.success-file.name",
    unsimulated: "sink.parallelism sink.shuffle-by-partition.enable",
    unsupported: "source.path.regex-pattern",
};

pub(super) const DATAGEN: OptionList = OptionList {
    applied: "rows-per-second number-of-rows weir.burst-rows weir.rate-changes",
    ..OptionList::EMPTY
};

/// The options of each column of a `datagen` table. They come after `fields.<name>.`.
pub(super) const DATAGEN_COLUMN: OptionList = OptionList {
    applied: "kind start end min max length var-len max-past null-rate weir.skew weir.values",
    ..OptionList::EMPTY
};

pub(super) const PRINT: OptionList = OptionList {
    inert: "print-identifier standard-error",
    unsimulated: "sink.parallelism",
    ..OptionList::EMPTY
};

pub(super) const BLACKHOLE: OptionList = OptionList::EMPTY;

pub(super) const KAFKA: OptionList = OptionList {
    applied: "format value.format key.format scan.startup.mode scan.startup.specific-offsets \
              scan.bounded.mode scan.bounded.specific-offsets properties.auto.offset.reset \
              sink.delivery-guarantee sink.semantic",
    // The two timestamps count only in a mode that is refused.
    inert: "topic topic-pattern properties.bootstrap.servers properties.group.id properties.* \
            key.fields key.fields-prefix value.fields-include scan.startup.timestamp-millis \
            scan.bounded.timestamp-millis scan.topic-partition-discovery.interval \
            scan.topic-integrity-check.enabled sink.partitioner sink.transactional-id-prefix \
            sink.transaction-naming-strategy",
    unsimulated: "sink.parallelism",
    unsupported: "",
};

pub(super) const UPSERT_KAFKA: OptionList = OptionList {
    applied: "value.format key.format scan.bounded.mode scan.bounded.specific-offsets \
              sink.delivery-guarantee",
    inert: "topic topic-pattern properties.bootstrap.servers properties.group.id properties.* \
            key.fields-prefix value.fields-include scan.bounded.timestamp-millis \
            sink.transactional-id-prefix sink.transaction-naming-strategy",
    unsimulated: "sink.parallelism sink.buffer-flush.max-rows sink.buffer-flush.interval",
    unsupported: "",
};

pub(super) const PULSAR: OptionList = OptionList {
    applied: "format value.format key.format source.start.message-id source.stop.at-message-id \
              pulsar.sink.deliveryGuarantee",
    inert: "topics service-url admin-url explicit key.fields source.subscription-name \
            source.subscription-type sink.topic-routing-mode sink.custom-topic-router \
            pulsar.client.* pulsar.admin.* pulsar.producer.*",
    unsimulated: "sink.parallelism sink.message-delay-interval",
    unsupported: "source.start.publish-time source.stop.after-message-id \
                  source.stop.at-publish-time",
};

pub(super) const KINESIS: OptionList = OptionList {
    applied: "format source.init.position scan.stream.initpos",
    inert: "stream stream.arn aws.region aws.* source.init.timestamp source.init.timestamp.format \
            source.shard.* source.reader.* source.efo.* scan.stream.* scan.shard.* scan.list.* \
            sink.partitioner sink.partitioner-field-delimiter sink.producer.* sink.http-client.* \
            sink.requests.* sink.fail-on-error",
    unsimulated: "sink.batch.max-size sink.flush-buffer.size sink.flush-buffer.timeout",
    unsupported: "",
};

pub(super) const FIREHOSE: OptionList = OptionList {
    applied: "format",
    inert: "delivery-stream aws.region aws.* sink.http-client.* sink.requests.* sink.fail-on-error",
    unsimulated: "sink.batch.max-size sink.flush-buffer.size sink.flush-buffer.timeout",
    unsupported: "",
};

pub(super) const JDBC: OptionList = OptionList {
    applied: "",
    inert: "url table-name driver compatible-mode username password connection.max-retry-timeout \
            scan.fetch-size scan.auto-commit filter.handling.policy sink.max-retries",
    unsimulated: "sink.parallelism sink.buffer-flush.max-rows sink.buffer-flush.interval",
    // The bounds of a partitioned scan also filter the rows.
    unsupported: "scan.partition.column scan.partition.num scan.partition.lower-bound \
                  scan.partition.upper-bound",
};

pub(super) const HBASE: OptionList = OptionList {
    applied: "",
    inert: "table-name zookeeper.quorum zookeeper.znode.parent properties.*",
    unsimulated: "sink.parallelism sink.buffer-flush.max-size sink.buffer-flush.max-rows \
                  sink.buffer-flush.interval",
    unsupported: "null-string-literal=null sink.ignore-null-value=false",
};

pub(super) const MONGODB: OptionList = OptionList {
    applied: "sink.delivery-guarantee",
    inert: "uri database collection scan.fetch-size scan.cursor.no-timeout \
            scan.partition.strategy scan.partition.size scan.partition.samples \
            filter.handling.policy sink.max-retries sink.retry.interval \
            sink.bypass-document-validation",
    unsimulated: "sink.parallelism sink.buffer-flush.max-rows sink.buffer-flush.interval",
    unsupported: "",
};

/// Flink has no Redis connector of its own. These are the options that the third-party ones share.
pub(super) const REDIS: OptionList = OptionList {
    applied: "command",
    inert: "host port password database mode redis-mode single.* cluster-nodes sentinels.* \
            master.name timeout maxTotal maxIdle minIdle",
    unsimulated: "sink.parallelism",
    unsupported: "ttl",
};

/// The options of Elasticsearch and OpenSearch.
pub(super) const SEARCH_INDEX: OptionList = OptionList {
    applied: "format sink.delivery-guarantee",
    inert: "hosts index document-type document-id.key-delimiter username password allow-insecure \
            failure-handler connection.* socket.timeout sink.flush-on-checkpoint \
            sink.bulk-flush.backoff.*",
    unsimulated: "sink.parallelism sink.bulk-flush.max-actions sink.bulk-flush.max-size \
                  sink.bulk-flush.interval",
    unsupported: "",
};

pub(super) const DYNAMODB: OptionList = OptionList {
    applied: "",
    inert: "table-name aws.region aws.* sink.http-client.* sink.requests.* sink.fail-on-error",
    unsimulated: "sink.batch.max-size sink.flush-buffer.size sink.flush-buffer.timeout",
    unsupported: "sink.ignore-nulls=false",
};

/// The `sink.properties` that are not listed as inert can filter its rows, or fill only some
/// columns. The same goes for StarRocks.
pub(super) const DORIS: OptionList = OptionList {
    applied: "sink.enable-2pc",
    inert: "fenodes benodes jdbc-url table.identifier username password doris.request.* \
            sink.label-prefix sink.max-retries sink.properties.format \
            sink.properties.read_json_by_line sink.properties.strip_outer_array",
    unsimulated: "sink.parallelism sink.buffer-flush.*",
    unsupported: "doris.filter.query sink.enable-delete=true sink.enable.batch-mode=false \
                  sink.properties.* sink.properties.partial_columns=false",
};

pub(super) const STARROCKS: OptionList = OptionList {
    applied: "sink.semantic",
    inert: "jdbc-url load-url scan-url database-name table-name username password \
            sink.label-prefix sink.max-retries sink.properties.format \
            sink.properties.strip_outer_array",
    unsimulated: "sink.parallelism sink.buffer-flush.*",
    unsupported: "scan.filter sink.properties.* sink.properties.partial_update=false",
};

pub(super) const CLICKHOUSE: OptionList = OptionList {
    applied: "",
    inert: "url database database-name table table-name username password sink.max-retries",
    unsimulated: "sink.parallelism sink.batch-size sink.flush-interval",
    unsupported: "sink.ignore-delete=false sink.update-strategy=update",
};

/// The options of all the connectors for change data capture.
pub(super) const CDC: OptionList = OptionList {
    applied: "scan.startup.mode scan.incremental.snapshot.enabled \
              scan.incremental.snapshot.chunk.key-column",
    inert: "hostname hosts port url scheme username password database database-name schema-name \
            table-name collection keyspace tenant-name pd-addresses server-id server-time-zone \
            slot.name decoding.plugin.name changelog-mode connect.* connection.* heartbeat.* \
            jdbc.properties.* chunk-meta.group.size chunk-key.* scan.startup.specific-offset.* \
            scan.startup.timestamp-millis scan.snapshot.fetch.size \
            scan.incremental.snapshot.chunk.size \
            scan.incremental.snapshot.unbounded-chunk-first.enabled \
            scan.incremental.close-idle-reader.enabled scan.newly-added-table.enabled \
            scan.lsn-commit.checkpoints-num-delay table-id.include-database debezium.database.* \
            debezium.log.mining.* debezium.slot.* debezium.publication.* \
            debezium.snapshot.locking.mode debezium.snapshot.lock.timeout.ms \
            debezium.snapshot.fetch.size debezium.snapshot.delay.ms debezium.snapshot.max.threads \
            debezium.plugin.name debezium.connect.* debezium.heartbeat.interval.ms \
            debezium.heartbeat.topics.prefix debezium.max.batch.size debezium.max.queue.* \
            debezium.poll.interval.ms debezium.query.fetch.size \
            debezium.status.update.interval.ms debezium.retriable.* debezium.errors.* \
            debezium.min.row.count.to.stream.results debezium.binlog.buffer.size \
            split-key.even-distribution.factor.* scan.incremental.snapshot.chunk.size.mb \
            scan.incremental.snapshot.chunk.samples scan.cursor.no-timeout batch.size \
            poll.max.batch.size poll.await.time.ms copy.existing.queue.size \
            copy.existing.max.threads initial.snapshotting.queue.size \
            initial.snapshotting.max.threads",
    // With MongoDB's full changelog, Flink needs no state to find the row that an update replaces.
    unsimulated: "scan.full-changelog=false",
    // Debezium's other properties can leave out rows, columns or kinds of change.
    unsupported: "debezium.* debezium.snapshot.mode=initial debezium.skipped.operations=none|t \
                  debezium.decimal.handling.mode=precise|string \
                  debezium.bigint.unsigned.handling.mode=precise \
                  debezium.event.processing.failure.handling.mode=fail \
                  debezium.inconsistent.schema.handling.mode=fail \
                  scan.read-changelog-as-append-only.enabled=false \
                  scan.incremental.snapshot.backfill.skip=false \
                  scan.include-partitioned-tables.enabled=false use.legacy.json.format=true \
                  copy.existing=true copy.existing.pipeline initial.snapshotting.pipeline",
};

pub(super) const PAIMON: OptionList = OptionList {
    applied: "scan.mode merge-engine",
    inert: "path warehouse auto-create file.format file.compression target-file-size \
            write-buffer-size write-only snapshot.time-retained snapshot.num-retained.min \
            snapshot.num-retained.max compaction.* num-sorted-run.*",
    unsimulated: "sink.parallelism bucket bucket-key changelog-producer \
                  continuous.discovery-interval",
    unsupported: "primary-key sequence.field rowkind.field ignore-delete=false fields.* \
                  partial-update.* consumer-id scan.snapshot-id scan.timestamp-millis \
                  scan.tag-name scan.bounded.watermark partition.expiration-time",
};

pub(super) const ICEBERG: OptionList = OptionList {
    applied: "streaming starting-strategy write.upsert.enabled upsert-enabled",
    inert: "catalog-name catalog-type catalog-impl catalog-database catalog-table uri warehouse \
            clients hive-conf-dir hadoop-conf-dir credential token io-impl s3.* cache-enabled \
            cache.expiration-interval-ms format-version write.format.default \
            write.target-file-size-bytes write.parquet.* write.metadata.*",
    unsimulated: "write-parallelism write.distribution-mode monitor-interval",
    unsupported: "snapshot-id as-of-timestamp branch=main tag start-snapshot-id \
                  start-snapshot-timestamp end-snapshot-id start-tag end-tag \
                  overwrite-enabled=false",
};

pub(super) const HUDI: OptionList = OptionList {
    applied: "read.streaming.enabled read.start-commit write.operation",
    inert: "path table.type hoodie.table.name hive_sync.* compaction.* clean.* archive.*",
    unsimulated: "read.tasks write.tasks read.streaming.check-interval changelog.enabled",
    unsupported: "precombine.field write.precombine.field ordering.fields payload.class \
                  read.end-commit hoodie.datasource.write.recordkey.field \
                  hoodie.datasource.query.type=snapshot",
};
