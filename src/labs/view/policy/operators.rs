//! The tables of the three policies that go by measured costs: reordering, autoscaling and
//! shedding. Each shows the figures that its policy decides by, so that a reader can redo the sum.

use super::common::{LINES_MAX, ROOM};
use crate::base::units::{cost, counted, figure, percent};
use crate::engine::sheet::{CARD_ACTIVE, HEIGHT, LEFT, LINE, Sheet};
use crate::flink::graph::OperatorId;
use crate::labs::load::Sizing;
use crate::labs::view::chain_strip::chains_of;
use crate::labs::view::drawing::{SheetLine, trouble_if};
use crate::labs::view::names::drops;
use crate::labs::{Labs, StreamRun};
use crate::protocol::VertexId;
use crate::protocol::scene::{group, layer, point, rect};

const TOP: f64 = 18.0;

/// The cost and the selectivity of each operator, in the order in which they run. Those of the
/// bottleneck stand out.
pub(super) fn costs(stream: &StreamRun) -> Sheet {
    let job = stream.job();
    let graph = &job.plan().graph;
    let model = stream.labs().model(job);
    let bottleneck = model.bottleneck(&model.present_flows()).vertex;

    let mut lines = Vec::new();
    for vertex in graph.ids() {
        let chained = chains_of(job, vertex)
            .flatten()
            .filter_map(|chained| chained.id);
        for operator in std::iter::once(graph.operator_of_head(vertex)).chain(chained) {
            if graph.operator_info(operator).name.is_empty() {
                continue;
            }
            let has_cost = stream.labs().meter().profile(operator).cost() > 0.0;
            let class = trouble_if(vertex == bottleneck && has_cost);
            lines.push((class, cost_cells(operator, vertex, stream)));
        }
    }

    let caption = match model.capacity() {
        0.0 => "Nothing has been measured yet.".into(),
        rate => format!(
            "The busiest task spends {} for each row read, so {} a second at most.",
            cost(1.0 / rate),
            figure(rate)
        ),
    };
    let columns = [
        ("operator", 100.0),
        ("runs in", 120.0),
        ("cost of a row", 100.0),
        ("selectivity", 84.0),
        ("rows a second", 96.0),
    ];
    captioned_table(&columns, &lines, None, &caption)
}

fn cost_cells(operator: OperatorId, vertex: VertexId, stream: &StreamRun) -> Vec<String> {
    let graph = &stream.job().plan().graph;
    let meter = stream.labs().meter();
    let profile = meter.profile(operator);
    let subtasks = stream
        .job()
        .execution_graph()
        .placement()
        .parallelism_of(vertex);
    let has_output = graph.edges_from(vertex).next().is_some();
    vec![
        graph.operator_info(operator).name.to_string(),
        format!("{subtasks} × {}", graph.vertex(vertex).name),
        cost(profile.cost()),
        if has_output {
            figure(profile.selectivity())
        } else {
            String::new()
        },
        figure(meter.rate(operator).rows_in),
    ]
}

/// The table of the DS2 autoscaler. A vertex that needs more subtasks stands out.
pub(super) fn true_rates(stream: &StreamRun) -> Sheet {
    let sizings = stream.labs().sizings(stream.job());
    let lines: Vec<SheetLine> = sizings
        .iter()
        .map(|sizing| sizing_line(sizing, stream))
        .collect();
    let columns = [
        ("operator", 92.0),
        ("subtasks", 70.0),
        ("busy", 56.0),
        ("observed", 74.0),
        ("true rate", 76.0),
        ("demand", 74.0),
        ("needs", 56.0),
    ];
    let caption = "Rates are rows a second for one subtask. The true rate leaves out all waiting.";
    captioned_table(&columns, &lines, None, caption)
}

fn sizing_line(sizing: &Sizing, stream: &StreamRun) -> SheetLine {
    let graph = &stream.job().plan().graph;
    let head = graph.operator_of_head(sizing.vertex);
    let observed_rate = stream.labs().meter().rate(head).rows_in / f64::from(sizing.from);
    let cells = vec![
        graph.operator_name(sizing.vertex).into(),
        sizing.from.to_string(),
        percent(sizing.busy),
        figure(observed_rate),
        if sizing.true_rate > 0.0 {
            figure(sizing.true_rate)
        } else {
            "–".into()
        },
        figure(sizing.demand),
        sizing.to.to_string(),
    ];
    (trouble_if(sizing.to > sizing.from), cells)
}

/// Aurora's road map for load shedding, with the row that is in force lit.
pub(super) fn road_map(labs: &Labs) -> Sheet {
    let rows = labs.road_map().rows();
    let active = labs.road_map().active();
    let columns = [
        ("row", 38.0),
        ("drops", 222.0),
        ("saves", 126.0),
        ("load", 56.0),
        ("utility", 52.0),
    ];
    let Some(unshed) = rows.first() else {
        return captioned_table(
            &columns,
            &[],
            None,
            "The map is drawn once costs have been measured.",
        );
    };

    // A long map is scrolled, so that the active row is in view.
    let first = rows.len().saturating_sub(LINES_MAX).min(active);
    let mut lines = Vec::new();
    for (number, row) in rows.iter().enumerate().skip(first) {
        let saved = format!("{} a second", cost(unshed.load - row.load));
        let cells = vec![
            number.to_string(),
            drops(labs.plan(), row),
            saved,
            percent(row.load),
            percent(row.utility),
        ];
        lines.push(("", cells));
    }

    let dropped: u64 = labs
        .droppers()
        .iter()
        .map(|dropper| dropper.dropped())
        .sum();
    let verb = if dropped == 1 { "has" } else { "have" };
    let caption = format!(
        "Row {active} is in force, and {} {verb} been dropped.",
        counted(dropped, "row")
    );
    captioned_table(&columns, &lines, Some(active - first), &caption)
}

/// A table with a sentence below it. The line at position `lit` gets a tinted ground.
fn captioned_table(
    columns: &[(&str, f64)],
    lines: &[SheetLine],
    lit: Option<usize>,
    caption: &str,
) -> Sheet {
    let ground = |line: usize| {
        let at = point(LEFT - 6.0, TOP + LINE * line as f64 + 5.0);
        group(
            at,
            CARD_ACTIVE,
            vec![rect(point(0.0, 0.0), ROOM, LINE, 5.0, "box")],
        )
    };
    let mut sheet = Sheet::default();
    sheet.add(layer(lit.filter(|&line| line < LINES_MAX).map(ground)));
    sheet.table(
        point(LEFT, TOP),
        columns,
        &lines[..lines.len().min(LINES_MAX)],
    );
    sheet.strong(point(LEFT, HEIGHT - 12.0), ROOM, "", caption);
    sheet
}
