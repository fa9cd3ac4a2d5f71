//! Flink's settings, and those of the simulated cluster that a job runs on.

use crate::base::settings::choices::{
    AggregatePhaseStrategy, CheckpointingMode, FailoverStrategy, HighAvailabilityMode, LeftOutStep,
    LegacyCastBehaviour, NotNullEnforcer, OnlyOff, RestartStrategyType, RuntimeMode, SinkKind,
    SnapshotAlgorithm, StateBackendType, TypeLengthEnforcer, UpsertMaterialize,
};
use crate::base::settings::typed::{
    ANY_COUNT, ANY_TIME, FACTOR, FLAG, FRACTION, SUBTASKS, ZONE, count, duration_from_ms, one_of,
};
use crate::base::time::Duration;
use crate::base::zone::Zone;

settings! {
    for Flink;

    PARALLELISM: u32 =
        "parallelism.default",
        "Parallelism",
        SUBTASKS.or("1"),
        "The subtasks of each operator.";

    RUNTIME_MODE: RuntimeMode =
        "execution.runtime-mode",
        "Runtime mode",
        one_of().or("streaming"),
        "In batch mode no row is late and no state expires, and the sink is shown only the final \
         table.";

    WATERMARK_INTERVAL: Duration =
        "pipeline.auto-watermark-interval",
        "Watermark period",
        duration_from_ms(1).or("0"),
        "How often a source sends its watermark. A file or `datagen` source also sends it when \
         it has risen by more than this. At 0 it does so after every row that raises it.";

    IDLE_TIMEOUT: Duration =
        "table.exec.source.idle-timeout",
        "Idle timeout",
        duration_from_ms(1).or("0"),
        "How long a partition may be silent before it stops holding the watermark back. At 0, \
         for ever.";

    STATE_TTL: Duration =
        "table.exec.state.ttl",
        "State TTL",
        duration_from_ms(1).or("0"),
        "How long state that no watermark clears is kept after it was last written. At 0, for \
         ever.";

    LATE_FIRE: bool =
        "table.exec.emit.late-fire.enabled",
        "Late firing",
        FLAG.or("false"),
        "Whether a window of GROUP BY TUMBLE or HOP corrects its result when a row comes after \
         it has fired.";

    LATE_FIRE_DELAY: Option<Duration> =
        "table.exec.emit.late-fire.delay",
        "Late firing delay",
        duration_from_ms(1).optional(),
        "Late firing needs this set to 0, which corrects the result at each row.";

    ALLOWED_LATENESS: Option<Duration> =
        "table.exec.emit.allow-lateness",
        "Allowed lateness",
        duration_from_ms(1).optional(),
        "With late firing, how far the watermark may pass a window before it is dropped. Unset, \
         it is the state TTL.";

    EARLY_FIRE: OnlyOff =
        "table.exec.emit.early-fire.enabled",
        "Early firing",
        one_of().or("false"),
        "Whether a window gives results before the watermark reaches its end.";

    MINI_BATCH: OnlyOff =
        "table.exec.mini-batch.enabled",
        "Mini-batch",
        one_of().or("false"),
        "Whether operators gather rows, and so leave out some of the changes in between.";

    CDC_DUPLICATES: bool =
        "table.exec.source.cdc-events-duplicate",
        "Repeated changes",
        FLAG.or("false"),
        "Whether a table of changes can deliver a change twice. The job then keeps each key's \
         row, to drop the repeats.";

    LEGACY_CAST: LegacyCastBehaviour =
        "table.exec.legacy-cast-behaviour",
        "Legacy casts",
        one_of().or("DISABLED"),
        "If enabled, CAST gives NULL for text that it cannot read, never cuts or pads text, and \
         writes `true` in lower case.";

    NOT_NULL_ENFORCER: NotNullEnforcer =
        "table.exec.sink.not-null-enforcer",
        "NULL in NOT NULL",
        one_of().or("ERROR"),
        "Whether a row with NULL in a NOT NULL column of the sink fails the job or is dropped.";

    LENGTH_ENFORCER: TypeLengthEnforcer =
        "table.exec.sink.type-length-enforcer",
        "Text of a wrong length",
        one_of().or("IGNORE"),
        "Whether text that does not fit a CHAR or VARCHAR of the sink is written, is cut or \
         padded, or fails the job.";

    UPSERT_MATERIALIZE: UpsertMaterialize =
        "table.exec.sink.upsert-materialize",
        "Upsert materialiser",
        one_of().or("AUTO"),
        "Whether an operator before a sink keeps all rows of each primary key. AUTO adds it if \
         the query's key differs.";

    AGGREGATION_PHASES: AggregatePhaseStrategy =
        "table.optimizer.agg-phase-strategy",
        "Aggregation",
        one_of().or("ONE_PHASE"),
        "Whether a window's rows cross the hash edge themselves, or are first added up by their \
         sender.";

    CHAINING: bool =
        "pipeline.operator-chaining.enabled",
        "Chaining",
        FLAG.or("true"),
        "Whether filters and projections share a task with the operator before them.";

    MAX_PARALLELISM: Option<u32> =
        "pipeline.max-parallelism",
        "Key groups",
        count(1, 32_768).optional(),
        "The number of key groups. Unset, it is 1.5 times the parallelism, up to a power of two, \
         and at least 128.";

    FLINK_TIME_ZONE: Zone =
        "table.local-time-zone",
        "Time zone",
        ZONE.or("UTC"),
        "The zone in which TIMESTAMP_LTZ values are shown and cut into windows.";

    CHECKPOINT_INTERVAL: Option<Duration> =
        "execution.checkpointing.interval",
        "Interval",
        duration_from_ms(10).optional(),
        "The time between checkpoints. Unset, there are none.";

    CHECKPOINT_MODE: CheckpointingMode =
        "execution.checkpointing.mode",
        "Mode",
        one_of().or("EXACTLY_ONCE"),
        "Whether an input waits at its barrier for the others, or is read on.";

    UNALIGNED: bool =
        "execution.checkpointing.unaligned.enabled",
        "Unaligned",
        FLAG.or("false"),
        "Whether barriers overtake queued rows, which are then saved too. It needs the mode \
         EXACTLY_ONCE.";

    ALIGNED_TIMEOUT: Duration =
        "execution.checkpointing.aligned-checkpoint-timeout",
        "Aligned for",
        ANY_TIME.or("0"),
        "How long after its trigger an unaligned checkpoint still aligns.";

    MIN_PAUSE: Duration =
        "execution.checkpointing.min-pause",
        "Least pause",
        ANY_TIME.or("0"),
        "The least time from the completion of one checkpoint to the start of the next periodic \
         one.";

    CHECKPOINT_TIMEOUT: Duration =
        "execution.checkpointing.timeout",
        "Timeout",
        duration_from_ms(10).or("10 min"),
        "How long a checkpoint may take before it expires.";

    CONCURRENT_CHECKPOINTS: u32 =
        "execution.checkpointing.max-concurrent-checkpoints",
        "At once",
        count(1, 50).or("1"),
        "How many checkpoints may be pending. More than one needs aligned or at-least-once \
         barriers.";

    TOLERABLE_FAILURES: u32 =
        "execution.checkpointing.tolerable-failed-checkpoints",
        "Failures tolerated",
        ANY_COUNT.or("0"),
        "How many checkpoints in a row may expire before the job fails over.";

    RETAINED_CHECKPOINTS: u32 =
        "execution.checkpointing.num-retained",
        "Checkpoints kept",
        count(1, 1_000).or("1"),
        "How many completed checkpoints stay in storage.";

    CHECKPOINTS_AFTER_FINISH: bool =
        "execution.checkpointing.checkpoints-after-tasks-finish",
        "After tasks finish",
        FLAG.or("true"),
        "Whether checkpoints go on once a task has finished. Without them, the last rows are \
         never committed.";

    PROTOCOL: SnapshotAlgorithm =
        "weir.checkpoint.protocol",
        "Protocol",
        one_of().or("barriers"),
        "How snapshots are taken. With barriers, Flink's own settings choose aligned, unaligned \
         or at least once.";

    LEAVE_OUT: LeftOutStep =
        "weir.checkpoint.leave-out",
        "Leave out",
        one_of().or("nothing"),
        "Breaks the protocol on purpose: no input is blocked, no row in flight is saved, or no \
         timer is restored.";

    STORAGE_LATENCY: Duration =
        "weir.storage.latency",
        "Storage latency",
        ANY_TIME.or("40 ms"),
        "The time that writing a task's snapshot takes, whatever its size.";

    STORAGE_RATE: u32 =
        "weir.storage.bytes-per-second",
        "Storage speed",
        count(1, 4_000_000_000).or("50000000"),
        "How fast a task writes the bytes of its snapshot.";

    RESTART_STRATEGY: Option<RestartStrategyType> =
        "restart-strategy.type",
        "Restart strategy",
        one_of().optional(),
        "What follows a crash. Unset, it is exponential-delay with checkpoints on, and with them \
         off the job fails.";

    RESTART_BACKOFF: Duration =
        "restart-strategy.exponential-delay.initial-backoff",
        "Restart delay",
        duration_from_ms(1).or("1 s"),
        "The wait before the first restart.";

    BACKOFF_GROWTH: f64 =
        "restart-strategy.exponential-delay.backoff-multiplier",
        "Delay's growth",
        FACTOR.or("1.5"),
        "How many times as long each further restart waits.";

    BACKOFF_LONGEST: Duration =
        "restart-strategy.exponential-delay.max-backoff",
        "Longest delay",
        ANY_TIME.or("1 min"),
        "The delay grows no further than this.";

    BACKOFF_JITTER: f64 =
        "restart-strategy.exponential-delay.jitter-factor",
        "Delay's jitter",
        FRACTION.or("0.1"),
        "How far the seed may move each delay, as a share of it.";

    BACKOFF_RESET: Duration =
        "restart-strategy.exponential-delay.reset-backoff-threshold",
        "Delay resets after",
        ANY_TIME.or("1 h"),
        "How long a job has to run without a failure for its delay and its attempts to start \
         over.";

    BACKOFF_ATTEMPTS: Option<u32> =
        "restart-strategy.exponential-delay.attempts-before-reset-backoff",
        "Restarts allowed",
        ANY_COUNT.optional(),
        "How many restarts may follow each other before the job fails. Unset, any number.";

    FIXED_ATTEMPTS: u32 =
        "restart-strategy.fixed-delay.attempts",
        "Restarts allowed",
        ANY_COUNT.or("1"),
        "With fixed-delay, how many times the job restarts before it fails.";

    FIXED_DELAY: Duration =
        "restart-strategy.fixed-delay.delay",
        "Restart delay",
        ANY_TIME.or("1 s"),
        "With fixed-delay, the wait before each restart.";

    RATE_FAILURES: u32 =
        "restart-strategy.failure-rate.max-failures-per-interval",
        "Failures allowed",
        ANY_COUNT.or("1"),
        "With failure-rate, how many failures within the interval the job survives.";

    RATE_INTERVAL: Duration =
        "restart-strategy.failure-rate.failure-rate-interval",
        "Failure interval",
        ANY_TIME.or("1 min"),
        "With failure-rate, the time over which failures are counted.";

    RATE_DELAY: Duration =
        "restart-strategy.failure-rate.delay",
        "Restart delay",
        ANY_TIME.or("1 s"),
        "With failure-rate, the wait before each restart.";

    FAILOVER: FailoverStrategy =
        "jobmanager.execution.failover-strategy",
        "Failover",
        one_of().or("region"),
        "Whether a crash restarts only the tasks that channels link to the failed one, or all.";

    HIGH_AVAILABILITY: Option<HighAvailabilityMode> =
        "high-availability.type",
        "High availability",
        one_of().optional(),
        "Whether a standby takes over when the coordinator is lost. Unset or NONE, the job is \
         lost too.";

    SESSION_TIMEOUT: Duration =
        "high-availability.zookeeper.client.session-timeout",
        "Session timeout",
        ANY_TIME.or("1 min"),
        "How long ZooKeeper waits for a silent leader before it lets another be elected.";

    HEARTBEAT_INTERVAL: Duration =
        "heartbeat.interval",
        "Heartbeat interval",
        duration_from_ms(1).or("10 s"),
        "How often the coordinator (Flink's JobManager) sends the tasks a heartbeat.";

    HEARTBEAT_TIMEOUT: Duration =
        "heartbeat.timeout",
        "Heartbeat timeout",
        duration_from_ms(1).or("50 s"),
        "How long the tasks run on after the coordinator's last heartbeat, before they fail.";

    CHAOS: bool =
        "weir.chaos.enabled",
        "Chaos",
        FLAG.or("false"),
        "Lets the seed crash, slow and rescale the job, and disturb its checkpoints.";

    CHAOS_FAULTS: u32 =
        "weir.chaos.faults",
        "Faults",
        count(1, 10_000).or("8"),
        "The most faults that chaos brings, about one in each checkpoint interval.";

    SINK_PARALLEL: bool =
        "weir.sink.parallel",
        "Parallel sink",
        FLAG.or("false"),
        "Whether the sink is as parallel as its input, like a table's in Flink, or a single \
         task, like a client's.";

    SINK_ROW_TIME: Duration =
        "weir.sink.row-time",
        "Sink's time a row",
        ANY_TIME.or("0"),
        "How long the sink takes to write each row. A slow one backpressures the job.";

    SINK_KIND: Option<SinkKind> =
        "weir.sink.kind",
        "Sink",
        one_of().optional(),
        "A plain sink shows changes at once, a transactional one when their checkpoint \
         completes. An upsert sink keeps one row for each key, and an append sink takes only \
         inserts. Unset, the connector of the sink's table decides, and a bare SELECT is \
         transactional with checkpoints on.";

    STAY_OPEN: Option<bool> =
        "weir.source.stay-open",
        "Sources stay open",
        FLAG.optional(),
        "Whether a table waits for more rows after its last, or ends and so fires every window. \
         Unset, the connector decides: a Kafka topic stays open, and a file ends.";

    RUN_DURATION: Option<Duration> =
        "weir.run.duration",
        "Stop after",
        duration_from_ms(1).optional(),
        "When to stop a job that has not ended. Unset, that is when nothing more can happen, or \
         with an endless generator after a minute.";

    FIRST_TRACED: u32 =
        "weir.trace.first-offset",
        "Follow rows from",
        count(0, 4_000_000_000).or("0"),
        "The page can tell the fate of 500 rows of each partition, from this offset on. It \
         changes no result.";

    SOURCE_RATE: u32 =
        "weir.source.rows-per-second",
        "Rows a second",
        count(1, 100_000_000).or("10"),
        "The pace at which each file of a source is read, in simulated time.";

    BUFFER_ROWS: u32 =
        "weir.channel.buffer-rows",
        "Rows in a buffer",
        count(1, 65_536).or("1"),
        "The most rows in one buffer of a channel.";

    CHANNEL_CREDITS: u32 =
        "weir.channel.credits",
        "Buffers in a channel",
        count(1, 10_000).or("10"),
        "The buffers that a channel holds before its sender has to wait.";

    CHANNEL_LATENCY: Duration =
        "weir.channel.latency",
        "Channel latency",
        ANY_TIME.or("200 ms"),
        "The time that a buffer takes to cross a channel.";

    LATENCY_SPREAD: f64 =
        "weir.channel.latency-spread",
        "Latency spread",
        FRACTION.or("0"),
        "How far each channel's latency may stray from the usual, as a share of it. The seed \
         picks.";

    STATE_BACKEND: StateBackendType =
        "state.backend.type",
        "State backend",
        one_of().or("hashmap"),
        "Where keyed state lives: in maps on the heap, or with `rocksdb` and `forst` in an LSM \
         tree.";

    INCREMENTAL: bool =
        "execution.checkpointing.incremental",
        "Incremental checkpoints",
        FLAG.or("false"),
        "Whether a checkpoint uploads only those files of an LSM tree that the last completed \
         one did not have.";

    MEMTABLE_ENTRIES: u32 =
        "weir.lsm.memtable-entries",
        "Entries in a memtable",
        count(1, 65_536).or("1024"),
        "How many entries an LSM tree's memtable takes before it becomes a file.";

    COMPACTION_FILES: u32 =
        "weir.lsm.compaction-files",
        "Files to compact",
        count(0, 1_000).or("4"),
        "How many files of one tier, and at least two, are merged into one of the next. With 0, \
         none ever are.";

    COMPACTION_TIME: Duration =
        "weir.lsm.compaction-time",
        "Compaction takes",
        ANY_TIME.or("0"),
        "How long a compaction runs in the background.";
}
