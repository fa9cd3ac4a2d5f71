//! A sketch's cells, and its answers beside the exact ones.

use super::Sight;
use crate::base::settings::KEEP_EXACT;
use crate::base::sorting::Sorting;
use crate::base::units::{counted, thousands};
use crate::engine::sheet::{LEFT, LINE, RIGHT, Sheet};
use crate::expr::aggregate::{AggregateFunction, Sketch};
use crate::flink::operators::{KeyedOperator, SketchContents};
use crate::protocol::scene::{point, rect};
use crate::protocol::{Font, Point, Shape};

const SKETCHES_MAX: usize = 2;
const CELLS_TOP: f64 = 28.0;
const CELLS_HEIGHT: f64 = 70.0;
/// Wider sketches show only their first columns.
const COLUMNS_MAX: usize = 1024;
const SHADES: [&str; 4] = [
    "cells shade1",
    "cells shade2",
    "cells shade3",
    "cells shade4",
];

pub(super) fn has_any(operator: &KeyedOperator) -> bool {
    operator.logic().accumulators().is_some_and(|it| {
        it.calls
            .iter()
            .any(|call| matches!(call.function, AggregateFunction::Sketch(_)))
    })
}

pub(super) fn draw(sight: Sight<'_>, sheet: &mut Sheet) -> Option<()> {
    let accumulators = sight
        .job
        .blueprint
        .graph
        .operator(sight.vertex)?
        .logic()
        .accumulators()?;
    let (_, maps) = sight
        .states()
        .find_map(|(_, state)| state.namespaces().next())?;
    let sketches = accumulators.sketches(&maps);
    let pitch = (RIGHT - LEFT + 28.0) / sketches.len().min(SKETCHES_MAX) as f64;
    for (
        place,
        SketchContents {
            sketch,
            cells,
            exact,
        },
    ) in sketches.iter().enumerate().take(SKETCHES_MAX)
    {
        let (at, width, (columns, rows)) = (
            point(LEFT + pitch * place as f64, 18.0),
            pitch - 28.0,
            sketch.shape(),
        );
        let name = if let Sketch::CountMin { .. } = sketch {
            format!("Count-min, {rows} × {columns} counters")
        } else {
            format!("HyperLogLog, {columns} registers")
        };
        let against = if exact.is_empty() {
            String::new()
        } else {
            format!(", for {}", counted(exact.len() as u64, "value"))
        };
        sheet.strong(at, width, "", &(name + &against));
        draw_cells(sheet, point(at.x, CELLS_TOP), width, *sketch, cells);
        let below = point(at.x, CELLS_TOP + CELLS_HEIGHT + 22.0);
        match sketch {
            Sketch::CountMin { .. } => frequencies(sheet, below, width, (*sketch, cells), exact),
            Sketch::HyperLogLog { .. } => {
                distinct(sheet, below, width, (*sketch, cells), exact.len())
            }
        }
        if !accumulators.keeps_exact {
            sheet.small(
                point(at.x, 232.0),
                width,
                "muted",
                &format!("Exact values need {}.", KEEP_EXACT.key),
            );
        }
    }
    sketches.first().map(drop)
}

/// Counters are shaded by the logarithm of their share of the greatest. Registers are bars.
fn draw_cells(sheet: &mut Sheet, at: Point, width: f64, sketch: Sketch, cells: &[i64]) {
    let ((columns, rows), most) = (
        sketch.shape(),
        cells.iter().copied().max().unwrap_or(0).max(1) as f64,
    );
    let (across, down) = (
        width / columns.min(COLUMNS_MAX) as f64,
        CELLS_HEIGHT / rows as f64,
    );
    let mut paths: [String; 4] = Default::default();
    for (place, cell) in cells
        .iter()
        .enumerate()
        .filter(|(place, cell)| **cell > 0 && place % columns < COLUMNS_MAX)
    {
        let (shade, height) = match sketch {
            Sketch::CountMin { .. } => (
                (libm::log1p(*cell as f64) / libm::log1p(most) * 3.99) as usize,
                down - 1.0,
            ),
            Sketch::HyperLogLog { .. } => (2, CELLS_HEIGHT * *cell as f64 / most.max(12.0)),
        };
        let foot = at.plus(
            across * ((place % columns) as f64 + 0.5),
            down * (place / columns + 1) as f64,
        );
        paths[shade] += &format!(
            "M{} {}v-{}",
            (foot.x * 10.0) as i32 as f32 / 10.0,
            foot.y as i32,
            height.max(1.0) as i32
        );
    }
    sheet.add(rect(at, width, CELLS_HEIGHT, 2.0, "band"));
    let width = if across > 5.0 { across - 1.0 } else { across };
    sheet.shapes.extend(
        paths
            .into_iter()
            .zip(SHADES)
            .map(|(data, class)| Shape::Path { data, width, class }),
    );
}

