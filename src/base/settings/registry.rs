//! Every setting that Weir knows. Real ones keep their real names; what only a simulator needs is
//! `weir.*`.

use super::Engine::{Flink, Processes, Spark};
use super::{Setting, SettingKind};
use crate::base::limits;

const TASKS: SettingKind = SettingKind::Count {
    least: 1,
    most: limits::TASKS.most,
};
const ANY_TIME: SettingKind = SettingKind::Duration { least_ms: 0 };
const ANY_COUNT: SettingKind = SettingKind::Count {
    least: 0,
    most: i32::MAX as u64,
};

const fn one_of(known: &'static [&'static str]) -> SettingKind {
    SettingKind::Choice {
        known,
        unsupported: &[],
    }
}

macro_rules! registry {
    ($($name:ident: $engine:expr, $key:literal, $label:literal, $kind:expr, $default:expr, $help:literal;)*) => {
        $(pub static $name: Setting =
            Setting { key: $key, label: $label, engine: $engine, kind: $kind, default: $default, help: $help };)*
        pub static REGISTRY: &[&Setting] = &[$(&$name),*];
    };
}

registry! {
    ADAPTIVE: Spark, "spark.sql.adaptive.enabled", "Adaptive execution", SettingKind::Flag, Some("true"),
        "Plan the rest of the query again each time a stage ends.";
    BROADCAST_THRESHOLD: Spark, "spark.sql.autoBroadcastJoinThreshold", "Broadcast threshold", SettingKind::Size, Some("10MB"),
        "The largest side of a join that is sent whole to every task; -1 turns broadcasts off.";
    ADAPTIVE_BROADCAST_THRESHOLD: Spark, "spark.sql.adaptive.autoBroadcastJoinThreshold", "Measured threshold",
        SettingKind::Size, None,
        "Replaces the broadcast threshold for sizes that were measured rather than estimated.";
    NON_EMPTY_RATIO: Spark, "spark.sql.adaptive.nonEmptyPartitionRatioForBroadcastJoin", "Least share of partitions",
        SettingKind::Factor, Some("0.2"),
        "A shuffle with a smaller share of non-empty partitions is not broadcast.";
    LOCAL_READS: Spark, "spark.sql.adaptive.localShuffleReader.enabled", "Local shuffle reader", SettingKind::Flag,
        Some("true"),
        "Read a shuffle by mapper once nothing needs its rows grouped by key.";
    COALESCE: Spark, "spark.sql.adaptive.coalescePartitions.enabled", "Coalesce partitions", SettingKind::Flag, Some("true"),
        "Let one task read several small neighbouring partitions.";
    COALESCE_PARALLELISM_FIRST: Spark, "spark.sql.adaptive.coalescePartitions.parallelismFirst", "Parallelism first",
        SettingKind::Flag, Some("true"),
        "Coalesce to fill every slot rather than to reach the advisory size.";
    COALESCE_MIN_SIZE: Spark, "spark.sql.adaptive.coalescePartitions.minPartitionSize", "Least partition size",
        SettingKind::Size, Some("1MB"),
        "Coalescing avoids tasks that read less than this.";
    COALESCE_INITIAL_PARTITIONS: Spark, "spark.sql.adaptive.coalescePartitions.initialPartitionNum",
        "Initial partitions", TASKS, None,
        "Replaces the number of shuffle partitions while coalescing is on.";
    ADVISORY_SIZE: Spark, "spark.sql.adaptive.advisoryPartitionSizeInBytes", "Advisory size", SettingKind::Size, Some("64MB"),
        "The most that coalescing aims to give one task.";
    SKEW_JOIN: Spark, "spark.sql.adaptive.skewJoin.enabled", "Split skewed joins", SettingKind::Flag, Some("true"),
        "Split a join's skewed partitions between several tasks.";
    SKEW_FACTOR: Spark, "spark.sql.adaptive.skewJoin.skewedPartitionFactor", "Skew factor", SettingKind::Factor, Some("5.0"),
        "A skewed partition is more than this many times the median.";
    SKEW_THRESHOLD: Spark, "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", "Skew threshold", SettingKind::Size,
        Some("256MB"),
        "A skewed partition is also larger than this.";
    SKEW_FORCED: Spark, "spark.sql.adaptive.forceOptimizeSkewedJoin", "Force the split", SettingKind::Flag, Some("false"),
        "Split skewed partitions even if that costs another shuffle.";
    SKEW_REBALANCE: Spark, "spark.sql.adaptive.optimizeSkewsInRebalancePartitions.enabled", "Split rebalances",
        SettingKind::Flag, Some("true"),
        "After a REBALANCE hint, split partitions that are over the advisory size.";
    HASH_JOIN_THRESHOLD: Spark, "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold", "Hash join threshold",
        SettingKind::Size, Some("0"),
        "A sort-merge join becomes a shuffled hash join if this covers the advisory size and all of one side's partitions.";
    PREFER_SORT_MERGE: Spark, "spark.sql.join.preferSortMergeJoin", "Prefer sort-merge", SettingKind::Flag, Some("true"),
        "Never choose a shuffled hash join from estimates alone.";
    HASH_JOIN_FACTOR: Spark, "spark.sql.shuffledHashJoinFactor", "Hash join factor", SettingKind::Count { least: 1, most: 1_000_000 },
        Some("3"),
        "How many times smaller than the other a side has to be for a shuffled hash join.";
    REUSE_EXCHANGES: Spark, "spark.sql.exchange.reuse", "Reuse exchanges", SettingKind::Flag, Some("true"),
        "Run only once an exchange that a plan has twice.";
    EXCLUDED_RULES: Spark, "spark.sql.optimizer.excludedRules", "Rules turned off", SettingKind::Names, None,
        "The optimiser's rules to leave out, with or without their package.";
    COST_BASED: Spark, "spark.sql.cbo.enabled", "Estimate by rows", SettingKind::Flag, Some("false"),
        "Estimate rows from the figures of ANALYZE TABLE, and not only bytes from the sizes of files.";
    REORDER_JOINS: Spark, "spark.sql.cbo.joinReorder.enabled", "Reorder joins", SettingKind::Flag, Some("false"),
        "With estimates by rows, join tables in the order that keeps intermediate results smallest.";
    REORDER_MOST_TABLES: Spark, "spark.sql.cbo.joinReorder.dp.threshold", "Most tables to reorder",
        SettingKind::Count { least: 1, most: 12 }, Some("12"),
        "Joins of more tables than this keep their order.";
    REORDER_ROW_WEIGHT: Spark, "spark.sql.cbo.joinReorder.card.weight", "Weight of rows", SettingKind::Fraction, Some("0.7"),
        "How much rows count, against bytes, when two orders are compared.";
    GROUP_LIMIT_THRESHOLD: Spark, "spark.sql.optimizer.windowGroupLimitThreshold", "Window limit threshold", SettingKind::Size,
        Some("1000"),
        "The highest limit on a rank that is applied before the window's shuffle; -1 turns that off.";
    FILE_SPLIT_SIZE: Spark, "spark.sql.files.maxPartitionBytes", "Most bytes a scan task", SettingKind::Size, Some("128MB"),
        "The most that one task reads from files.";
    FILE_OPEN_COST: Spark, "spark.sql.files.openCostInBytes", "Cost of opening a file", SettingKind::Size, Some("4MB"),
        "What each file adds to a task's bytes. No smaller pieces are cut from a file, unless the maximum is lower.";
    FILE_LEAST_TASKS: Spark, "spark.sql.files.minPartitionNum", "Scan tasks aimed for", TASKS, None,
        "Replaces the default parallelism when files are cut into tasks.";
    FILE_MOST_TASKS: Spark, "spark.sql.files.maxPartitionNum", "Most scan tasks", TASKS, None,
        "A scan with more tasks packs its splits again, into about this many.";
    FILE_SKIPPING: Spark, "spark.sql.parquet.filterPushdown", "Skip files", SettingKind::Flag, Some("true"),
        "Leave a stored file unread if its least and greatest values rule out the filter.";
    CODEGEN: Spark, "spark.sql.codegen.wholeStage", "Fuse operators", SettingKind::Flag, Some("true"),
        "Show which operators Spark compiles into one loop. It changes no row and no simulated time.";
    SHUFFLE_PARTITIONS: Spark, "spark.sql.shuffle.partitions", "Shuffle partitions", TASKS, Some("200"),
        "How many partitions a shuffle writes.";
    DEFAULT_PARALLELISM: Spark, "spark.default.parallelism", "Default parallelism", TASKS, Some("4"),
        "The tasks of a scan that names no number, and what coalescing aims to keep busy.";
    SPARK_TIME_ZONE: Spark, "spark.sql.session.timeZone", "Time zone", SettingKind::Zone, Some("UTC"),
        "The zone in which timestamps are read and shown.";
    ANSI: Spark, "spark.sql.ansi.enabled", "ANSI mode", SettingKind::Flag, Some("true"),
        "Whether an overflow, a bad cast or a division by zero fails the query.";
    CASE_SENSITIVE: Spark, "spark.sql.caseSensitive", "Case-sensitive names",
        SettingKind::Choice { known: &["false"], unsupported: &["true"] }, Some("false"),
        "Whether names that differ only in case are different names.";
    SLOTS: Spark, "weir.slots", "Slots", SettingKind::Count { least: 1, most: 64 }, Some("4"),
        "How many tasks the simulated cluster runs at once.";

    PARALLELISM: Flink, "parallelism.default", "Parallelism", SettingKind::Count { least: 1, most: limits::PARALLELISM.most },
        Some("1"),
        "The subtasks of each operator.";
    RUNTIME_MODE: Flink, "execution.runtime-mode", "Runtime mode",
        SettingKind::Choice { known: &["streaming", "batch"], unsupported: &["automatic"] }, Some("streaming"),
        "In batch mode no row is late and no state expires, and the sink is shown only the final table.";
    WATERMARK_INTERVAL: Flink, "pipeline.auto-watermark-interval", "Watermark period", SettingKind::Duration { least_ms: 1 },
        Some("0"),
        "How often a source sends its watermark. A file or `datagen` source also sends it when it has risen by more than this. At 0 it does so after every row that raises it.";
    IDLE_TIMEOUT: Flink, "table.exec.source.idle-timeout", "Idle timeout", SettingKind::Duration { least_ms: 1 }, Some("0"),
        "How long a partition may be silent before it stops holding the watermark back. At 0, for ever.";
    STATE_TTL: Flink, "table.exec.state.ttl", "State TTL", SettingKind::Duration { least_ms: 1 }, Some("0"),
        "How long state that no watermark clears is kept after it was last written. At 0, for ever.";
    LATE_FIRE: Flink, "table.exec.emit.late-fire.enabled", "Late firing", SettingKind::Flag, Some("false"),
        "Whether a window of GROUP BY TUMBLE or HOP corrects its result when a row comes after it has fired.";
    LATE_FIRE_DELAY: Flink, "table.exec.emit.late-fire.delay", "Late firing delay", SettingKind::Duration { least_ms: 1 }, None,
        "Late firing needs this set to 0, which corrects the result at each row.";
    ALLOWED_LATENESS: Flink, "table.exec.emit.allow-lateness", "Allowed lateness", SettingKind::Duration { least_ms: 1 }, None,
        "With late firing, how far the watermark may pass a window before it is dropped. Unset, it is the state TTL.";
    EARLY_FIRE: Flink, "table.exec.emit.early-fire.enabled", "Early firing",
        SettingKind::Choice { known: &["false"], unsupported: &["true"] }, Some("false"),
        "Whether a window gives results before the watermark reaches its end.";
    MINI_BATCH: Flink, "table.exec.mini-batch.enabled", "Mini-batch",
        SettingKind::Choice { known: &["false"], unsupported: &["true"] }, Some("false"),
        "Whether operators gather rows, and so leave out some of the changes in between.";
    CDC_DUPLICATES: Flink, "table.exec.source.cdc-events-duplicate", "Repeated changes", SettingKind::Flag, Some("false"),
        "Whether a table of changes can deliver a change twice. The job then keeps each key's row, to drop the repeats.";
    LEGACY_CAST: Flink, "table.exec.legacy-cast-behaviour", "Legacy casts", one_of(&["DISABLED", "ENABLED"]),
        Some("DISABLED"),
        "If enabled, CAST gives NULL for text that it cannot read, never cuts or pads text, and writes `true` in lower case.";
    NOT_NULL_ENFORCER: Flink, "table.exec.sink.not-null-enforcer", "NULL in NOT NULL", one_of(&["ERROR", "DROP"]),
        Some("ERROR"),
        "Whether a row with NULL in a NOT NULL column of the sink fails the job or is dropped.";
    LENGTH_ENFORCER: Flink, "table.exec.sink.type-length-enforcer", "Text of a wrong length",
        one_of(&["IGNORE", "TRIM_PAD", "ERROR"]), Some("IGNORE"),
        "Whether text that does not fit a CHAR or VARCHAR of the sink is written, is cut or padded, or fails the job.";
    UPSERT_MATERIALIZE: Flink, "table.exec.sink.upsert-materialize", "Upsert materialiser",
        one_of(&["AUTO", "NONE", "FORCE"]), Some("AUTO"),
        "Whether an operator before a sink keeps all rows of each primary key. AUTO adds it if the query's key differs.";
    AGGREGATION_PHASES: Flink, "table.optimizer.agg-phase-strategy", "Aggregation",
        one_of(&["ONE_PHASE", "TWO_PHASE", "AUTO"]), Some("ONE_PHASE"),
        "Whether a window's rows cross the hash edge themselves, or are first added up by their sender.";
    CHAINING: Flink, "pipeline.operator-chaining.enabled", "Chaining", SettingKind::Flag, Some("true"),
        "Whether filters and projections share a task with the operator before them.";
    MAX_PARALLELISM: Flink, "pipeline.max-parallelism", "Key groups", SettingKind::Count { least: 1, most: 32_768 }, None,
        "The number of key groups. Unset, it is 1.5 times the parallelism, up to a power of two, and at least 128.";
    FLINK_TIME_ZONE: Flink, "table.local-time-zone", "Time zone", SettingKind::Zone, Some("UTC"),
        "The zone in which TIMESTAMP_LTZ values are shown and cut into windows.";
    CHECKPOINT_INTERVAL: Flink, "execution.checkpointing.interval", "Interval", SettingKind::Duration { least_ms: 10 }, None,
        "The time between checkpoints. Unset, there are none.";
    CHECKPOINT_MODE: Flink, "execution.checkpointing.mode", "Mode",
        one_of(&["EXACTLY_ONCE", "AT_LEAST_ONCE"]), Some("EXACTLY_ONCE"),
        "Whether an input waits at its barrier for the others, or is read on.";
    UNALIGNED: Flink, "execution.checkpointing.unaligned.enabled", "Unaligned", SettingKind::Flag, Some("false"),
        "Whether barriers overtake queued rows, which are then saved too. It needs the mode EXACTLY_ONCE.";
    ALIGNED_TIMEOUT: Flink, "execution.checkpointing.aligned-checkpoint-timeout", "Aligned for", ANY_TIME, Some("0"),
        "How long after its trigger an unaligned checkpoint still aligns.";
    MIN_PAUSE: Flink, "execution.checkpointing.min-pause", "Least pause", ANY_TIME, Some("0"),
        "The least time from the completion of one checkpoint to the start of the next periodic one.";
    CHECKPOINT_TIMEOUT: Flink, "execution.checkpointing.timeout", "Timeout", SettingKind::Duration { least_ms: 10 },
        Some("10 min"),
        "How long a checkpoint may take before it expires.";
    CONCURRENT_CHECKPOINTS: Flink, "execution.checkpointing.max-concurrent-checkpoints", "At once",
        SettingKind::Count { least: 1, most: 50 }, Some("1"),
        "How many checkpoints may be pending. More than one needs aligned or at-least-once barriers.";
    TOLERABLE_FAILURES: Flink, "execution.checkpointing.tolerable-failed-checkpoints", "Failures tolerated", ANY_COUNT,
        Some("0"),
        "How many checkpoints in a row may expire before the job fails over.";
    RETAINED_CHECKPOINTS: Flink, "execution.checkpointing.num-retained", "Checkpoints kept",
        SettingKind::Count { least: 1, most: 1_000 }, Some("1"),
        "How many completed checkpoints stay in storage.";
    CHECKPOINTS_AFTER_FINISH: Flink, "execution.checkpointing.checkpoints-after-tasks-finish", "After tasks finish",
        SettingKind::Flag, Some("true"),
        "Whether checkpoints go on once a task has finished. Without them, the last rows are never committed.";
    PROTOCOL: Flink, "weir.checkpoint.protocol", "Protocol",
        one_of(&["barriers", "chandy-lamport", "stop-the-world"]), Some("barriers"),
        "How snapshots are taken. With barriers, Flink's own settings choose aligned, unaligned or at least once.";
    LEAVE_OUT: Flink, "weir.checkpoint.leave-out", "Leave out",
        one_of(&["nothing", "alignment", "channel-state", "timers"]), Some("nothing"),
        "Breaks the protocol on purpose: no input is blocked, no row in flight is saved, or no timer is restored.";
    STORAGE_LATENCY: Flink, "weir.storage.latency", "Storage latency", ANY_TIME, Some("40 ms"),
        "The time that writing a task's snapshot takes, whatever its size.";
    STORAGE_RATE: Flink, "weir.storage.bytes-per-second", "Storage speed", SettingKind::Count { least: 1, most: 4_000_000_000 },
        Some("50000000"),
        "How fast a task writes the bytes of its snapshot.";
    RESTART_STRATEGY: Flink, "restart-strategy.type", "Restart strategy",
        one_of(&["exponential-delay", "fixed-delay", "failure-rate", "none", "off", "disable"]),
        None,
        "What follows a crash. Unset, it is exponential-delay with checkpoints on, and with them off the job fails.";
    RESTART_BACKOFF: Flink, "restart-strategy.exponential-delay.initial-backoff", "Restart delay",
        SettingKind::Duration { least_ms: 1 }, Some("1 s"),
        "The wait before the first restart.";
    BACKOFF_GROWTH: Flink, "restart-strategy.exponential-delay.backoff-multiplier", "Delay's growth", SettingKind::Factor,
        Some("1.5"),
        "How many times as long each further restart waits.";
    BACKOFF_LONGEST: Flink, "restart-strategy.exponential-delay.max-backoff", "Longest delay", ANY_TIME, Some("1 min"),
        "The delay grows no further than this.";
    BACKOFF_JITTER: Flink, "restart-strategy.exponential-delay.jitter-factor", "Delay's jitter", SettingKind::Fraction,
        Some("0.1"),
        "How far the seed may move each delay, as a share of it.";
    BACKOFF_RESET: Flink, "restart-strategy.exponential-delay.reset-backoff-threshold", "Delay resets after", ANY_TIME,
        Some("1 h"),
        "How long a job has to run without a failure for its delay and its attempts to start over.";
    BACKOFF_ATTEMPTS: Flink, "restart-strategy.exponential-delay.attempts-before-reset-backoff", "Restarts allowed",
        ANY_COUNT, None,
        "How many restarts may follow each other before the job fails. Unset, any number.";
    FIXED_ATTEMPTS: Flink, "restart-strategy.fixed-delay.attempts", "Restarts allowed", ANY_COUNT, Some("1"),
        "With fixed-delay, how many times the job restarts before it fails.";
    FIXED_DELAY: Flink, "restart-strategy.fixed-delay.delay", "Restart delay", ANY_TIME, Some("1 s"),
        "With fixed-delay, the wait before each restart.";
    RATE_FAILURES: Flink, "restart-strategy.failure-rate.max-failures-per-interval", "Failures allowed", ANY_COUNT,
        Some("1"),
        "With failure-rate, how many failures within the interval the job survives.";
    RATE_INTERVAL: Flink, "restart-strategy.failure-rate.failure-rate-interval", "Failure interval", ANY_TIME,
        Some("1 min"),
        "With failure-rate, the time over which failures are counted.";
    RATE_DELAY: Flink, "restart-strategy.failure-rate.delay", "Restart delay", ANY_TIME, Some("1 s"),
        "With failure-rate, the wait before each restart.";
    FAILOVER: Flink, "jobmanager.execution.failover-strategy", "Failover",
        one_of(&["region", "full"]), Some("region"),
        "Whether a crash restarts only the tasks that channels link to the failed one, or all.";
    HIGH_AVAILABILITY: Flink, "high-availability.type", "High availability",
        SettingKind::Choice { known: &["NONE", "zookeeper"], unsupported: &["kubernetes"] }, None,
        "Whether a standby takes over when the coordinator is lost. Unset or NONE, the job is lost too.";
    SESSION_TIMEOUT: Flink, "high-availability.zookeeper.client.session-timeout", "Session timeout", ANY_TIME,
        Some("1 min"),
        "How long ZooKeeper waits for a silent leader before it lets another be elected.";
    HEARTBEAT_INTERVAL: Flink, "heartbeat.interval", "Heartbeat interval", SettingKind::Duration { least_ms: 1 }, Some("10 s"),
        "How often the coordinator (Flink's JobManager) sends the tasks a heartbeat.";
    HEARTBEAT_TIMEOUT: Flink, "heartbeat.timeout", "Heartbeat timeout", SettingKind::Duration { least_ms: 1 }, Some("50 s"),
        "How long the tasks run on after the coordinator's last heartbeat, before they fail.";
    CHAOS: Flink, "weir.chaos.enabled", "Chaos", SettingKind::Flag, Some("false"),
        "Lets the seed crash, slow and rescale the job, and disturb its checkpoints.";
    CHAOS_FAULTS: Flink, "weir.chaos.faults", "Faults", SettingKind::Count { least: 1, most: 10_000 }, Some("8"),
        "The most faults that chaos brings, about one in each checkpoint interval.";
    SINK_PARALLEL: Flink, "weir.sink.parallel", "Parallel sink", SettingKind::Flag, Some("false"),
        "Whether the sink is as parallel as its input, like a table's in Flink, or a single task, like a client's.";
    SINK_ROW_TIME: Flink, "weir.sink.row-time", "Sink's time a row", ANY_TIME, Some("0"),
        "How long the sink takes to write each row. A slow one backpressures the job.";
    SINK_KIND: Flink, "weir.sink.kind", "Sink",
        one_of(&["transactional", "plain", "upsert", "append"]), None,
        "A plain sink shows changes at once, a transactional one when their checkpoint completes. An upsert sink keeps one row for each key, and an append sink takes only inserts. Unset, the connector of the sink's table decides, and a bare SELECT is transactional with checkpoints on.";
    STAY_OPEN: Flink, "weir.source.stay-open", "Sources stay open", SettingKind::Flag, None,
        "Whether a table waits for more rows after its last, or ends and so fires every window. Unset, the connector decides: a Kafka topic stays open, and a file ends.";
    RUN_DURATION: Flink, "weir.run.duration", "Stop after", SettingKind::Duration { least_ms: 1 }, None,
        "When to stop a job that has not ended. Unset, that is when nothing more can happen, or with an endless generator after a minute.";
    FIRST_TRACED: Flink, "weir.trace.first-offset", "Follow rows from", SettingKind::Count { least: 0, most: 4_000_000_000 },
        Some("0"),
        "The page can tell the fate of 500 rows of each partition, from this offset on. It changes no result.";
    SOURCE_RATE: Flink, "weir.source.rows-per-second", "Rows a second", SettingKind::Count { least: 1, most: 100_000_000 },
        Some("10"),
        "The pace at which each file of a source is read, in simulated time.";
    BUFFER_ROWS: Flink, "weir.channel.buffer-rows", "Rows in a buffer", SettingKind::Count { least: 1, most: 65_536 }, Some("1"),
        "The most rows in one buffer of a channel.";
    CHANNEL_CREDITS: Flink, "weir.channel.credits", "Buffers in a channel", SettingKind::Count { least: 1, most: 10_000 },
        Some("10"),
        "The buffers that a channel holds before its sender has to wait.";
    CHANNEL_LATENCY: Flink, "weir.channel.latency", "Channel latency", SettingKind::Duration { least_ms: 0 }, Some("200 ms"),
        "The time that a buffer takes to cross a channel.";
    LATENCY_SPREAD: Flink, "weir.channel.latency-spread", "Latency spread", SettingKind::Fraction, Some("0"),
        "How far each channel's latency may stray from the usual, as a share of it. The seed picks.";

    STATE_BACKEND: Flink, "state.backend.type", "State backend",
        one_of(&["hashmap", "rocksdb", "forst"]), Some("hashmap"),
        "Where keyed state lives: in maps on the heap, or with `rocksdb` and `forst` in an LSM tree.";
    INCREMENTAL: Flink, "execution.checkpointing.incremental", "Incremental checkpoints", SettingKind::Flag, Some("false"),
        "Whether a checkpoint uploads only those files of an LSM tree that the last completed one did not have.";
    MEMTABLE_ENTRIES: Flink, "weir.lsm.memtable-entries", "Entries in a memtable", SettingKind::Count { least: 1, most: 65_536 },
        Some("1024"),
        "How many entries an LSM tree's memtable takes before it becomes a file.";
    COMPACTION_FILES: Flink, "weir.lsm.compaction-files", "Files to compact", SettingKind::Count { least: 0, most: 1_000 }, Some("4"),
        "How many files of one tier, and at least two, are merged into one of the next. With 0, none ever are.";
    COMPACTION_TIME: Flink, "weir.lsm.compaction-time", "Compaction takes", ANY_TIME, Some("0"),
        "How long a compaction runs in the background.";
    KEEP_EXACT: Flink, "weir.sketch.keep-exact", "Exact counts too", SettingKind::Flag, Some("false"),
        "Whether a sketch's state also counts each value exactly, for the page to hold the sketch against.";
    BACK_EDGE_CREDITS: Flink, "weir.loop.back-edge-credits", "Buffers in a back edge", SettingKind::Count { least: 0, most: 10_000 },
        Some("0"),
        "The buffers that a feedback channel holds. With 0 there is no limit; with one, a loop can fill up and deadlock.";
    ALIGN_BACK_EDGE: Flink, "weir.loop.align-back-edge", "Align on the back edge", SettingKind::Flag, Some("false"),
        "Makes the head of a loop wait for the barrier of its back edge too, which deadlocks.";
    CALL_TIME: Flink, "weir.micro-batch.call-time", "Time for a call", ANY_TIME, Some("0"),
        "How long each call of a function in a micro-batch's stage takes.";
    LAKE_MODE: Flink, "weir.lake.mode", "Write mode", one_of(&["copy-on-write", "merge-on-read"]),
        Some("copy-on-write"),
        "Whether MERGE INTO and UPSERT INTO write changed files again, or write deletes for readers to apply.";
    LAKE_COMMIT_INTERVAL: Flink, "weir.lake.commit-interval", "Commit every", SettingKind::Duration { least_ms: 1 }, Some("1 s"),
        "They commit when a checkpoint completes. This is their job's checkpoint interval, unless another is set.";
    LAKE_FILE_ROWS: Flink, "weir.lake.file-rows", "Rows in a file", SettingKind::Count { least: 1, most: 1_000_000 }, Some("100"),
        "The most rows in one data file of their table.";
    LAKE_COMPACTION: Flink, "weir.lake.compact-after", "Compact after", SettingKind::Count { least: 0, most: 1_000 }, Some("0"),
        "How many delete files make the table be written again without them. With 0, it never is.";

    MEASURE_PERIOD: Flink, "weir.measure.period", "Measure every", SettingKind::Duration { least_ms: 10 }, None,
        "How often rates and costs are measured, for the charts and for the policies that act on them. Unset, every second.";
    OPERATOR_TIME: Flink, "weir.operator.row-time", "Time for a row", SettingKind::ByOperator(&SettingKind::Cost), None,
        "What a row costs each of these operators. A task that runs one pays the stated times, and none of the usual ones.";
    OPERATOR_PARALLELISM: Flink, "weir.operator.parallelism", "Subtasks",
        SettingKind::ByOperator(&SettingKind::Count { least: 1, most: limits::PARALLELISM.most }), None,
        "The subtasks of each of these operators, in place of the job's parallelism. A chained one gets tasks of its own.";
    OPERATOR_SLOT: Flink, "weir.operator.slot", "Slots", SettingKind::ByOperator(&ANY_COUNT), None,
        "Subtasks of one number in one slot take turns on one core, and pay nothing to pass rows to each other.";
    HOP_TIME: Flink, "weir.channel.row-time", "Time for a hop", SettingKind::Cost, Some("0"),
        "What a task pays for each row that it sends to another slot.";
    REORDER: Flink, "weir.optimize.reorder", "Reorder filters", SettingKind::Flag, Some("false"),
        "Whether a filter moves ahead of a chained filter or map, where that is safe and the measures say that it pays.";
    SPLIT_MERGE: Flink, "weir.optimize.split-merge", "Skip merges", SettingKind::Flag, Some("false"),
        "Whether a stateless operator that is stated to be one task is run by its senders instead.";
    PARTITIONER: Flink, "weir.partitioner", "Partitioner",
        one_of(&["hash", "round-robin", "two-choices", "hybrid-whole", "hybrid-spread"]), None,
        "How rows are dealt to the subtasks of an aggregate. All but `hash`, which is the usual way, add a step that merges.";
    MERGE_INTERVAL: Flink, "weir.partitioner.merge-interval", "Merge every", SettingKind::Duration { least_ms: 1 }, Some("1 s"),
        "How often partial results without a window are sent to be merged.";
    HEAVY_SUPPORT: Flink, "weir.partitioner.support", "Heavy from", SettingKind::Fraction, Some("0.1"),
        "The share of the rows from which a hybrid partitioner takes a key to be heavy.";
    HEAVY_ERROR: Flink, "weir.partitioner.error", "Counting error", SettingKind::Fraction, Some("0.02"),
        "The share of the rows by which its lossy counting may be short. It has to be above 0, and below the support.";
    SHEDDING: Flink, "weir.shedding", "Shedding", one_of(&["off", "random", "semantic", "window"]), Some("off"),
        "What an overloaded job drops: any rows, the least valued, or whole windows. Off, it slows its sources down.";
    HEADROOM: Flink, "weir.shedding.headroom", "Usable capacity", SettingKind::Fraction, Some("0.9"),
        "The share of a core's time above which load is shed.";
    SHEDDING_STEPS: Flink, "weir.shedding.steps", "Steps at a place", SettingKind::Count { least: 1, most: 100 }, Some("10"),
        "In how many equal steps a place goes from dropping nothing to dropping all.";
    SHEDDING_WEIGHTS: Flink, "weir.shedding.weights", "Weights", SettingKind::ByOperator(&SettingKind::Factor), None,
        "How much the results that pass each of these operators are worth. Others are worth 1.";
    SHEDDING_VALUE: Flink, "weir.shedding.value-column", "Value of a row", SettingKind::Names, None,
        "The column whose least values a semantic drop takes.";
    DROP_TIME: Flink, "weir.shedding.drop-time", "Time for a drop", SettingKind::Cost, Some("0"),
        "What each row costs a place that is dropping any.";
    AUTOSCALER: Flink, "weir.autoscaler", "Autoscaler", one_of(&["off", "ds2", "threshold"]), Some("off"),
        "What rescales the job: DS2, all operators at once from their true rates, or a threshold, one operator at a time.";
    SCALING_INTERVAL: Flink, "weir.autoscaler.interval", "Decide after", SettingKind::Duration { least_ms: 1 }, Some("3 s"),
        "How long the job runs after a start before the autoscaler may decide.";
    UTILIZATION: Flink, "weir.autoscaler.utilization", "Aim to be busy", SettingKind::Fraction, Some("0.8"),
        "The share of its time that a subtask should be busy. The threshold policy grows above it, and shrinks below half of it.";
    OWNERSHIP: Flink, "weir.ownership", "Keys owned by", one_of(&["key-groups", "modulo", "consistent"]), None,
        "How a key finds its subtask. Set, a restore also takes the time of its reads. Unset, by key groups.";
    OWNERSHIP_INDEX: Flink, "weir.ownership.index", "Index of keys", SettingKind::Flag, Some("false"),
        "Whether a checkpoint's file says where each key lies in it. Key groups need no such index.";
    RING_POINTS: Flink, "weir.ownership.ring-points", "Points on the ring", SettingKind::Count { least: 1, most: 256 }, Some("32"),
        "How many points each subtask has in consistent hashing.";
    MIGRATION: Flink, "weir.migration.strategy", "Move by",
        one_of(&["stop-and-restart", "partial-pause", "pro-active", "fluid"]), Some("fluid"),
        "How the action `move` takes key groups to another subtask.";
    GROUPS_PER_STEP: Flink, "weir.migration.groups-per-step", "Groups in a step", SettingKind::Count { least: 1, most: 32_768 }, Some("1"),
        "How many key groups a fluid move takes at a time.";
    GROUP_TIME: Flink, "weir.migration.group-time", "Time for a group", ANY_TIME, Some("100 ms"),
        "How long one key group takes to cross the link, besides its bytes at the speed of storage.";
    STANDBY: Flink, "weir.standby", "Standby", one_of(&["off", "passive", "active", "upstream-backup"]), Some("off"),
        "How a stateful task is replaced by itself when it crashes. Off, the job goes back to a checkpoint.";
    COPY_ROWS: Flink, "weir.standby.copy-rows", "Copy every", SettingKind::Count { least: 1, most: 1_000_000 }, Some("100"),
        "After how many rows a task copies its state to a passive standby, or to the replica of a pro-active move.";
    DETECTION_TIME: Flink, "weir.standby.detection-time", "Noticed after", ANY_TIME, Some("500 ms"),
        "How long a task has been silent when it is replaced.";

    MARKERS: Processes, "weir.processes.markers", "Markers", SettingKind::Flag, Some("true"),
        "Off, each process and channel is saved as it stands at a moment of its own, and tells no other.";
    FIFO: Processes, "weir.processes.fifo", "FIFO channels", SettingKind::Flag, Some("true"),
        "Off, a message or marker may overtake another in its channel.";
    SCHEDULE: Processes, "weir.processes.schedule", "Moves made by",
        one_of(&["seed", "hand"]), Some("seed"),
        "By hand, nothing happens but the scenario's actions. The seed also sends, delivers and starts the snapshot.";
    STARTERS: Processes, "weir.processes.starters", "Who starts", SettingKind::Names, Some("any"),
        "The processes that start the snapshot when the seed is in charge. With `any` it picks one, unless an action has.";
    START_AFTER: Processes, "weir.processes.start-after", "Start after", SettingKind::Duration { least_ms: 1 }, Some("3 s"),
        "When they start. With 0, only an action starts the snapshot.";
    MESSAGES: Processes, "weir.processes.messages", "Messages", SettingKind::Count { least: 0, most: limits::MOVES.most },
        Some("16"),
        "How many messages the seed sends.";
    MESSAGE_LATENCY: Processes, "weir.processes.latency", "Latency", SettingKind::Duration { least_ms: 1 }, Some("2 s"),
        "The time that the seed gives a message to cross a channel, give or take 70%.";
}
