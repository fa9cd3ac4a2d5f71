//! The cells of a sketch, and its estimates beside the exact answers.
//!
//! A sketch answers from a fixed number of cells however many values it has seen, and pays with an
//! error. The picture sets the error that it has made against the error that its theory allows.

use super::focus::OperatorFocus;
use crate::base::settings::KEEP_EXACT;
use crate::base::sorting::Sorting;
use crate::base::units::{counted, thousands};
use crate::engine::sheet::{LEFT, LINE, RIGHT, Sheet};
use crate::expr::aggregate::{AggregateFunction, Sketch};
use crate::flink::operators::{KeyedOperator, SketchContents};
use crate::labs::view::drawing::{SheetLine, trouble_if};
use crate::protocol::Shape;
use crate::protocol::scene::{point, rect};

const SKETCHES_MAX: usize = 2;
const GAP: f64 = 28.0;
const CELLS_TOP: f64 = 28.0;
const CELLS_HEIGHT: f64 = 70.0;
const TABLE_TOP: f64 = CELLS_TOP + CELLS_HEIGHT + 22.0;
const TABLE_WIDTH_MAX: f64 = 420.0;
/// A wider sketch shows only its first columns.
const COLUMNS_MAX: usize = 1024;
const COMMONEST_MAX: usize = 4;
/// The classes of the cells, from light to dark.
const SHADES: [&str; 4] = [
    "cells shade1",
    "cells shade2",
    "cells shade3",
    "cells shade4",
];
/// HyperLogLog's standard error in percent, times the square root of its number of registers.
const HYPERLOGLOG_ERROR_PERCENT: f64 = 104.0;

pub(super) fn has_any(operator: &KeyedOperator) -> bool {
    let Some(accumulators) = operator.logic().accumulators() else {
        return false;
    };
    accumulators
        .calls
        .iter()
        .any(|call| matches!(call.function, AggregateFunction::Sketch(_)))
}

/// The sketches of the first key, side by side.
pub(super) fn draw(focus: OperatorFocus<'_>) -> Option<Sheet> {
    let operator = focus.plan().graph.keyed_operator(focus.vertex)?;
    let accumulators = operator.logic().accumulators()?;
    let (_, entries) = focus.states().find_map(|state| state.namespaces().next())?;
    let mut sketches = accumulators.sketches(&entries);
    sketches.truncate(SKETCHES_MAX);
    if sketches.is_empty() {
        return None;
    }

    let mut sheet = Sheet::default();
    let pitch = (RIGHT - LEFT + GAP) / sketches.len() as f64;
    for (column, contents) in sketches.into_iter().enumerate() {
        let SketchContents {
            sketch,
            cells,
            exact,
        } = contents;
        let left = LEFT + pitch * column as f64;
        let width = pitch - GAP;
        SketchPicture {
            sketch,
            cells,
            exact,
            left,
            width,
        }
        .draw(&mut sheet);
        if !accumulators.keeps_exact {
            let hint = format!("Exact values need {}.", KEEP_EXACT.key);
            sheet.small(point(left, 232.0), width, "muted", &hint);
        }
    }
    Some(sheet)
}

/// One sketch, and its place on the sheet.
struct SketchPicture<'a> {
    sketch: Sketch,
    /// Row by row.
    cells: Vec<i64>,
    /// The true count of each value. Empty unless the settings have those kept.
    exact: Vec<(&'a str, i64)>,
    left: f64,
    width: f64,
}

impl SketchPicture<'_> {
    fn draw(&self, sheet: &mut Sheet) {
        let (columns, rows) = self.sketch.shape();
        let mut heading = match self.sketch {
            Sketch::CountMin { .. } => format!("Count-min, {rows} × {columns} counters"),
            Sketch::HyperLogLog { .. } => format!("HyperLogLog, {columns} registers"),
        };
        if !self.exact.is_empty() {
            heading += &format!(", for {}", counted(self.exact.len() as u64, "value"));
        }
        sheet.strong(point(self.left, 18.0), self.width, "", &heading);
        self.draw_cells(sheet);
        match self.sketch {
            Sketch::CountMin { .. } => self.draw_frequencies(sheet),
            Sketch::HyperLogLog { .. } => self.draw_distinct_count(sheet),
        }
    }

    fn columns(&self) -> usize {
        let (columns, _) = self.sketch.shape();
        columns
    }

    fn cell_width(&self) -> f64 {
        self.width / self.columns().min(COLUMNS_MAX) as f64
    }

    fn cell_height(&self) -> f64 {
        let (_, rows) = self.sketch.shape();
        CELLS_HEIGHT / rows as f64
    }

    /// A counter is shaded by its logarithm, and a register is a bar. There can be thousands, so
    /// each is one stroke of the path of its shade, and not a shape of its own.
    fn draw_cells(&self, sheet: &mut Sheet) {
        let corner = point(self.left, CELLS_TOP);
        let cell_width = self.cell_width();
        let cell_height = self.cell_height();
        let greatest = self.cells.iter().copied().max().unwrap_or(0).max(1) as f64;
        let mut paths: [String; SHADES.len()] = Default::default();
        for (position, &value) in self.cells.iter().enumerate() {
            let column = position % self.columns();
            let row = position / self.columns();
            if value <= 0 || column >= COLUMNS_MAX {
                continue;
            }
            let (shade, height) = match self.sketch {
                Sketch::CountMin { .. } => {
                    let darkness = libm::log1p(value as f64) / libm::log1p(greatest);
                    ((darkness * 3.99) as usize, cell_height - 1.0)
                }
                Sketch::HyperLogLog { .. } => (2, CELLS_HEIGHT * value as f64 / greatest.max(12.0)),
            };
            // Coarse coordinates keep the path short.
            let foot = corner.plus(
                cell_width * (column as f64 + 0.5),
                cell_height * (row + 1) as f64,
            );
            let x = (foot.x * 10.0) as i32 as f32 / 10.0;
            paths[shade] += &format!("M{x} {}v-{}", foot.y as i32, height.max(1.0) as i32);
        }

        sheet.add(rect(corner, self.width, CELLS_HEIGHT, 2.0, "band"));
        let width = if cell_width > 5.0 {
            cell_width - 1.0
        } else {
            cell_width
        };
        for (data, class) in paths.into_iter().zip(SHADES) {
            sheet.add(Shape::Path { data, width, class });
        }
    }
}

