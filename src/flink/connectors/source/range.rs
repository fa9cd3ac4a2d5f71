//! Cuts each partition down to the offsets at which its table's options start and stop, such as
//! Kafka's `scan.startup.specific-offsets` and `scan.bounded.specific-offsets`.

use super::partitions::{PartitionRows, SourcePartition};
use crate::base::error::{Class, Result};
use crate::plan::{End, StartupMode, Table};

pub(super) fn trim_partitions(table: &Table, partitions: &mut [SourcePartition]) -> Result<()> {
    let options = table.connector();
    if let StartupMode::At(offsets) = &options.start {
        check_offsets(table, offsets, partitions)?;
    }
    if let Some(End::Before(offsets)) = &options.end {
        check_offsets(table, offsets, partitions)?;
    }
    for (number, partition) in partitions.iter_mut().enumerate() {
        let PartitionRows::Stored {
            rows,
            kinds,
            arrivals,
        } = &mut partition.rows
        else {
            continue;
        };
        let start = match &options.start {
            StartupMode::At(offsets) => stated_offset(offsets, number),
            StartupMode::Latest { .. } if options.skips_inserted_rows() => rows.rows(),
            StartupMode::Latest { .. } | StartupMode::Earliest => 0,
        };
        let end = match &options.end {
            Some(End::Before(offsets)) => stated_offset(offsets, number),
            _ => rows.rows(),
        };
        if start == 0 && end == rows.rows() {
            continue;
        }
        let kept = start.min(end)..end;
        *rows = rows.slice(kept.clone());
        *kinds = kinds.get(kept.clone()).unwrap_or_default().to_vec();
        *arrivals = arrivals.get(kept).unwrap_or_default().to_vec();
    }
    Ok(())
}

/// The offset that an option states for a partition, or 0 if it leaves that partition out.
fn stated_offset(offsets: &[(usize, u64)], partition: usize) -> usize {
    let stated = offsets.iter().find(|(number, _)| *number == partition);
    stated.map_or(0, |(_, offset)| *offset as usize)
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
