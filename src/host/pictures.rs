//! From the state of a run to shapes. Every function here is pure: the same state and time give the
//! same picture.
//!
//! Nothing is animated by a script. A dot moves because it is a row in a channel and the time has
//! moved on.

use crate::flink::view::dataflow::dataflow;
use crate::protocol::Scene;
use crate::run::{Run, World};
use crate::sim::Time;
use crate::snapshots::view::graph::graph;
use crate::spark::view::stages::current_plan;

/// The stages of a batch query, the dataflow of a streaming one, or the graph of some processes.
pub fn main_view(run: &Run, now: Time) -> Scene {
    match &run.world {
        World::Batch(execution) => current_plan(execution, run.failure.is_some(), now),
        World::Stream(job) => dataflow(job, now),
        World::Processes(network) => graph(network, now),
    }
}

/// Every picture that the page can show of a run at one moment.
#[cfg(not(target_arch = "wasm32"))]
pub fn every_picture(
    run: &Run,
    now: Time,
    horizon: Time,
    selected: Option<crate::protocol::Subject>,
) -> Vec<Scene> {
    use crate::flink::view::{event_time, history, latency, load_chart};
    use crate::labs::view::{inside, policy, rates};
    use crate::snapshots::view::history::{as_it_happened, reordered};
    use crate::spark::view::{partition_chart, stages, task_chart};

    let mut scenes = vec![main_view(run, now)];
    let has_failed = run.failure.is_some();
    match &run.world {
        World::Batch(execution) => {
            scenes.push(stages::initial_plan(execution));
            scenes.push(task_chart::task_chart(execution, has_failed, now, horizon));
            scenes.extend(partition_chart::partition_chart(
                execution, has_failed, None,
            ));
        }
        World::Stream(job) => {
            scenes.extend(event_time::event_time_plane(job, now, selected));
            scenes.push(history::stream_space_time(job, now, selected));
            scenes.push(load_chart::load_chart(job, now));
            scenes.extend(latency::latency_chart(job, now, horizon));
            scenes.extend(inside::inside(job, now, horizon, selected));
            scenes.extend(policy::policy(job, now, horizon, selected));
            scenes.push(rates::rates(job, now, horizon, false));
            scenes.push(rates::rates(job, now, horizon, true));
        }
        World::Processes(network) => {
            scenes.push(as_it_happened(network, now, horizon));
            scenes.extend(network.reordered().map(|run| reordered(network, &run)));
        }
    }
    scenes
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::protocol::{Anchor, Point, Shape, Subject};
    use crate::scenario::{Action, Mode, Scenario, lessons};
    use crate::spark::view::partition_chart::partition_chart;
    use crate::spark::view::stages::initial_plan;

    /// Each label that stands still, as its text and its left, top, right and bottom.
    fn labels(shapes: &[Shape], origin: Point, found: &mut Vec<(String, [f64; 4])>) {
        for shape in shapes {
            match shape {
                Shape::Group {
                    class: "message", ..
                } => {}
                Shape::Group { at, shapes, .. } => labels(shapes, origin.plus(at.x, at.y), found),
                Shape::Text {
                    at,
                    text,
                    font,
                    anchor,
                    ..
                } => {
                    let width = font.width(text);
                    let share = match anchor {
                        Anchor::Start => 0.0,
                        Anchor::Middle => 0.5,
                        Anchor::End => 1.0,
                    };
                    let Point { x, y } = origin.plus(at.x - width * share, at.y);
                    found.push((
                        text.clone(),
                        [x, y - font.size() * 0.75, x + width, y + font.size() * 0.15],
                    ));
                }
                _ => {}
            }
        }
    }

    /// The page tells the shapes of one list apart by their keys, and a debug build panics if two
    /// are the same.
    fn assert_keys_differ(shapes: &[Shape], context: &str) {
        let mut keys = std::collections::BTreeSet::new();
        for shape in shapes {
            if let Shape::Group { key, shapes, .. } = shape {
                assert!(
                    key.as_ref().is_none_or(|key| keys.insert(key)),
                    "{context}: two shapes have the key {key:?}"
                );
                assert_keys_differ(shapes, context);
            }
        }
    }

    pub fn assert_legible(scene: &Scene, context: &str) {
        assert_keys_differ(&scene.shapes, context);
        let mut found = Vec::new();
        labels(&scene.shapes, Point::default(), &mut found);
        for (position, (text, [left, top, right, bottom])) in found.iter().enumerate() {
            assert!(
                *left >= 0.0 && *top >= 0.0 && *right <= scene.width && *bottom <= scene.height,
                "{context}: `{text}` is cut off"
            );
            for (other, [l, t, r, b]) in &found[..position] {
                assert!(
                    left >= r || l >= right || top >= b || t >= bottom,
                    "{context}: `{text}` overlaps `{other}`"
                );
            }
        }
    }

    #[test]
    fn plans_of_every_shape_are_legible_at_every_step_even_if_they_fail() {
        let union = ["SELECT id % 3 AS k FROM range(9) GROUP BY k"; 6].join(" UNION ALL ");
        let queries = [
            &union,
            "SELECT id FROM range(9) EXCEPT ALL SELECT id % 2 FROM range(4)",
            "SELECT * FROM (SELECT rank() OVER (PARTITION BY id % 3 ORDER BY id) AS r FROM \
             range(99)) WHERE r < 3",
            "SELECT count(DISTINCT id % 3), count(DISTINCT id % 5) FROM range(99)",
            "SELECT (SELECT max(id) FROM range(9) WHERE id < (SELECT avg(id) FROM range(7))), id \
             FROM range(9) ORDER BY id",
            "WITH t AS (SELECT id % 3 AS k, count(*) FROM range(9) GROUP BY k) SELECT * FROM t a \
             FULL JOIN t b ON a.k = b.k",
            "SELECT /*+ REBALANCE */ * FROM range(9) WHERE id NOT IN (SELECT nullif(id, 2) FROM \
             range(4)) LIMIT 3",
            "SELECT id % 3 AS k, sum(1 / (id - 5)) FROM range(9) GROUP BY k",
            "SELECT (SELECT id FROM range(2))",
            "SELECT id % 3 AS k, min(id), sum(id) FROM range(9) GROUP BY k ORDER BY k",
        ];
        for (sql, is_adaptive) in queries
            .into_iter()
            .flat_map(|sql| [(sql, true), (sql, false)])
        {
            let script = format!(
                "SET spark.sql.shuffle.partitions = 5; SET spark.sql.adaptive.enabled = \
                 {is_adaptive}; {sql}"
            );
            let mut run = Run::start(&Scenario::new(Mode::Batch, script)).unwrap();
            while !run.is_over() {
                run.step();
                let (World::Batch(execution), has_failed) = (&run.world, run.failure.is_some())
                else {
                    unreachable!()
                };
                let mut scenes = vec![main_view(&run, run.now()), initial_plan(execution)];
                for stage in &execution.stages {
                    assert!(
                        crate::host::facts::facts(&run, Some(Subject::Stage(stage.id)), run.now())
                            .is_some()
                    );
                    scenes.extend(partition_chart(execution, has_failed, Some(stage.id)));
                }
                scenes.iter().for_each(|scene| assert_legible(scene, sql));
            }
        }
    }

    fn end_ms(scenario: &Scenario) -> u64 {
        let mut run = Run::start(scenario).unwrap();
        run.advance_to(Time::NEVER, || true);
        run.now().millis()
    }

    /// A lesson as it starts, and a stream also as each step changes it.
    fn variants((id, lesson): (&'static str, Scenario)) -> Vec<(&'static str, Scenario)> {
        let mut all = vec![(id, lesson.clone())];
        for step in (0..lesson.steps.len()).filter(|_| lesson.mode != Mode::Batch) {
            let mut changed = lesson.clone();
            changed.enter_step(step);
            all.extend((changed != lesson).then_some((id, changed)));
        }
        all
    }

    #[test]
    fn no_label_overlaps_or_is_cut_off_at_any_moment_of_a_lesson() {
        for ((id, mut scenario), parallelism) in lessons::all()
            .flat_map(variants)
            .flat_map(|lesson| [1, 2, 3, 12].map(|width| (lesson.clone(), width)))
        {
            if let Mode::Stream | Mode::Dataflow = scenario.mode {
                scenario
                    .settings
                    .insert("parallelism.default".into(), parallelism.to_string());
                scenario
                    .settings
                    .insert("restart-strategy.type".into(), "exponential-delay".into());
                scenario
                    .actions
                    .push(Action::crash(end_ms(&scenario) * 2 / 3, None));
                scenario
                    .actions
                    .extend((parallelism == 2).then_some(Action::Rescale {
                        at_ms: end_ms(&scenario) * 4 / 5,
                        parallelism: 3,
                        savepoint: false,
                    }));
            } else if scenario.mode == Mode::Processes {
                scenario.seed = parallelism;
            } else {
                scenario.settings.insert(
                    "spark.sql.shuffle.partitions".into(),
                    (parallelism * parallelism * 2).to_string(),
                );
            }
            let end = end_ms(&scenario);
            let mut run = Run::start(&scenario).unwrap();
            for now in (0..=100).map(|percent| Time::from_millis(end * percent / 100)) {
                run.advance_to(now, || true);
                for scene in every_picture(&run, now, Time::from_millis(end), None) {
                    assert_legible(&scene, &format!("{id} at {now}, width {parallelism}"));
                }
            }
        }
    }
}
