//! The settings of the labs: sketches, loops, micro-batches, lake tables and policies under load.

use crate::base::settings::choices::{
    AutoscalerType, KeyOwnership, LakeWriteMode, MigrationStrategy, Partitioner, SheddingMode,
    StandbyMode,
};
use crate::base::settings::typed::{
    ANY_COUNT, ANY_TIME, ByOperator, COST, FACTOR, FLAG, FRACTION, NAMES, NameList, SUBTASKS,
    by_operator, count, duration_from_ms, one_of,
};
use crate::base::time::Duration;

settings! {
    for Flink;

    KEEP_EXACT: bool =
        "weir.sketch.keep-exact",
        "Exact counts too",
        FLAG.or("false"),
        "Whether a sketch's state also counts each value exactly, for the page to hold the \
         sketch against.";

    BACK_EDGE_CREDITS: u32 =
        "weir.loop.back-edge-credits",
        "Buffers in a back edge",
        count(0, 10_000).or("0"),
        "The buffers that a feedback channel holds. With 0 there is no limit; with one, a loop \
         can fill up and deadlock.";

    ALIGN_BACK_EDGE: bool =
        "weir.loop.align-back-edge",
        "Align on the back edge",
        FLAG.or("false"),
        "Makes the head of a loop wait for the barrier of its back edge too, which deadlocks.";

    CALL_TIME: Duration =
        "weir.micro-batch.call-time",
        "Time for a call",
        ANY_TIME.or("0"),
        "How long each call of a function in a micro-batch's stage takes.";

    LAKE_MODE: LakeWriteMode =
        "weir.lake.mode",
        "Write mode",
        one_of().or("copy-on-write"),
        "Whether MERGE INTO and UPSERT INTO write changed files again, or write deletes for \
         readers to apply.";

    LAKE_COMMIT_INTERVAL: Duration =
        "weir.lake.commit-interval",
        "Commit every",
        duration_from_ms(1).or("1 s"),
        "They commit when a checkpoint completes. This is their job's checkpoint interval, \
         unless another is set.";

    LAKE_FILE_ROWS: u32 =
        "weir.lake.file-rows",
        "Rows in a file",
        count(1, 1_000_000).or("100"),
        "The most rows in one data file of their table.";

    LAKE_COMPACTION: u32 =
        "weir.lake.compact-after",
        "Compact after",
        count(0, 1_000).or("0"),
        "How many delete files make the table be written again without them. With 0, it never \
         is.";

    MEASURE_PERIOD: Option<Duration> =
        "weir.measure.period",
        "Measure every",
        duration_from_ms(10).optional(),
        "How often rates and costs are measured, for the charts and for the policies that act on \
         them. Unset, every second.";

    OPERATOR_TIME: ByOperator<Duration> =
        "weir.operator.row-time",
        "Time for a row",
        by_operator(&COST).or_empty(),
        "What a row costs each of these operators. A task that runs one pays the stated times, \
         and none of the usual ones.";

    OPERATOR_PARALLELISM: ByOperator<u32> =
        "weir.operator.parallelism",
        "Subtasks",
        by_operator(&SUBTASKS).or_empty(),
        "The subtasks of each of these operators, in place of the job's parallelism. A chained \
         one gets tasks of its own.";

    OPERATOR_SLOT: ByOperator<u32> =
        "weir.operator.slot",
        "Slots",
        by_operator(&ANY_COUNT).or_empty(),
        "Subtasks of one number in one slot take turns on one core, and pay nothing to pass rows \
         to each other.";

    HOP_TIME: Duration =
        "weir.channel.row-time",
        "Time for a hop",
        COST.or("0"),
        "What a task pays for each row that it sends to another slot.";

    REORDER: bool =
        "weir.optimize.reorder",
        "Reorder filters",
        FLAG.or("false"),
        "Whether a filter moves ahead of a chained filter or map, where that is safe and the \
         measures say that it pays.";

    SPLIT_MERGE: bool =
        "weir.optimize.split-merge",
        "Skip merges",
        FLAG.or("false"),
        "Whether a stateless operator that is stated to be one task is run by its senders \
         instead.";

    PARTITIONER: Option<Partitioner> =
        "weir.partitioner",
        "Partitioner",
        one_of().optional(),
        "How rows are dealt to the subtasks of an aggregate. All but `hash`, which is the usual \
         way, add a step that merges.";

    MERGE_INTERVAL: Duration =
        "weir.partitioner.merge-interval",
        "Merge every",
        duration_from_ms(1).or("1 s"),
        "How often partial results without a window are sent to be merged.";

    HEAVY_SUPPORT: f64 =
        "weir.partitioner.support",
        "Heavy from",
        FRACTION.or("0.1"),
        "The share of the rows from which a hybrid partitioner takes a key to be heavy.";

    HEAVY_ERROR: f64 =
        "weir.partitioner.error",
        "Counting error",
        FRACTION.or("0.02"),
        "The share of the rows by which its lossy counting may be short. It has to be above 0, \
         and below the support.";

    SHEDDING: SheddingMode =
        "weir.shedding",
        "Shedding",
        one_of().or("off"),
        "What an overloaded job drops: any rows, the least valued, or whole windows. Off, it \
         slows its sources down.";

    HEADROOM: f64 =
        "weir.shedding.headroom",
        "Usable capacity",
        FRACTION.or("0.9"),
        "The share of a core's time above which load is shed.";

    SHEDDING_STEPS: u32 =
        "weir.shedding.steps",
        "Steps at a place",
        count(1, 100).or("10"),
        "In how many equal steps a place goes from dropping nothing to dropping all.";

    SHEDDING_WEIGHTS: ByOperator<f64> =
        "weir.shedding.weights",
        "Weights",
        by_operator(&FACTOR).or_empty(),
        "How much the results that pass each of these operators are worth. Others are worth 1.";

    SHEDDING_VALUE: NameList =
        "weir.shedding.value-column",
        "Value of a row",
        NAMES.or_empty(),
        "The column whose least values a semantic drop takes.";

    DROP_TIME: Duration =
        "weir.shedding.drop-time",
        "Time for a drop",
        COST.or("0"),
        "What each row costs a place that is dropping any.";

    AUTOSCALER: AutoscalerType =
        "weir.autoscaler",
        "Autoscaler",
        one_of().or("off"),
        "What rescales the job: DS2, all operators at once from their true rates, or a \
         threshold, one operator at a time.";

    SCALING_INTERVAL: Duration =
        "weir.autoscaler.interval",
        "Decide after",
        duration_from_ms(1).or("3 s"),
        "How long the job runs after a start before the autoscaler may decide.";

    UTILIZATION: f64 =
        "weir.autoscaler.utilization",
        "Aim to be busy",
        FRACTION.or("0.8"),
        "The share of its time that a subtask should be busy. The threshold policy grows above \
         it, and shrinks below half of it.";

    OWNERSHIP: Option<KeyOwnership> =
        "weir.ownership",
        "Keys owned by",
        one_of().optional(),
        "How a key finds its subtask. Set, a restore also takes the time of its reads. Unset, by \
         key groups.";

    OWNERSHIP_INDEX: bool =
        "weir.ownership.index",
        "Index of keys",
        FLAG.or("false"),
        "Whether a checkpoint's file says where each key lies in it. Key groups need no such \
         index.";

    RING_POINTS: u32 =
        "weir.ownership.ring-points",
        "Points on the ring",
        count(1, 256).or("32"),
        "How many points each subtask has in consistent hashing.";

    MIGRATION: MigrationStrategy =
        "weir.migration.strategy",
        "Move by",
        one_of().or("fluid"),
        "How the action `move` takes key groups to another subtask.";

    GROUPS_PER_STEP: u32 =
        "weir.migration.groups-per-step",
        "Groups in a step",
        count(1, 32_768).or("1"),
        "How many key groups a fluid move takes at a time.";

    GROUP_TIME: Duration =
        "weir.migration.group-time",
        "Time for a group",
        ANY_TIME.or("100 ms"),
        "How long one key group takes to cross the link, besides its bytes at the speed of \
         storage.";

    STANDBY: StandbyMode =
        "weir.standby",
        "Standby",
        one_of().or("off"),
        "How a stateful task is replaced by itself when it crashes. Off, the job goes back to a \
         checkpoint.";

    COPY_ROWS: u32 =
        "weir.standby.copy-rows",
        "Copy every",
        count(1, 1_000_000).or("100"),
        "After how many rows a task copies its state to a passive standby, or to the replica of \
         a pro-active move.";

    DETECTION_TIME: Duration =
        "weir.standby.detection-time",
        "Noticed after",
        ANY_TIME.or("500 ms"),
        "How long a task has been silent when it is replaced.";
}
