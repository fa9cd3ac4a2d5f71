//! Cuts each partition down to the offsets at which its table's options start and stop.

use std::ops::Range;

use super::{PartitionRows, SourcePartition};
use crate::base::error::{Class, Result};
use crate::plan::{End, StartupMode, Table};

pub(super) fn select(
    table: &Table,
    mut partitions: Vec<SourcePartition>,
) -> Result<Vec<SourcePartition>> {
    let feed = table.feed();
    if let StartupMode::At(offsets) = &feed.start {
        check_offsets(table, offsets, &partitions)?;
    }
    if let Some(End::Before(offsets)) = &feed.end {
        check_offsets(table, offsets, &partitions)?;
    }
    for (number, partition) in partitions.iter_mut().enumerate() {
        let PartitionRows::Stored { rows, .. } = &partition.rows else {
            continue;
        };
        let named = |offsets: &[(usize, u64)]| {
            offsets
                .iter()
                .find(|(partition, _)| *partition == number)
                .map_or(0, |(_, offset)| *offset as usize)
        };
        let start = match &feed.start {
            StartupMode::At(offsets) => named(offsets),
            StartupMode::Latest { .. } if feed.skips_inserted_rows() => rows.rows(),
            StartupMode::Latest { .. } | StartupMode::Earliest => 0,
        };
        let end = match &feed.end {
            Some(End::Before(offsets)) => named(offsets),
            _ => rows.rows(),
        };
        if (start..end) != (0..rows.rows()) {
            keep(&mut partition.rows, start.min(end)..end);
        }
    }
    Ok(partitions)
}

fn check_offsets(
    table: &Table,
    offsets: &[(usize, u64)],
    partitions: &[SourcePartition],
) -> Result<()> {
    for &(number, offset) in offsets {
        let Some(partition) = partitions.get(number) else {
            let message = format!(
                "The offsets of `{}` name partition {number}, and its last is {}. \
                 `weir.partitions` sets how many it has.",
                table.name,
                partitions.len() - 1
            );
            return Err(Class::WeirInvalidQuery.error(message));
        };
        if let Some(end) = partition.len().filter(|end| offset > *end) {
            let message = format!(
                "Weir does not support an offset beyond a partition's rows yet. Partition \
                 {number} of `{}` ends at offset {end}, and an option names {offset}.",
                table.name
            );
            return Err(Class::WeirUnsupported.error(message));
        }
    }
    Ok(())
}

fn keep(stored: &mut PartitionRows, range: Range<usize>) {
    let PartitionRows::Stored {
        rows,
        kinds,
        arrivals,
    } = stored
    else {
        return;
    };
    *rows = rows.slice(range.clone());
    *kinds = kinds.get(range.clone()).unwrap_or_default().to_vec();
    *arrivals = arrivals.get(range).unwrap_or_default().to_vec();
}
