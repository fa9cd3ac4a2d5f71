//! The tables of the policies that go by measured costs.

use super::{LINES_MAX, ROOM};
use crate::base::units::{cost, counted, figure, percent};
use crate::engine::sheet::{HEIGHT, LEFT, LINE, LIT, Sheet};
use crate::flink::graph::OperatorId;
use crate::flink::runtime::Job;
use crate::labs::load::Sizing;
use crate::protocol::Subtask;
use crate::protocol::scene::{group, layer, point, rect};
use crate::sim::Time;

const TOP: f64 = 18.0;

/// A line stands out, and a sentence goes under the table.
fn table(
    sheet: &mut Sheet,
    columns: &[(&str, f64)],
    lines: &[(&'static str, Vec<String>)],
    lit: Option<usize>,
    caption: &str,
) {
    let ground = |line: usize| {
        group(
            point(LEFT - 6.0, TOP + LINE * line as f64 + 5.0),
            LIT,
            vec![rect(point(0.0, 0.0), ROOM, LINE, 5.0, "box")],
        )
    };
    sheet.add(layer(lit.filter(|line| *line < LINES_MAX).map(ground)));
    sheet.table(
        point(LEFT, TOP),
        columns,
        &lines[..lines.len().min(LINES_MAX)],
    );
    sheet.strong(point(LEFT, HEIGHT - 12.0), ROOM, "", caption);
}

pub(super) fn costs(job: &Job, _: Option<Subtask>, _: Time, sheet: &mut Sheet) -> Option<()> {
    let (graph, (flows, _)) = (&job.blueprint.graph, job.present_flows());
    let (busiest, mut lines) = (job.bottleneck(&flows).0, Vec::new());
    for vertex in graph.ids() {
        let chains = [OperatorId(vertex.0)].into_iter().chain(
            graph
                .edges_from(vertex)
                .map(|(edge, _)| graph.edge_station(edge)),
        );
        let chained = chains
            .flat_map(|start| &job.controls.chains[start.0])
            .filter_map(|link| link.station);
        for station in [OperatorId(vertex.0)]
            .into_iter()
            .chain(chained)
            .filter(|it| !graph.station(*it).name.is_empty())
        {
            let (count, tasks) = (
                job.meter.profile[station.0],
                format!(
                    "{} × {}",
                    job.deployment.layout.width(vertex),
                    graph.vertex(vertex).name
                ),
            );
            let kept = if graph.edges_from(vertex).next().is_some() {
                figure(count.selectivity())
            } else {
                String::new()
            };
            let cells = vec![
                graph.station(station).name.to_string(),
                tasks,
                cost(count.cost()),
                kept,
                figure(job.meter.rates[station.0].rows_in),
            ];
            lines.push((
                if vertex == busiest && count.cost() > 0.0 {
                    "trouble toned"
                } else {
                    ""
                },
                cells,
            ));
        }
    }
    let caption = match job.capacity() {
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
    table(sheet, &columns, &lines, None, &caption);
    Some(())
}

pub(super) fn true_rates(job: &Job, _: Option<Subtask>, _: Time, sheet: &mut Sheet) -> Option<()> {
    let line = |&Sizing {
                    vertex,
                    demand,
                    true_rate,
                    busy,
                    from,
                    to,
                }: &Sizing| {
        let (name, seen) = (
            job.blueprint.graph.operator_name(vertex).into(),
            job.meter.rates[vertex.0].rows_in / f64::from(from),
        );
        let true_rate = if true_rate > 0.0 {
            figure(true_rate)
        } else {
            "–".into()
        };
        (
            if to > from { "trouble toned" } else { "" },
            vec![
                name,
                from.to_string(),
                percent(busy),
                figure(seen),
                true_rate,
                figure(demand),
                to.to_string(),
            ],
        )
    };
    let columns = [
        ("operator", 92.0),
        ("subtasks", 70.0),
        ("busy", 56.0),
        ("observed", 74.0),
        ("true rate", 76.0),
        ("demand", 74.0),
        ("needs", 56.0),
    ];
    let lines: Vec<_> = job.sizings().iter().map(line).collect();
    table(
        sheet,
        &columns,
        &lines,
        None,
        "Rates are rows a second for one subtask. The true rate leaves out all waiting.",
    );
    Some(())
}

pub(super) fn road_map(job: &Job, _: Option<Subtask>, _: Time, sheet: &mut Sheet) -> Option<()> {
    let (rows, active) = (&job.road_map.rows, job.road_map.active);
    let first = rows.len().saturating_sub(LINES_MAX).min(active);
    let line = |number: usize| {
        let (row, saved) = (&rows[number], rows[0].load - rows[number].load);
        (
            "",
            vec![
                number.to_string(),
                job.blueprint.drops(row),
                format!("{} a second", cost(saved)),
                percent(row.load),
                percent(row.utility),
            ],
        )
    };
    let dropped = job
        .controls
        .droppers
        .iter()
        .map(|dropper| dropper.dropped)
        .sum();
    let caption = match rows.len() {
        0 => "The map is drawn once costs have been measured.".into(),
        _ => format!(
            "Row {active} is in force, and {} been dropped.",
            counted(dropped, "row") + if dropped == 1 { " has" } else { " have" }
        ),
    };
    let columns = [
        ("row", 38.0),
        ("drops", 222.0),
        ("saves", 126.0),
        ("load", 56.0),
        ("utility", 52.0),
    ];
    table(
        sheet,
        &columns,
        &(first..rows.len()).map(line).collect::<Vec<_>>(),
        Some(active - first).filter(|_| !rows.is_empty()),
        &caption,
    );
    Some(())
}
