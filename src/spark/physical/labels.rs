//! Physical operators under Spark's names, at three lengths:
//!
//! - [`PhysicalPlan::name`] is the operator alone: `Exchange`.
//! - [`PhysicalPlan::label`], which reports use, adds what was decided:
//!   `Exchange hashpartitioning(8)`.
//! - [`PhysicalPlan::detail`] is what `EXPLAIN` prints after the name: `hashpartitioning(id#1, 8)`.

use std::fmt;

use super::aggregate::{AggregateAlgorithm, AggregateInput, PhysicalAggregate};
use super::join::PhysicalJoin;
use super::join_choice::JoinStrategy;
use super::node::{LimitScope, PhysicalOp, PhysicalPlan, Slice};
use super::partitioning::{Partitioning, ShufflePartitionSpec, ShufflePartitioning};
use super::scan::{Scan, ScanSource};
use crate::base::error::comma_list;
use crate::expr::Naming;
use crate::plan::FileFormat;
use crate::plan::outline::{copies_detail, group_limit_detail, sort_keys, window_detail};

impl JoinStrategy {
    /// The name of Spark's operator for this algorithm.
    pub fn name(self) -> &'static str {
        match self {
            JoinStrategy::SortMerge => "SortMergeJoin",
            JoinStrategy::ShuffledHash(_) => "ShuffledHashJoin",
            JoinStrategy::BroadcastHash(_) => "BroadcastHashJoin",
            JoinStrategy::BroadcastNestedLoop(_) => "BroadcastNestedLoopJoin",
            JoinStrategy::Cartesian => "CartesianProduct",
        }
    }
}

impl PhysicalPlan {
    /// The name of Spark's operator.
    pub fn name(&self) -> &'static str {
        if self.is_reused {
            return "ReusedExchange";
        }
        match &self.op {
            PhysicalOp::Scan(scan) => scan_name(&scan.source),
            PhysicalOp::Project(_) => "Project",
            PhysicalOp::Filter(_) => "Filter",
            PhysicalOp::Aggregate(aggregate) => match aggregate.algorithm() {
                AggregateAlgorithm::Hash => "HashAggregate",
                AggregateAlgorithm::ObjectHash => "ObjectHashAggregate",
                AggregateAlgorithm::Sort => "SortAggregate",
            },
            PhysicalOp::Join(join) => join.strategy().name(),
            PhysicalOp::Sort { .. } => "Sort",
            PhysicalOp::TopK { .. } => "TakeOrderedAndProject",
            PhysicalOp::Limit(LimitScope::Local, _) => "LocalLimit",
            PhysicalOp::Limit(LimitScope::Global, _) => "GlobalLimit",
            PhysicalOp::Limit(LimitScope::Collect, _) => "CollectLimit",
            PhysicalOp::GroupLimit { .. } => "WindowGroupLimit",
            PhysicalOp::Replicate(_) => "Generate",
            PhysicalOp::ColumnarToRow => "ColumnarToRow",
            PhysicalOp::Window(_) => "Window",
            PhysicalOp::Expand(_) => "Expand",
            PhysicalOp::Union { .. } => "Union",
            PhysicalOp::Coalesce(_) => "Coalesce",
            PhysicalOp::Exchange(_) => "Exchange",
            PhysicalOp::BroadcastExchange(_) => "BroadcastExchange",
            PhysicalOp::Stage { plan, .. } if plan.is_shuffle_exchange() => "ShuffleQueryStage",
            PhysicalOp::Stage { .. } => "BroadcastQueryStage",
            PhysicalOp::ShuffleRead(_) => "AQEShuffleRead",
        }
    }

    /// The name, with Spark's mark on a join whose skewed partitions were split.
    pub fn full_name(&self) -> String {
        if self.as_join().is_some_and(PhysicalJoin::is_skewed) {
            format!("{}(skew=true)", self.name())
        } else {
            self.name().into()
        }
    }

    /// The full name, with what tells two operators of that name apart. It names no column, so it
    /// can be compared with a plan from the real Spark.
    pub fn label(&self) -> String {
        let suffix = match &self.op {
            _ if self.is_reused => String::new(),
            PhysicalOp::Scan(Scan {
                source: ScanSource::Files(files),
                ..
            }) => files.table.qualified_name(),
            PhysicalOp::Coalesce(partitions) => partitions.to_string(),
            PhysicalOp::Exchange(partitioning) => describe_partitioning(partitioning, ""),
            PhysicalOp::ShuffleRead(reads) => read_kind(reads).into(),
            PhysicalOp::Join(join) if join.strategy() != JoinStrategy::Cartesian => {
                match join.strategy().build_side() {
                    Some(side) => format!("{} Build{side:?}", join_type(join)),
                    None => join_type(join),
                }
            }
            _ => String::new(),
        };
        format!("{} {suffix}", self.full_name()).trim_end().into()
    }

    /// The operator's arguments, as `EXPLAIN` prints them.
    pub fn detail(&self, naming: Naming) -> String {
        match &self.op {
            PhysicalOp::Scan(scan) => {
                let columns = naming.columns(&self.output);
                format!("{} [{columns}], splits={}", scan.name, scan.tasks)
            }
            PhysicalOp::Project(items) => format!("[{}]", naming.items(items)),
            PhysicalOp::Filter(condition) => naming.expr(condition),
            PhysicalOp::Aggregate(aggregate) => aggregate_detail(aggregate, naming),
            PhysicalOp::Join(join) => join_detail(join, naming),
            PhysicalOp::Sort { keys, global } => format!("[{}], {global}", sort_keys(keys, naming)),
            PhysicalOp::TopK { keys, slice, .. } => {
                format!("limit={slice}, orderBy=[{}]", sort_keys(keys, naming))
            }
            PhysicalOp::Limit(_, slice) => slice.to_string(),
            PhysicalOp::GroupLimit { limit, is_final } => {
                let mode = if *is_final { "Final" } else { "Partial" };
                format!("{}, {mode}", group_limit_detail(limit, naming))
            }
            PhysicalOp::Replicate(count) => format!("replicaterows({})", naming.column(count)),
            PhysicalOp::Window(window) => window_detail(window, naming),
            PhysicalOp::Expand(copies) => copies_detail(copies, naming),
            PhysicalOp::Union { .. } | PhysicalOp::ColumnarToRow => String::new(),
            PhysicalOp::Coalesce(partitions) => partitions.to_string(),
            PhysicalOp::Exchange(partitioning) => exchange_detail(partitioning, naming),
            PhysicalOp::BroadcastExchange(keys) => format!("[{}]", naming.exprs(keys)),
            PhysicalOp::Stage { id, .. } => id.to_string(),
            PhysicalOp::ShuffleRead(reads) => read_kind(reads).into(),
        }
    }
}