/// The commonest values, and the one whose estimate is furthest out. Its cells are ringed: all hold
/// other values too.
fn frequencies(
    sheet: &mut Sheet,
    at: Point,
    width: f64,
    (sketch, cells): (Sketch, &[i64]),
    exact: &[(&str, i64)],
) {
    let (mut values, bound) = (exact.to_vec(), sketch.bound(cells));
    let worst = exact
        .iter()
        .copied()
        .max_by_key(|(value, count)| sketch.estimate(cells, value) - count);
    values.order_by_key(|(_, count)| -count);
    values.truncate(4);
    values.extend(worst.filter(|worst| !values.contains(worst)));
    let line = |&(value, count): &(&str, i64)| {
        let (estimate, is_worst) = (sketch.estimate(cells, value), worst == Some((value, count)));
        let cells = vec![
            value.into(),
            thousands(estimate as u64),
            thousands(count as u64),
            format!("+{}", estimate - count),
            format!("+{bound:.0}"),
        ];
        (
            if is_worst && estimate > count {
                "trouble toned"
            } else {
                ""
            },
            cells,
        )
    };
    let lines: Vec<_> = values
        .iter()
        .map(line)
        .chain(exact.is_empty().then(|| {
            (
                "",
                ["any", "", "", "", &format!("+{bound:.0}")]
                    .map(String::from)
                    .into(),
            )
        }))
        .collect();
    let pitch = width.min(420.0) / 5.0;
    sheet.table(
        at,
        &["value", "estimate", "exact", "over by", "bound"].map(|heading| (heading, pitch)),
        &lines,
    );
    let (columns, rows) = sketch.shape();
    let (across, down) = (
        width / columns.min(COLUMNS_MAX) as f64,
        CELLS_HEIGHT / rows as f64,
    );
    for cell in worst
        .iter()
        .flat_map(|(value, _)| sketch.cells_of(value))
        .filter(|cell| cell % columns < COLUMNS_MAX)
    {
        let corner = point(
            at.x + across * (cell % columns) as f64 - 2.0,
            CELLS_TOP + down * (cell / columns) as f64,
        );
        sheet.add(rect(corner, across + 4.0, down, 2.0, "trouble outline"));
    }
}

/// The estimate, with one standard error on either side, against the exact count.
fn distinct(
    sheet: &mut Sheet,
    at: Point,
    width: f64,
    (sketch, cells): (Sketch, &[i64]),
    exact: usize,
) {
    let (estimate, error) = (sketch.estimate(cells, "") as f64, sketch.bound(cells));
    let off = (estimate - exact as f64) / exact as f64 * 100.0;
    let known = if exact > 0 {
        [thousands(exact as u64), format!("{off:+.1}%")]
    } else {
        Default::default()
    };
    let relative = 104.0 / (cells.len() as f64).sqrt();
    let cells = [
        [thousands(estimate as u64)].as_slice(),
        &known,
        &[format!("±{relative:.2}%")],
    ]
    .concat();
    let pitch = width.min(420.0) / 4.4;
    sheet.table(
        at,
        &[
            ("estimate", pitch),
            ("exact", pitch),
            ("off by", pitch),
            ("standard error", pitch * 1.4),
        ],
        &[("", cells)],
    );
    let x = |count: f64| {
        at.x + width * (0.5 + (count - estimate) / (8.0 * error.max(1.0))).clamp(0.0, 0.99)
    };
    let y = at.y + 2.0 * LINE + 4.0;
    sheet.add(rect(point(at.x, y), width, 16.0, 3.0, "band"));
    sheet.add(rect(
        point(x(estimate - error), y),
        x(estimate + error) - x(estimate - error),
        16.0,
        3.0,
        "decision pane",
    ));
    sheet.shapes.extend((exact > 0).then(|| {
        rect(
            point(x(exact as f64) - 1.5, y - 4.0),
            3.0,
            24.0,
            1.0,
            "full-stop",
        )
    }));
    sheet.add(Font::Small.within(
        point(at.x, y + 36.0),
        width,
        "muted",
        "one standard error around the estimate, and the exact count",
    ));
}
