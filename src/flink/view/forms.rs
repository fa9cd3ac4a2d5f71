//! What the page suggests in its forms for acting on a running job.

use crate::base::error::comma_list;
use crate::flink::connectors::source::Source;
use crate::flink::graph::JobPlan;
use crate::flink::runtime::cost;
use crate::flink::time::EventTime;

const ROUND_SLOWDOWNS: [u32; 7] = [10, 100, 1_000, 2_000, 5_000, 10_000, 20_000];
const SLOWDOWN_MAX: u32 = 50_000;

/// How many times slower a task has to be for a source to emit about two rows while the task
/// handles one. Backpressure then builds up at a pace that can be watched.
pub fn slowing_to_fall_behind(plan: &JobPlan) -> u32 {
    let needed = (plan.slowest_row_interval() * 2).ratio(cost::MESSAGE + cost::ROW);
    let round = ROUND_SLOWDOWNS
        .into_iter()
        .find(|factor| f64::from(*factor) >= needed);
    round.unwrap_or(SLOWDOWN_MAX)
}

/// The placeholders of a source's forms.
pub struct SourceExamples {
    /// The shape of a row, in the table's format.
    pub row: String,
    /// A time to send as a watermark. Empty if the table declares no watermark.
    pub time: String,
}

/// `watermark` is that of the source's task.
pub fn examples(plan: &JobPlan, source: &Source, watermark: EventTime) -> SourceExamples {
    let time = if watermark.is_finite() {
        watermark
    } else {
        plan.first_time
    };
    let printed = source
        .watermark
        .as_ref()
        .and_then(|rule| plan.dialect.print(time.value().cell(), rule.time.data_type));
    SourceExamples {
        row: example_row(source),
        time: printed.unwrap_or_default(),
    }
}

fn example_row(source: &Source) -> String {
    let Some(table) = &source.table else {
        return String::new();
    };
    let columns = table.fields.iter().map(|field| field.name.as_str());
    if table.connector().format.is_csv() {
        columns.collect::<Vec<_>>().join(",")
    } else {
        format!(
            "{{{}}}",
            comma_list(columns.map(|name| format!("\"{name}\": …")))
        )
    }
}
