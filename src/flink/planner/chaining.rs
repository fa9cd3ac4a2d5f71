//! Decides whether a stateless operator joins the chain of the vertex before it.
//!
//! Chained operators run in one task and pass rows by a function call, which saves a channel, its
//! buffers and its delay. The price is that they share a parallelism and a core. Flink decides this
//! in `StreamingJobGraphGenerator.isChainable`, and chains wherever it can. So does Weir, except:
//!
//! - with `pipeline.operator-chaining.enabled` off;
//! - behind a source that has a parallelism of its own, or behind the head of a loop;
//! - for an operator that the extension has *placed*, with its own parallelism or slot.

use std::rc::Rc;

use super::extension::PlannerExtension;
use super::graph_builder::{Route, UNTITLED};
use super::stream::Stream;
use super::stream_planner::StreamPlanner;
use crate::base::settings;
use crate::flink::graph::{Exchange, Head, JobVertex, Parallelism};
use crate::flink::operators::StatelessOperator;

impl<E: PlannerExtension> StreamPlanner<'_, E> {
    /// Adds a stateless operator. The result says where its rows are emitted, and the caller
    /// corrects whatever else the operator changes about them.
    pub fn add_stateless(&mut self, input: Stream, operator: StatelessOperator) -> Stream {
        let name = match self.builder.next_given_name() {
            Some(given) => given,
            None => self.builder.next_name(operator.kind()),
        };
        self.add_named(input, operator, name)
    }

    /// Adds a projection that only picks columns. It counts as an operator only if the script names
    /// it, and even then it gets a vertex only if the settings ask for one.
    pub(super) fn add_column_picker(
        &mut self,
        input: Stream,
        operator: StatelessOperator,
    ) -> Stream {
        match self.builder.next_given_name() {
            Some(name) if self.is_unchained(&name) => self.add_named(input, operator, name),
            name => {
                self.builder.chain_named(&input, operator, name);
                input
            }
        }
    }

    fn add_named(
        &mut self,
        mut stream: Stream,
        operator: StatelessOperator,
        name: Rc<str>,
    ) -> Stream {
        let is_chainable = self
            .builder
            .senders(&stream)
            .all(|sender| self.is_chainable(&name, sender));
        if !is_chainable && !self.extension.dissolve(&name, &stream, &self.builder) {
            stream = self.start_chain(stream, &name);
        }
        self.builder.chain_named(&stream, operator, Some(name));
        stream
    }

    fn is_chainable(&self, name: &str, sender: &JobVertex) -> bool {
        match sender.head {
            Head::Source(_) if sender.parallelism != Parallelism::Job => false,
            Head::Loop => false,
            Head::Relay if self.belongs_in_relay(sender) => !self.extension.is_placed(name),
            _ => !self.is_unchained(name),
        }
    }

    /// Whether the next operator joins a vertex without a head even if chaining is off. In a query
    /// it does, since Flink merges adjacent filters and projections into one `Calc`. An operator
    /// that the script names does so only if the vertex has no operator yet.
    fn belongs_in_relay(&self, relay: &JobVertex) -> bool {
        !self.builder.has_given_name() || relay.chain.iter().all(|chained| chained.name.is_none())
    }

    /// Whether the settings ask for a vertex of the operator's own.
    fn is_unchained(&self, name: &str) -> bool {
        self.extension.is_placed(name) || !self.settings().get(&settings::CHAINING)
    }

    /// Sends the stream to a new vertex, whose chain will begin with the operator of this name.
    fn start_chain(&mut self, stream: Stream, name: &str) -> Stream {
        let route = if self.extension.is_placed(name) && !stream.has_updates() {
            Route {
                parallelism: Parallelism::Job,
                exchange: Exchange::Forward,
            }
        } else {
            self.builder.route_without_key(&stream)
        };
        let vertex_name = if self.builder.has_given_name() {
            name
        } else {
            "calc"
        };
        let relay =
            self.builder
                .add_vertex(vertex_name, UNTITLED.into(), Head::Relay, route.parallelism);
        self.builder.connect(&stream, relay, 0, &route.exchange);
        stream.emitted_by(relay)
    }
}
