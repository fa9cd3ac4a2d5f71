//! Deals a task's output out to its channels: Flink's `RecordWriter`, with its
//! `StreamPartitioner`s.
//!
//! A row goes to one receiver on each edge, which the edge's exchange picks. On a hash exchange
//! that is the owner of the row's key group, so all the rows of a key meet that key's state. A
//! watermark goes to every receiver, because it is a promise about all the rows to come.

use super::step::RoutedElement;
use crate::flink::extension::Extension;
use crate::flink::graph::{EdgeId, Exchange, JobPlan, Placement};
use crate::flink::network::{Changes, ChannelIndex, Network, StreamElement, into_buffers};
use crate::protocol::Subtask;
use crate::sim::Time;

#[derive(Clone)]
pub(super) struct RecordWriter {
    /// By edge, and then by receiver.
    channels: Vec<ChannelIndex>,
}

/// What decides where a task's rows go.
pub(super) struct Routing<'a> {
    pub sender: Subtask,
    pub plan: &'a JobPlan,
    pub placement: &'a Placement,
    pub extension: &'a mut dyn Extension,
}

/// What went down one edge.
pub(super) struct EdgeTraffic {
    pub edge: EdgeId,
    pub rows: u64,
    /// The rows written to channels that leave the sender's core. A broadcast row counts for each.
    pub remote_rows: u64,
}

impl RecordWriter {
    pub fn new(channels: Vec<ChannelIndex>) -> RecordWriter {
        RecordWriter { channels }
    }

    pub fn channels(&self) -> &[ChannelIndex] {
        &self.channels
    }

    /// Puts a step's output in the backlogs of the channels, cut into buffers.
    pub fn write(
        &self,
        output: &[RoutedElement],
        mut routing: Routing<'_>,
        network: &mut Network,
        now: Time,
    ) -> Vec<EdgeTraffic> {
        let mut traffic = Vec::new();
        let mut rest = &self.channels[..];
        while let Some(&first) = rest.first() {
            let edge = network[first].edge();
            let count = rest.partition_point(|&channel| network[channel].edge() == edge);
            let (of_edge, later) = rest.split_at(count);
            traffic.push(routing.write_edge(edge, of_edge, output, network, now));
            rest = later;
        }
        traffic
    }
}

impl Routing<'_> {
    fn write_edge(
        &mut self,
        edge: EdgeId,
        channels: &[ChannelIndex],
        output: &[RoutedElement],
        network: &mut Network,
        now: Time,
    ) -> EdgeTraffic {
        let mut traffic = EdgeTraffic {
            edge,
            rows: 0,
            remote_rows: 0,
        };
        let for_this_edge = output
            .iter()
            .filter(|routed| routed.edge.is_none_or(|only| only == edge));
        if for_this_edge.clone().next().is_none() {
            return traffic;
        }
        let graph = &self.plan.graph;
        let is_split =
            channels.len() > 1 && *self.placement.exchange(graph, edge) != Exchange::Broadcast;
        // A round robin goes on where it left off. Senders start at different receivers.
        let rows_before: u64 = channels
            .iter()
            .map(|&channel| network[channel].rows_written())
            .sum();
        let first_turn = u64::from(self.sender.index) + rows_before;

        let mut shares: Vec<Vec<StreamElement>> = vec![Vec::new(); channels.len()];
        for RoutedElement { element, .. } in for_this_edge {
            match element {
                StreamElement::Rows(changes) if is_split => {
                    let receivers =
                        self.receivers(edge, changes, first_turn + traffic.rows, channels.len());
                    split(changes, &receivers, &mut shares);
                }
                // Time does not go round a loop. Its head makes the watermarks for that.
                StreamElement::Watermark(_) | StreamElement::Idle(_)
                    if graph.edge(edge).is_feedback => {}
                _ => {
                    for share in &mut shares {
                        share.push(element.clone());
                    }
                }
            }
            traffic.rows += element.rows().map_or(0, |changes| changes.len() as u64);
        }

        for (&channel, share) in channels.iter().zip(shares) {
            for buffer in into_buffers(share, self.plan.buffer_rows) {
                if !network[channel].is_local() {
                    traffic.remote_rows += buffer.rows() as u64;
                }
                network.write(channel, buffer, now);
            }
        }
        traffic
    }

    /// The index of the receiver of each row.
    fn receivers(
        &mut self,
        edge: EdgeId,
        changes: &Changes,
        first_turn: u64,
        parallelism: usize,
    ) -> Vec<u32> {
        let graph = &self.plan.graph;
        let in_turn = || {
            (0..changes.len() as u64)
                .map(|row| ((first_turn + row) % parallelism as u64) as u32)
                .collect()
        };
        match self.placement.exchange(graph, edge) {
            Exchange::Hash(key_types) => {
                let target = graph.edge(edge).to;
                let key_groups = self.plan.key_groups(target);
                let owners = self.placement.owners(target);
                let owner =
                    |row: usize| owners.of(key_groups.of(changes.rows.cells(row), key_types));
                (0..changes.len()).map(owner).collect()
            }
            Exchange::Custom(_) => {
                let chosen =
                    self.extension
                        .partition_rows(self.sender, edge, changes, self.placement);
                chosen.unwrap_or_else(in_turn)
            }
            Exchange::Forward | Exchange::Rebalance | Exchange::Broadcast => in_turn(),
        }
    }
}

/// Adds to each receiver's share the rows that are for it.
fn split(changes: &Changes, receivers: &[u32], shares: &mut [Vec<StreamElement>]) {
    let mut positions: Vec<Vec<u32>> = vec![Vec::new(); shares.len()];
    for (row, &receiver) in (0..).zip(receivers) {
        positions[receiver as usize].push(row);
    }
    for (share, positions) in shares.iter_mut().zip(positions) {
        if !positions.is_empty() {
            share.push(StreamElement::Rows(changes.take(&positions)));
        }
    }
}
