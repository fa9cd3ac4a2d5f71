//! Spark's settings. Each has the key of its counterpart in Spark, which for most is in `SQLConf`.

use crate::base::settings::choices::OnlyOff;
use crate::base::settings::parse::SizeLimit;
use crate::base::settings::typed::{
    FACTOR, FLAG, FRACTION, NAMES, NameList, SIZE, TASKS, ZONE, count, one_of,
};
use crate::base::zone::Zone;

settings! {
    for Spark;

    ADAPTIVE: bool =
        "spark.sql.adaptive.enabled",
        "Adaptive execution",
        FLAG.or("true"),
        "Plan the rest of the query again each time a stage ends.";

    BROADCAST_THRESHOLD: SizeLimit =
        "spark.sql.autoBroadcastJoinThreshold",
        "Broadcast threshold",
        SIZE.or("10MB"),
        "The largest side of a join that is sent whole to every task; -1 turns broadcasts off.";

    ADAPTIVE_BROADCAST_THRESHOLD: Option<SizeLimit> =
        "spark.sql.adaptive.autoBroadcastJoinThreshold",
        "Measured threshold",
        SIZE.optional(),
        "Replaces the broadcast threshold for sizes that were measured rather than estimated.";

    NON_EMPTY_RATIO: f64 =
        "spark.sql.adaptive.nonEmptyPartitionRatioForBroadcastJoin",
        "Least share of partitions",
        FACTOR.or("0.2"),
        "A shuffle with a smaller share of non-empty partitions is not broadcast.";

    LOCAL_READS: bool =
        "spark.sql.adaptive.localShuffleReader.enabled",
        "Local shuffle reader",
        FLAG.or("true"),
        "Read a shuffle by mapper once nothing needs its rows grouped by key.";

    COALESCE: bool =
        "spark.sql.adaptive.coalescePartitions.enabled",
        "Coalesce partitions",
        FLAG.or("true"),
        "Let one task read several small neighbouring partitions.";

    COALESCE_PARALLELISM_FIRST: bool =
        "spark.sql.adaptive.coalescePartitions.parallelismFirst",
        "Parallelism first",
        FLAG.or("true"),
        "Coalesce to fill every slot rather than to reach the advisory size.";

    COALESCE_MIN_SIZE: SizeLimit =
        "spark.sql.adaptive.coalescePartitions.minPartitionSize",
        "Least partition size",
        SIZE.or("1MB"),
        "Coalescing avoids tasks that read less than this.";

    COALESCE_INITIAL_PARTITIONS: Option<u32> =
        "spark.sql.adaptive.coalescePartitions.initialPartitionNum",
        "Initial partitions",
        TASKS.optional(),
        "Replaces the number of shuffle partitions while coalescing is on.";

    ADVISORY_SIZE: SizeLimit =
        "spark.sql.adaptive.advisoryPartitionSizeInBytes",
        "Advisory size",
        SIZE.or("64MB"),
        "The most that coalescing aims to give one task.";

    SKEW_JOIN: bool =
        "spark.sql.adaptive.skewJoin.enabled",
        "Split skewed joins",
        FLAG.or("true"),
        "Split a join's skewed partitions between several tasks.";

    SKEW_FACTOR: f64 =
        "spark.sql.adaptive.skewJoin.skewedPartitionFactor",
        "Skew factor",
        FACTOR.or("5.0"),
        "A skewed partition is more than this many times the median.";

    SKEW_THRESHOLD: SizeLimit =
        "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes",
        "Skew threshold",
        SIZE.or("256MB"),
        "A skewed partition is also larger than this.";

    SKEW_FORCED: bool =
        "spark.sql.adaptive.forceOptimizeSkewedJoin",
        "Force the split",
        FLAG.or("false"),
        "Split skewed partitions even if that costs another shuffle.";

    SKEW_REBALANCE: bool =
        "spark.sql.adaptive.optimizeSkewsInRebalancePartitions.enabled",
        "Split rebalances",
        FLAG.or("true"),
        "After a REBALANCE hint, split partitions that are over the advisory size.";

    HASH_JOIN_THRESHOLD: SizeLimit =
        "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold",
        "Hash join threshold",
        SIZE.or("0"),
        "A sort-merge join becomes a shuffled hash join if this covers the advisory size and all \
         of one side's partitions.";

    PREFER_SORT_MERGE: bool =
        "spark.sql.join.preferSortMergeJoin",
        "Prefer sort-merge",
        FLAG.or("true"),
        "Never choose a shuffled hash join from estimates alone.";

    HASH_JOIN_FACTOR: u32 =
        "spark.sql.shuffledHashJoinFactor",
        "Hash join factor",
        count(1, 1_000_000).or("3"),
        "How many times smaller than the other a side has to be for a shuffled hash join.";

    REUSE_EXCHANGES: bool =
        "spark.sql.exchange.reuse",
        "Reuse exchanges",
        FLAG.or("true"),
        "Run only once an exchange that a plan has twice.";

    EXCLUDED_RULES: NameList =
        "spark.sql.optimizer.excludedRules",
        "Rules turned off",
        NAMES.or_empty(),
        "The optimiser's rules to leave out, with or without their package.";

    COST_BASED: bool =
        "spark.sql.cbo.enabled",
        "Estimate by rows",
        FLAG.or("false"),
        "Estimate rows from the figures of ANALYZE TABLE, and not only bytes from the sizes of \
         files.";

    REORDER_JOINS: bool =
        "spark.sql.cbo.joinReorder.enabled",
        "Reorder joins",
        FLAG.or("false"),
        "With estimates by rows, join tables in the order that keeps intermediate results \
         smallest.";

    REORDER_MOST_TABLES: u32 =
        "spark.sql.cbo.joinReorder.dp.threshold",
        "Most tables to reorder",
        count(1, 12).or("12"),
        "Joins of more tables than this keep their order.";

    REORDER_ROW_WEIGHT: f64 =
        "spark.sql.cbo.joinReorder.card.weight",
        "Weight of rows",
        FRACTION.or("0.7"),
        "How much rows count, against bytes, when two orders are compared.";

    GROUP_LIMIT_THRESHOLD: SizeLimit =
        "spark.sql.optimizer.windowGroupLimitThreshold",
        "Window limit threshold",
        SIZE.or("1000"),
        "The highest limit on a rank that is applied before the window's shuffle; -1 turns that \
         off.";

    FILE_SPLIT_SIZE: SizeLimit =
        "spark.sql.files.maxPartitionBytes",
        "Most bytes a scan task",
        SIZE.or("128MB"),
        "The most that one task reads from files.";

    FILE_OPEN_COST: SizeLimit =
        "spark.sql.files.openCostInBytes",
        "Cost of opening a file",
        SIZE.or("4MB"),
        "What each file adds to a task's bytes. No smaller pieces are cut from a file, unless \
         the maximum is lower.";

    FILE_LEAST_TASKS: Option<u32> =
        "spark.sql.files.minPartitionNum",
        "Scan tasks aimed for",
        TASKS.optional(),
        "Replaces the default parallelism when files are cut into tasks.";

    FILE_MOST_TASKS: Option<u32> =
        "spark.sql.files.maxPartitionNum",
        "Most scan tasks",
        TASKS.optional(),
        "A scan with more tasks packs its splits again, into about this many.";

    FILE_SKIPPING: bool =
        "spark.sql.parquet.filterPushdown",
        "Skip files",
        FLAG.or("true"),
        "Leave a stored file unread if its least and greatest values rule out the filter.";

    CODEGEN: bool =
        "spark.sql.codegen.wholeStage",
        "Fuse operators",
        FLAG.or("true"),
        "Show which operators Spark compiles into one loop. It changes no row and no simulated \
         time.";

    SHUFFLE_PARTITIONS: u32 =
        "spark.sql.shuffle.partitions",
        "Shuffle partitions",
        TASKS.or("200"),
        "How many partitions a shuffle writes.";

    DEFAULT_PARALLELISM: u32 =
        "spark.default.parallelism",
        "Default parallelism",
        TASKS.or("4"),
        "The tasks of a scan that names no number, and what coalescing aims to keep busy.";

    SPARK_TIME_ZONE: Zone =
        "spark.sql.session.timeZone",
        "Time zone",
        ZONE.or("UTC"),
        "The zone in which timestamps are read and shown.";

    ANSI: bool =
        "spark.sql.ansi.enabled",
        "ANSI mode",
        FLAG.or("true"),
        "Whether an overflow, a bad cast or a division by zero fails the query.";

    CASE_SENSITIVE: OnlyOff =
        "spark.sql.caseSensitive",
        "Case-sensitive names",
        one_of().or("false"),
        "Whether names that differ only in case are different names.";

    SLOTS: u32 =
        "weir.slots",
        "Slots",
        count(1, 64).or("4"),
        "How many tasks the simulated cluster runs at once.";
}