fn scan_name(source: &ScanSource) -> &'static str {
    match source {
        ScanSource::Empty => "EmptyRelation",
        ScanSource::Range(_) => "Range",
        ScanSource::Values(_) => "LocalTableScan",
        ScanSource::OneRow => "Scan OneRowRelation",
        ScanSource::Files(files) => match files.table.format {
            FileFormat::Csv => "Scan csv",
            FileFormat::Json => "Scan json",
            FileFormat::Parquet => "Scan parquet",
            FileFormat::Orc => "Scan orc",
        },
    }
}

fn aggregate_detail(aggregate: &PhysicalAggregate, naming: Naming) -> String {
    let functions = aggregate.calls.iter().map(|call| {
        let prefix = match call.input {
            _ if aggregate.results.is_some() => "",
            AggregateInput::Rows => "partial_",
            AggregateInput::Accumulators => "merge_",
        };
        format!("{prefix}{}", call.named.call.describe(naming))
    });
    let keys = naming.items(&aggregate.keys);
    format!("(keys=[{keys}], functions=[{}])", comma_list(functions))
}

/// Spark's name for the join's type, such as `LeftOuter` or `ExistenceJoin`.
fn join_type(join: &PhysicalJoin) -> String {
    match join.mark {
        Some(_) => format!("{:?}Join", join.kind),
        None => format!("{:?}", join.kind),
    }
}

fn join_detail(join: &PhysicalJoin, naming: Naming) -> String {
    let mut parts = Vec::new();
    for keys in join.keys.iter().filter(|keys| !keys.is_empty()) {
        parts.push(format!("[{}]", naming.exprs(keys)));
    }
    parts.push(match &join.mark {
        Some(mark) => format!("{}({})", join_type(join), naming.column(mark)),
        None => join_type(join),
    });
    if let Some(side) = join.strategy().build_side() {
        parts.push(format!("Build{side:?}"));
    }
    if let Some(residual) = &join.residual {
        parts.push(naming.expr(residual));
    }
    comma_list(parts)
}

fn exchange_detail(partitioning: &Partitioning, naming: Naming) -> String {
    let keys = match &partitioning.scheme {
        ShufflePartitioning::Range(keys) => format!("{}, ", sort_keys(keys, naming)),
        ShufflePartitioning::Hash(keys) => format!("{}, ", naming.exprs(keys)),
        ShufflePartitioning::Single | ShufflePartitioning::RoundRobin => String::new(),
    };
    describe_partitioning(partitioning, &keys)
}

/// `keys` is the text that goes before the number of partitions.
fn describe_partitioning(partitioning: &Partitioning, keys: &str) -> String {
    let partitions = partitioning.partitions;
    match partitioning.scheme {
        ShufflePartitioning::Single => "SinglePartition".into(),
        ShufflePartitioning::RoundRobin => format!("RoundRobinPartitioning({partitions})"),
        ShufflePartitioning::Hash(_) => format!("hashpartitioning({keys}{partitions})"),
        ShufflePartitioning::Range(_) => format!("rangepartitioning({keys}{partitions})"),
    }
}

/// The words that Spark prints after `AQEShuffleRead`.
pub fn read_kind(reads: &[ShufflePartitionSpec]) -> &'static str {
    if reads.iter().any(ShufflePartitionSpec::is_local) {
        return "local";
    }
    let is_coalesced = reads.iter().any(
        |read| matches!(read, ShufflePartitionSpec::Coalesced { reducers } if reducers.len() > 1),
    );
    let is_skewed = reads
        .iter()
        .any(|read| matches!(read, ShufflePartitionSpec::Skew { .. }));
    match (is_coalesced, is_skewed) {
        (true, true) => "coalesced and skewed",
        (true, false) => "coalesced",
        (false, true) => "skewed",
        (false, false) => "",
    }
}

impl fmt::Display for Slice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.limit, self.offset) {
            (None, 0) => Ok(()),
            (None, offset) => write!(formatter, "offset={offset}"),
            (Some(limit), 0) => write!(formatter, "{limit}"),
            (Some(limit), offset) => write!(formatter, "{limit}, offset={offset}"),
        }
    }
}