/// The answers of a count-min sketch.
impl SketchPicture<'_> {
    /// Lists the commonest values, and the one whose estimate is furthest out.
    fn draw_frequencies(&self, sheet: &mut Sheet) {
        let estimate = |value: &str| self.sketch.estimate(&self.cells, value);
        let worst = self
            .exact
            .iter()
            .copied()
            .max_by_key(|(value, count)| estimate(value) - count);
        let mut listed = self.exact.clone();
        listed.order_by_key(|(_, count)| -count);
        listed.truncate(COMMONEST_MAX);
        if let Some(worst) = worst
            && !listed.contains(&worst)
        {
            listed.push(worst);
        }

        let bound = format!("+{:.0}", self.sketch.bound(&self.cells));
        let mut lines: Vec<SheetLine> = Vec::new();
        for (value, count) in listed {
            let estimate = estimate(value);
            let class = trouble_if(worst == Some((value, count)) && estimate > count);
            let cells = vec![
                value.into(),
                thousands(estimate as u64),
                thousands(count as u64),
                format!("+{}", estimate - count),
                bound.clone(),
            ];
            lines.push((class, cells));
        }
        if lines.is_empty() {
            lines.push(("", ["any", "", "", "", &bound].map(String::from).into()));
        }
        let pitch = self.width.min(TABLE_WIDTH_MAX) / 5.0;
        let columns =
            ["value", "estimate", "exact", "over by", "bound"].map(|heading| (heading, pitch));
        sheet.table(point(self.left, TABLE_TOP), &columns, &lines);

        if let Some((value, _)) = worst {
            self.ring_cells_of(sheet, value);
        }
    }

    /// Rings a value's counter in each row. Its estimate is too high only if every one of them
    /// counts other values too.
    fn ring_cells_of(&self, sheet: &mut Sheet, value: &str) {
        let width = self.cell_width();
        let height = self.cell_height();
        for position in self.sketch.cells_of(value) {
            let column = position % self.columns();
            let row = position / self.columns();
            if column < COLUMNS_MAX {
                let corner = point(
                    self.left + width * column as f64 - 2.0,
                    CELLS_TOP + height * row as f64,
                );
                sheet.add(rect(corner, width + 4.0, height, 2.0, "trouble outline"));
            }
        }
    }
}

/// The answer of a HyperLogLog.
impl SketchPicture<'_> {
    fn draw_distinct_count(&self, sheet: &mut Sheet) {
        let estimate = self.sketch.estimate(&self.cells, "") as f64;
        let exact = (!self.exact.is_empty()).then_some(self.exact.len() as f64);
        let relative_error = HYPERLOGLOG_ERROR_PERCENT / (self.cells.len() as f64).sqrt();
        let off_by = |exact: f64| format!("{:+.1}%", (estimate - exact) / exact * 100.0);
        let cells = vec![
            thousands(estimate as u64),
            exact.map_or(String::new(), |exact| thousands(exact as u64)),
            exact.map_or(String::new(), off_by),
            format!("±{relative_error:.2}%"),
        ];
        let pitch = self.width.min(TABLE_WIDTH_MAX) / 4.4;
        let columns = [
            ("estimate", pitch),
            ("exact", pitch),
            ("off by", pitch),
            ("standard error", pitch * 1.4),
        ];
        sheet.table(point(self.left, TABLE_TOP), &columns, &[("", cells)]);
        self.draw_error_bar(sheet, estimate, exact);
    }

    /// The bar reaches four standard errors to either side of the estimate.
    fn draw_error_bar(&self, sheet: &mut Sheet, estimate: f64, exact: Option<f64>) {
        let error = self.sketch.bound(&self.cells);
        let x = |count: f64| {
            let share = 0.5 + (count - estimate) / (8.0 * error.max(1.0));
            self.left + self.width * share.clamp(0.0, 0.99)
        };
        let y = TABLE_TOP + 2.0 * LINE + 4.0;
        sheet.add(rect(point(self.left, y), self.width, 16.0, 3.0, "band"));
        let low = x(estimate - error);
        let high = x(estimate + error);
        sheet.add(rect(point(low, y), high - low, 16.0, 3.0, "decision pane"));
        if let Some(exact) = exact {
            sheet.add(rect(
                point(x(exact) - 1.5, y - 4.0),
                3.0,
                24.0,
                1.0,
                "full-stop",
            ));
        }
        let legend = "one standard error around the estimate, and the exact count";
        sheet.small(point(self.left, y + 36.0), self.width, "muted", legend);
    }
}
