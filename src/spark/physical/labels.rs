//! Physical plans under Spark's names: the labels of a report, and the details that `explain()` adds.

use super::{Feed, Join, LimitScope, Op, Partitioning, Physical, Read, Scan, Scheme, Slice, Source, Strategy};
use crate::base::error::comma_list;
use crate::expr::Naming;
use crate::plan::Format;
use crate::plan::outline::{copies_detail, group_limit_detail, sort_keys, window_detail};

impl Strategy {
    pub fn name(self) -> &'static str {
        match self {
            Strategy::SortMerge => "SortMergeJoin",
            Strategy::ShuffledHash(_) => "ShuffledHashJoin",
            Strategy::BroadcastHash(_) => "BroadcastHashJoin",
            Strategy::BroadcastNestedLoop(_) => "BroadcastNestedLoopJoin",
            Strategy::Cartesian => "CartesianProduct",
        }
    }
}

impl Join {
    fn kind_name(&self) -> String {
        format!("{:?}{}", self.kind, if self.mark.is_some() { "Join" } else { "" })
    }
}

impl Physical {
    pub fn name(&self) -> &'static str {
        match &self.op {
            _ if self.is_reused => "ReusedExchange",
            Op::Scan(scan) => match &scan.source {
                Source::Empty => "EmptyRelation",
                Source::Range(_) => "Range",
                Source::Values(_) => "LocalTableScan",
                Source::OneRow => "Scan OneRowRelation",
                Source::Files(files) => match files.table.format {
                    Format::Csv => "Scan csv",
                    Format::Json => "Scan json",
                    Format::Parquet => "Scan parquet",
                    Format::Orc => "Scan orc",
                },
            },
            Op::Project(_) => "Project",
            Op::Filter(_) => "Filter",
            Op::Aggregate(aggregate) if aggregate.sorted => "SortAggregate",
            Op::Aggregate(aggregate) if aggregate.calls.iter().any(|(named, _)| named.call.collects()) => {
                "ObjectHashAggregate"
            }
            Op::Aggregate(_) => "HashAggregate",
            Op::Join(join) => join.strategy().name(),
            Op::Sort { .. } => "Sort",
            Op::TopK { .. } => "TakeOrderedAndProject",
            Op::Limit(LimitScope::Local, _) => "LocalLimit",
            Op::Limit(LimitScope::Global, _) => "GlobalLimit",
            Op::Limit(LimitScope::Collect, _) => "CollectLimit",
            Op::GroupLimit { .. } => "WindowGroupLimit",
            Op::Replicate(_) => "Generate",
            Op::ColumnarToRow => "ColumnarToRow",
            Op::Window(_) => "Window",
            Op::Expand(_) => "Expand",
            Op::Union { .. } => "Union",
            Op::Coalesce(_) => "Coalesce",
            Op::Exchange(_) => "Exchange",
            Op::BroadcastExchange(_) => "BroadcastExchange",
            Op::Stage { .. } if self.as_shuffle_stage().is_some() => "ShuffleQueryStage",
            Op::Stage { .. } => "BroadcastQueryStage",
            Op::ShuffleRead(_) => "AQEShuffleRead",
        }
    }

    pub fn full_name(&self) -> String {
        format!("{}{}", self.name(), if self.as_join().is_some_and(Join::is_skewed) { "(skew=true)" } else { "" })
    }

    /// The name, with what tells two nodes of that name apart.
    pub fn label(&self) -> String {
        let suffix = match &self.op {
            _ if self.is_reused => String::new(),
            Op::Scan(Scan { source: Source::Files(files), .. }) => files.table.qualified_name(),
            Op::Coalesce(partitions) => partitions.to_string(),
            Op::Exchange(partitioning) => partitioning.describe(|_| String::new()),
            Op::ShuffleRead(reads) => read_kind(reads).into(),
            Op::Join(join) => match (join.strategy(), join.strategy().built_side()) {
                (Strategy::Cartesian, _) => String::new(),
                (_, Some(side)) => format!("{} Build{side:?}", join.kind_name()),
                (_, None) => join.kind_name(),
            },
            _ => String::new(),
        };
        format!("{} {suffix}", self.full_name()).trim_end().into()
    }

    pub fn detail(&self, naming: Naming) -> String {
        match &self.op {
            Op::Scan(scan) => format!("{} [{}], splits={}", scan.name, naming.columns(&self.output), scan.tasks),
            Op::Project(items) => format!("[{}]", naming.items(items)),
            Op::Filter(condition) => naming.expr(condition),
            Op::Aggregate(aggregate) => {
                let functions = aggregate.calls.iter().map(|(named, feed)| {
                    let step = match (feed, &aggregate.results) {
                        (_, Some(_)) => "",
                        (Feed::Rows, None) => "partial_",
                        (Feed::Accumulators, None) => "merge_",
                    };
                    format!("{step}{}", named.call.describe(naming))
                });
                format!("(keys=[{}], functions=[{}])", naming.items(&aggregate.keys), comma_list(functions))
            }
            Op::Join(join) => {
                let keys =
                    join.keys.iter().filter(|keys| !keys.is_empty()).map(|keys| format!("[{}]", naming.exprs(keys)));
                let built = join.strategy().built_side().map(|side| format!("Build{side:?}"));
                comma_list(
                    keys.chain([join.kind_name()
                        + &join.mark.as_ref().map_or(String::new(), |it| format!("({})", naming.column(it)))])
                        .chain(built)
                        .chain(join.rest.iter().map(|rest| naming.expr(rest))),
                )
            }
            Op::Sort { keys, global } => format!("[{}], {global}", sort_keys(keys, naming)),
            Op::TopK { keys, slice, .. } => format!("limit={slice}, orderBy=[{}]", sort_keys(keys, naming)),
            Op::Limit(_, slice) => slice.to_string(),
            Op::GroupLimit { limit, is_final } => {
                format!("{}, {}", group_limit_detail(limit, naming), if *is_final { "Final" } else { "Partial" })
            }
            Op::Replicate(count) => {
                format!("replicaterows({})", naming.column(count))
            }
            Op::Window(window) => window_detail(window, naming),
            Op::Expand(copies) => copies_detail(copies, naming),
            Op::Union { .. } | Op::ColumnarToRow => String::new(),
            Op::Coalesce(partitions) => partitions.to_string(),
            Op::Exchange(partitioning) => partitioning.describe(|scheme| match scheme {
                Scheme::Range(keys) => format!("{}, ", sort_keys(keys, naming)),
                Scheme::Hash(keys) => format!("{}, ", naming.exprs(keys)),
                Scheme::Single | Scheme::RoundRobin => String::new(),
            }),
            Op::BroadcastExchange(keys) => format!("[{}]", naming.exprs(keys)),
            Op::Stage { id, .. } => id.to_string(),
            Op::ShuffleRead(reads) => read_kind(reads).into(),
        }
    }
}

impl std::fmt::Display for Slice {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let offset = (self.offset > 0).then(|| format!("offset={}", self.offset));
        formatter.write_str(&comma_list(self.limit.map(|rows| rows.to_string()).into_iter().chain(offset)))
    }
}

impl Partitioning {
    fn describe(&self, keys: impl Fn(&Scheme) -> String) -> String {
        match self.scheme {
            Scheme::Single => "SinglePartition".into(),
            Scheme::RoundRobin => format!("RoundRobinPartitioning({})", self.partitions),
            Scheme::Hash(_) => format!("hashpartitioning({}{})", keys(&self.scheme), self.partitions),
            Scheme::Range(_) => format!("rangepartitioning({}{})", keys(&self.scheme), self.partitions),
        }
    }
}

pub fn read_kind(reads: &[Read]) -> &'static str {
    let merges = reads.iter().any(|read| matches!(read, Read::Coalesced { reducers } if reducers.len() > 1));
    match (merges, reads.iter().any(|read| matches!(read, Read::Skew { .. }))) {
        _ if reads.iter().any(Read::is_local) => "local",
        (true, true) => "coalesced and skewed",
        (true, false) => "coalesced",
        (false, true) => "skewed",
        (false, false) => "",
    }
}
