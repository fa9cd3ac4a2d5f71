//! Physical plans under Spark's names: the labels of a report, and the details that `explain()`
//! adds.

use super::{
    AggregateInput, JoinStrategy, LimitScope, Partitioning, Physical, PhysicalJoin, PhysicalOp,
    Read, Scan, ScanSource, ShufflePartitioning, Slice,
};
use crate::base::error::comma_list;
use crate::expr::Naming;
use crate::plan::FileFormat;
use crate::plan::outline::{copies_detail, group_limit_detail, sort_keys, window_detail};

impl JoinStrategy {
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

impl PhysicalJoin {
    fn kind_name(&self) -> String {
        format!(
            "{:?}{}",
            self.kind,
            if self.mark.is_some() { "Join" } else { "" }
        )
    }
}

impl Physical {
    pub fn name(&self) -> &'static str {
        match &self.op {
            _ if self.is_reused => "ReusedExchange",
            PhysicalOp::Scan(scan) => match &scan.source {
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
            },
            PhysicalOp::Project(_) => "Project",
            PhysicalOp::Filter(_) => "Filter",
            PhysicalOp::Aggregate(aggregate) if aggregate.sorted => "SortAggregate",
            PhysicalOp::Aggregate(aggregate)
                if aggregate
                    .calls
                    .iter()
                    .any(|(named, _)| named.call.collects()) =>
            {
                "ObjectHashAggregate"
            }
            PhysicalOp::Aggregate(_) => "HashAggregate",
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
            PhysicalOp::Stage { .. } if self.as_shuffle_stage().is_some() => "ShuffleQueryStage",
            PhysicalOp::Stage { .. } => "BroadcastQueryStage",
            PhysicalOp::ShuffleRead(_) => "AQEShuffleRead",
        }
    }

    pub fn full_name(&self) -> String {
        format!(
            "{}{}",
            self.name(),
            if self.as_join().is_some_and(PhysicalJoin::is_skewed) {
                "(skew=true)"
            } else {
                ""
            }
        )
    }

    /// The name, with what tells two nodes of that name apart.
    pub fn label(&self) -> String {
        let suffix = match &self.op {
            _ if self.is_reused => String::new(),
            PhysicalOp::Scan(Scan {
                source: ScanSource::Files(files),
                ..
            }) => files.table.qualified_name(),
            PhysicalOp::Coalesce(partitions) => partitions.to_string(),
            PhysicalOp::Exchange(partitioning) => partitioning.describe(|_| String::new()),
            PhysicalOp::ShuffleRead(reads) => read_kind(reads).into(),
            PhysicalOp::Join(join) => match (join.strategy(), join.strategy().built_side()) {
                (JoinStrategy::Cartesian, _) => String::new(),
                (_, Some(side)) => format!("{} Build{side:?}", join.kind_name()),
                (_, None) => join.kind_name(),
            },
            _ => String::new(),
        };
        format!("{} {suffix}", self.full_name()).trim_end().into()
    }

    pub fn detail(&self, naming: Naming) -> String {
        match &self.op {
            PhysicalOp::Scan(scan) => {
                format!(
                    "{} [{}], splits={}",
                    scan.name,
                    naming.columns(&self.output),
                    scan.tasks
                )
            }
            PhysicalOp::Project(items) => format!("[{}]", naming.items(items)),
            PhysicalOp::Filter(condition) => naming.expr(condition),
            PhysicalOp::Aggregate(aggregate) => {
                let functions = aggregate.calls.iter().map(|(named, feed)| {
                    let step = match (feed, &aggregate.results) {
                        (_, Some(_)) => "",
                        (AggregateInput::Rows, None) => "partial_",
                        (AggregateInput::Accumulators, None) => "merge_",
                    };
                    format!("{step}{}", named.call.describe(naming))
                });
                format!(
                    "(keys=[{}], functions=[{}])",
                    naming.items(&aggregate.keys),
                    comma_list(functions)
                )
            }
            PhysicalOp::Join(join) => {
                let keys = join
                    .keys
                    .iter()
                    .filter(|keys| !keys.is_empty())
                    .map(|keys| format!("[{}]", naming.exprs(keys)));
                let built = join
                    .strategy()
                    .built_side()
                    .map(|side| format!("Build{side:?}"));
                comma_list(
                    keys.chain([join.kind_name()
                        + &join
                            .mark
                            .as_ref()
                            .map_or(String::new(), |it| format!("({})", naming.column(it)))])
                        .chain(built)
                        .chain(join.rest.iter().map(|rest| naming.expr(rest))),
                )
            }
            PhysicalOp::Sort { keys, global } => format!("[{}], {global}", sort_keys(keys, naming)),
            PhysicalOp::TopK { keys, slice, .. } => {
                format!("limit={slice}, orderBy=[{}]", sort_keys(keys, naming))
            }
            PhysicalOp::Limit(_, slice) => slice.to_string(),
            PhysicalOp::GroupLimit { limit, is_final } => {
                format!(
                    "{}, {}",
                    group_limit_detail(limit, naming),
                    if *is_final { "Final" } else { "Partial" }
                )
            }
            PhysicalOp::Replicate(count) => {
                format!("replicaterows({})", naming.column(count))
            }
            PhysicalOp::Window(window) => window_detail(window, naming),
            PhysicalOp::Expand(copies) => copies_detail(copies, naming),
            PhysicalOp::Union { .. } | PhysicalOp::ColumnarToRow => String::new(),
            PhysicalOp::Coalesce(partitions) => partitions.to_string(),
            PhysicalOp::Exchange(partitioning) => partitioning.describe(|scheme| match scheme {
                ShufflePartitioning::Range(keys) => format!("{}, ", sort_keys(keys, naming)),
                ShufflePartitioning::Hash(keys) => format!("{}, ", naming.exprs(keys)),
                ShufflePartitioning::Single | ShufflePartitioning::RoundRobin => String::new(),
            }),
            PhysicalOp::BroadcastExchange(keys) => format!("[{}]", naming.exprs(keys)),
            PhysicalOp::Stage { id, .. } => id.to_string(),
            PhysicalOp::ShuffleRead(reads) => read_kind(reads).into(),
        }
    }
}

impl std::fmt::Display for Slice {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let offset = (self.offset > 0).then(|| format!("offset={}", self.offset));
        formatter.write_str(&comma_list(
            self.limit
                .map(|rows| rows.to_string())
                .into_iter()
                .chain(offset),
        ))
    }
}

impl Partitioning {
    fn describe(&self, keys: impl Fn(&ShufflePartitioning) -> String) -> String {
        match self.scheme {
            ShufflePartitioning::Single => "SinglePartition".into(),
            ShufflePartitioning::RoundRobin => {
                format!("RoundRobinPartitioning({})", self.partitions)
            }
            ShufflePartitioning::Hash(_) => format!(
                "hashpartitioning({}{})",
                keys(&self.scheme),
                self.partitions
            ),
            ShufflePartitioning::Range(_) => format!(
                "rangepartitioning({}{})",
                keys(&self.scheme),
                self.partitions
            ),
        }
    }
}

pub fn read_kind(reads: &[Read]) -> &'static str {
    let merges = reads
        .iter()
        .any(|read| matches!(read, Read::Coalesced { reducers } if reducers.len() > 1));
    match (
        merges,
        reads.iter().any(|read| matches!(read, Read::Skew { .. })),
    ) {
        _ if reads.iter().any(Read::is_local) => "local",
        (true, true) => "coalesced and skewed",
        (true, false) => "coalesced",
        (false, true) => "skewed",
        (false, false) => "",
    }
}
