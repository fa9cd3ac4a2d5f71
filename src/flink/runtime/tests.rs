//! The runtime by itself: jobs from Flink's planner, run with an extension that does nothing.

use std::rc::Rc;

use super::{Intervention, Job, JobStatus};
use crate::data::{Row, Value};
use crate::flink::connectors::Sink;
use crate::flink::extension::Extension;
use crate::flink::graph::{Exchange, Head, JobEdge, JobGraph, JobPlan, Parallelism};
use crate::protocol::VertexId;
use crate::run::Run;
use crate::scenario::{Mode, Scenario};
use crate::sim::Time;

struct NoExtension;

impl Extension for NoExtension {}

/// Plans a script, lets `change` alter its graph, and deploys that.
fn deploy(sql: &str, change: impl FnOnce(&mut JobGraph)) -> Job {
    let run = Run::start(&Scenario::new(Mode::Stream, sql.into())).unwrap();
    let script = run.script().unwrap().clone();
    let (plan, _) = crate::labs::planner::plan(script.clone(), 0).unwrap();
    let mut graph = plan.graph;
    change(&mut graph);
    graph.number_operators();
    let plan = JobPlan::new(script, 0, graph).unwrap();
    Job::new(Rc::new(plan), &mut NoExtension).unwrap()
}

fn run_until(job: &mut Job, until: Time) {
    while job.next_time().is_some_and(|next| next <= until) {
        job.step(&mut NoExtension).unwrap();
    }
}

/// Adds a sink that gets the same rows as the one that is there.
fn add_sink(graph: &mut JobGraph, is_transactional: bool) {
    let from = graph.edges_to(graph.result_sink()).next().unwrap().from;
    let sink = Sink {
        is_transactional,
        keeps_rows: true,
        ..Sink::default()
    };
    let to = graph.add(
        "sink",
        "Sink".into(),
        Head::Sink(Rc::new(sink)),
        Parallelism::Fixed(1),
    );
    graph.edges.push(JobEdge {
        from,
        to,
        port: 0,
        exchange: Exchange::Rebalance,
        side: 0,
        chain: Vec::new(),
        is_feedback: false,
        has_updates: false,
    });
}

fn sorted_table(job: &Job, sink: VertexId) -> Vec<Row> {
    let mut rows: Vec<Row> = job.table(sink).into_iter().cloned().collect();
    rows.sort();
    rows
}

#[test]
fn each_of_several_sinks_keeps_its_own_guarantee_through_a_crash() {
    let sql = "SET 'execution.checkpointing.interval' = '1 s';
        SET 'parallelism.default' = '2';
        CREATE TABLE numbers (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '10',
            'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '40');
        SELECT n FROM numbers";
    let mut job = deploy(sql, |graph| {
        add_sink(graph, false);
        add_sink(graph, true);
    });
    job.inject(Time::from_millis(2900), Intervention::Crash(None));
    run_until(&mut job, Time::NEVER);
    assert_eq!(job.status(), JobStatus::Finished);
    assert_eq!(job.failover().recoveries().len(), 1);

    let sinks: Vec<VertexId> = job.plan().graph.sinks().map(|(vertex, _)| vertex).collect();
    let [first, plain, last] = sinks[..] else {
        panic!("the job has three sinks")
    };
    let each_once: Vec<Row> = (1..=40).map(|n| vec![Value::Int(n)]).collect();
    assert_eq!(sorted_table(&job, first), each_once);
    assert_eq!(sorted_table(&job, last), each_once);

    // The plain sink repeats the rows that were replayed, and the audit blames that sink alone.
    let mut repeated = sorted_table(&job, plain);
    assert!(repeated.len() > each_once.len());
    repeated.dedup();
    assert_eq!(repeated, each_once);
    assert_eq!(job.observers().audit.miscounts(), 1);
}

#[test]
fn what_a_long_stream_holds_stops_growing() {
    let sql = "SET 'weir.channel.buffer-rows' = '100';
        SET 'parallelism.default' = '2';
        CREATE TABLE t (k INT, ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS ts) WITH (
            'connector' = 'datagen', 'number-of-rows' = '100000', 'rows-per-second' = '1000',
            'fields.k.min' = '1', 'fields.k.max' = '5');
        CREATE TABLE nowhere (n BIGINT) WITH ('connector' = 'blackhole');
        INSERT INTO nowhere SELECT COUNT(*)
        FROM HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '0.01' SECOND, INTERVAL '0.03' SECOND)
        GROUP BY k, window_start, window_end";
    let mut job = deploy(sql, |_| {});
    let mut log_lengths_at = |seconds: u64| {
        run_until(&mut job, Time::from_millis(seconds * 1000));
        let states = job
            .execution_graph()
            .tasks()
            .iter()
            .filter_map(|task| task.keyed_state());
        let entries_and_timers: usize = states
            .map(|state| state.entry_count() + state.timers().count())
            .sum();
        assert_eq!(job.status(), JobStatus::Running);
        assert!(entries_and_timers < 500);
        assert!(job.environment().pending_events().count() < 100);
        (
            job.log().len(),
            job.observers().row_traces.len(),
            job.external().sinks.change_count(),
        )
    };
    assert_eq!(log_lengths_at(50), log_lengths_at(99));
}
