//! From the state of a run to a picture of it, whichever engine runs it.
//!
//! A picture is a pure function of the run and the time. Nothing is animated by a script: a dot
//! moves because it is a row in a channel and the time has moved on. So pictures can be tested
//! without a browser, and the tests here check that every label of every lesson can be read.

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
        World::Stream(stream) => dataflow(stream.job(), stream.labs(), now),
        World::Processes(network) => graph(network, now),
    }
}

/// Every picture that the page can show of a run at one moment, for tests.
#[cfg(test)]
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
        World::Stream(stream) => {
            let job = stream.job();
            scenes.extend(event_time::event_time_plane(
                job,
                stream.labs(),
                now,
                selected,
            ));
            scenes.push(history::stream_space_time(job, now, selected));
            scenes.push(load_chart::load_chart(job, now));
            scenes.extend(latency::latency_chart(job, now, horizon));
            scenes.extend(inside::inside(stream, now, horizon, selected));
            scenes.extend(policy::policy(stream, now, horizon, selected));
            scenes.push(rates::in_a_row(stream, now, horizon));
            scenes.push(rates::stacked(stream, now, horizon));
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
    use std::collections::BTreeSet;

    use super::*;
    use crate::host::facts::facts;
    use crate::protocol::{Anchor, Point, Shape, Subject};
    use crate::scenario::{Action, Mode, Scenario, lessons};
    use crate::spark::view::partition_chart::partition_chart;
    use crate::spark::view::stages::initial_plan;

    /// How far letters reach above and below their baseline, as shares of the font's size.
    const ASCENT: f64 = 0.75;
    const DESCENT: f64 = 0.15;

    /// A text, and the box that it covers in its scene.
    struct TextBox<'a> {
        text: &'a str,
        left: f64,
        top: f64,
        right: f64,
        bottom: f64,
    }

    impl TextBox<'_> {
        fn is_inside(&self, scene: &Scene) -> bool {
            self.left >= 0.0
                && self.top >= 0.0
                && self.right <= scene.width
                && self.bottom <= scene.height
        }

        fn is_clear_of(&self, other: &TextBox<'_>) -> bool {
            self.left >= other.right
                || other.left >= self.right
                || self.top >= other.bottom
                || other.top >= self.bottom
        }
    }

    /// Finds each text that stands still. A message moves, and may pass over anything.
    fn collect_texts<'a>(shapes: &'a [Shape], origin: Point, found: &mut Vec<TextBox<'a>>) {
        for shape in shapes {
            match shape {
                Shape::Group {
                    class: "message", ..
                } => {}
                Shape::Group { at, shapes, .. } => {
                    collect_texts(shapes, origin.plus(at.x, at.y), found);
                }
                Shape::Text {
                    at,
                    text,
                    font,
                    anchor,
                    ..
                } => {
                    let width = font.width(text);
                    let share_before_anchor = match anchor {
                        Anchor::Start => 0.0,
                        Anchor::Middle => 0.5,
                        Anchor::End => 1.0,
                    };
                    let start = origin.plus(at.x - width * share_before_anchor, at.y);
                    found.push(TextBox {
                        text,
                        left: start.x,
                        top: start.y - font.size() * ASCENT,
                        right: start.x + width,
                        bottom: start.y + font.size() * DESCENT,
                    });
                }
                _ => {}
            }
        }
    }

    /// The page tells the shapes of one list apart by their keys, and a debug build panics if two
    /// are the same.
    fn assert_keys_differ(shapes: &[Shape], context: &str) {
        let mut keys = BTreeSet::new();
        for shape in shapes {
            let Shape::Group { key, shapes, .. } = shape else {
                continue;
            };
            if let Some(key) = key {
                assert!(
                    keys.insert(key),
                    "{context}: two shapes have the key {key:?}"
                );
            }
            assert_keys_differ(shapes, context);
        }
    }

    /// Checks that no text of a scene is cut off or overlaps another.
    pub fn assert_legible(scene: &Scene, context: &str) {
        assert_keys_differ(&scene.shapes, context);
        let mut texts = Vec::new();
        collect_texts(&scene.shapes, Point::default(), &mut texts);
        for (position, one) in texts.iter().enumerate() {
            let text = one.text;
            assert!(one.is_inside(scene), "{context}: `{text}` is cut off");
            for other in &texts[..position] {
                assert!(
                    one.is_clear_of(other),
                    "{context}: `{text}` overlaps `{}`",
                    other.text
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
        for sql in queries {
            for is_adaptive in [true, false] {
                let script = format!(
                    "SET spark.sql.shuffle.partitions = 5; SET spark.sql.adaptive.enabled = \
                     {is_adaptive}; {sql}"
                );
                let mut run = Run::start(&Scenario::new(Mode::Batch, script)).unwrap();
                while !run.is_over() {
                    run.step();
                    assert_query_is_legible(&run, sql);
                }
            }
        }
    }

    fn assert_query_is_legible(run: &Run, context: &str) {
        let World::Batch(execution) = &run.world else {
            panic!("the run is not a batch query")
        };
        assert_legible(&main_view(run, run.now()), context);
        assert_legible(&initial_plan(execution), context);
        for stage in &execution.stages {
            assert!(facts(run, Some(Subject::Stage(stage.id)), run.now()).is_some());
            if let Some(chart) = partition_chart(execution, run.failure.is_some(), Some(stage.id)) {
                assert_legible(&chart, context);
            }
        }
    }

    #[test]
    fn no_label_overlaps_or_is_cut_off_at_any_moment_of_a_lesson() {
        for (id, lesson) in lessons::all() {
            for variant in variants(&lesson) {
                for parallelism in [1, 2, 3, 12] {
                    let scenario = stressed(variant.clone(), parallelism);
                    assert_run_is_legible(&scenario, &format!("{id}, parallelism {parallelism}"));
                }
            }
        }
    }

    /// A lesson as it starts, and unless it is a batch query also as each step changes it.
    fn variants(lesson: &Scenario) -> Vec<Scenario> {
        let mut variants = vec![lesson.clone()];
        if lesson.mode == Mode::Batch {
            return variants;
        }
        for step in 0..lesson.steps.len() {
            let mut changed = lesson.clone();
            changed.enter_step(step);
            if changed != *lesson {
                variants.push(changed);
            }
        }
        variants
    }

    /// Varies a scenario in the ways that crowd its pictures.
    fn stressed(mut scenario: Scenario, parallelism: u64) -> Scenario {
        let mut set = |key: &str, value: String| scenario.settings.insert(key.into(), value);
        match scenario.mode {
            Mode::Batch => {
                set(
                    "spark.sql.shuffle.partitions",
                    (parallelism * parallelism * 2).to_string(),
                );
            }
            Mode::Stream | Mode::Dataflow => {
                set("parallelism.default", parallelism.to_string());
                set("restart-strategy.type", "exponential-delay".into());
                let crash = Action::crash(end_ms(&scenario) * 2 / 3, None);
                scenario.actions.push(crash);
                if parallelism == 2 {
                    let at_ms = end_ms(&scenario) * 4 / 5;
                    scenario.actions.push(Action::Rescale {
                        at_ms,
                        parallelism: 3,
                        savepoint: false,
                    });
                }
            }
            Mode::Processes => scenario.seed = parallelism,
        }
        scenario
    }

    fn assert_run_is_legible(scenario: &Scenario, context: &str) {
        let end_ms = end_ms(scenario);
        let mut run = Run::start(scenario).unwrap();
        for percent in 0..=100 {
            let now = Time::from_millis(end_ms * percent / 100);
            run.advance_to(now, || true);
            for scene in every_picture(&run, now, Time::from_millis(end_ms), None) {
                assert_legible(&scene, &format!("{context}, at {now}"));
            }
        }
    }

    fn end_ms(scenario: &Scenario) -> u64 {
        let mut run = Run::start(scenario).unwrap();
        run.advance_to(Time::NEVER, || true);
        run.now().millis()
    }
}
