//! Where a job's cards stand.
//!
//! Rows flow from left to right, so each vertex goes in a column to the left of all that it feeds.
//! Within a column the cards are spread evenly, and the more of them there are, the smaller each
//! is. A vertex with many subtasks is *folded* into one card.

use std::ops::Range;

use crate::base::sorting::Sorting;
use crate::flink::graph::{EdgeId, Head, JobGraph};
use crate::flink::network::TaskId;
use crate::flink::runtime::Job;
use crate::flink::view::extension::ViewExtension;
use crate::protocol::scene::point;
use crate::protocol::{Anchor, Font, Point, Shape, VertexId};
use crate::sim::Duration;

/// At the left and the right of the picture.
pub(super) const MARGIN: f64 = 24.0;
const MARGIN_TOP: f64 = 8.0;
const MARGIN_BOTTOM: f64 = 10.0;
const WIDTH_MIN: f64 = 800.0;
const HEIGHT_MIN: f64 = 416.0;
/// The same, where the dataflow shares the page with another large picture.
const SHARED_HEIGHT_MIN: f64 = 230.0;

/// Between two columns, where rows can be seen to queue.
const COLUMN_GAP: f64 = 212.0;
/// Before a sink that takes no time, so that no rows queue for it.
const SINK_GAP: f64 = 104.0;
/// The least room between two cards of a column.
const CARD_GAP: f64 = 10.0;

const TITLE_HEIGHT: f64 = 30.0;
const TITLE_BASELINE: f64 = 18.0;
/// With more room than this between the cards of a column, a title moves down to its card.
const TITLE_DISTANCE_MAX: f64 = 130.0;
/// How far a title may reach past the cards of the last column.
const LAST_TITLE_OVERHANG: f64 = 120.0;
/// What a title leaves free before the next column, without and with the name of an exchange there.
const TITLE_GAP: f64 = 8.0;
const EXCHANGE_ROOM: f64 = 92.0;
const EXCHANGE_WIDTH: f64 = 80.0;

/// A vertex with more subtasks than this is folded.
const CARDS_MAX: u32 = 6;

#[derive(Clone, Copy)]
pub(super) struct CardFrame {
    pub at: Point,
    pub width: f64,
    pub height: f64,
}

impl CardFrame {
    pub fn centre(self) -> Point {
        self.at.plus(self.width / 2.0, self.height / 2.0)
    }
}

pub(super) struct PlacedCard {
    /// Positions among the tasks of the execution graph: one, or all of a folded vertex's.
    pub tasks: Range<usize>,
    pub frame: CardFrame,
    pub column: usize,
}

impl PlacedCard {
    pub fn is_folded(&self) -> bool {
        self.tasks.len() > 1
    }
}

pub(super) struct DataflowLayout {
    /// In the order of their tasks.
    pub cards: Vec<PlacedCard>,
    /// The name of each vertex, and of the exchange that leads to it.
    pub titles: Vec<Shape>,
    pub width: f64,
    pub height: f64,
}

impl DataflowLayout {
    pub fn new(job: &Job, extension: &dyn ViewExtension) -> DataflowLayout {
        let plan = job.plan();
        let by_column = vertices_by_column(&plan.graph);
        let mut columns: Vec<CardColumn> = by_column
            .iter()
            .map(|vertices| CardColumn::new(job, vertices))
            .collect();
        let width = spread(&mut columns);

        let shares_page =
            !plan.script.dataflow_operators.is_empty() || extension.has_own_picture(job);
        let height_min = if shares_page {
            SHARED_HEIGHT_MIN
        } else {
            HEIGHT_MIN
        };
        let height = columns
            .iter()
            .map(CardColumn::height_needed)
            .fold(height_min, f64::max);

        let mut layout = DataflowLayout {
            cards: Vec::new(),
            titles: Vec::new(),
            width,
            height: height + (MARGIN_TOP + MARGIN_BOTTOM),
        };
        let mut x = MARGIN;
        for (position, column) in columns.iter().enumerate() {
            if position > 0 {
                x += column.gap_before;
            }
            layout.add_column(job, &columns, position, x, height);
            x += column.width();
        }
        layout.cards.order_by_key(|card| card.tasks.start);
        layout
    }

    /// The position of the card that shows a task.
    pub fn card_of(&self, task: TaskId) -> usize {
        self.cards.partition_point(|card| card.tasks.end <= task.0)
    }

    /// Spreads the cards of one column over `height`.
    fn add_column(
        &mut self,
        job: &Job,
        columns: &[CardColumn],
        position: usize,
        x: f64,
        height: f64,
    ) {
        let column = &columns[position];
        let columns_after = &columns[position + 1..];
        let spacing = (height - column.filled_height()) / f64::from(column.card_count());
        let title_drop = if spacing > TITLE_DISTANCE_MAX {
            spacing / 2.0
        } else {
            0.0
        };

        let mut y = MARGIN_TOP;
        for stack in &column.stacks {
            let title_at = point(x, y + TITLE_BASELINE + title_drop);
            self.add_title(job, stack, title_at, columns_after);
            y += TITLE_HEIGHT;

            let subtasks = job.execution_graph().subtasks(stack.vertex);
            for tasks in subtasks.chunks(subtasks.len() / stack.cards as usize) {
                let first = tasks[0].id().0;
                let frame = CardFrame {
                    at: point(x, y + spacing / 2.0),
                    width: stack.size.width,
                    height: stack.size.height,
                };
                self.cards.push(PlacedCard {
                    tasks: first..first + tasks.len(),
                    frame,
                    column: position,
                });
                y += stack.size.height + spacing;
            }
        }
    }

    /// A title may reach across the gap to the next column, but not into the name of an exchange.
    fn add_title(&mut self, job: &Job, stack: &CardStack, at: Point, columns_after: &[CardColumn]) {
        let gap_after = columns_after
            .first()
            .map_or(LAST_TITLE_OVERHANG, |next| next.gap_before);
        let kept_free = if columns_after.len() == 1 {
            TITLE_GAP
        } else {
            EXCHANGE_ROOM
        };
        let room = (stack.size.width + gap_after - kept_free).min(self.width - at.x);
        let title = &job.plan().graph.vertex(stack.vertex).title;
        self.titles
            .push(Font::Strong.within(at, room, "muted", title));

        // The gap before the sinks is too narrow for the name of an exchange.
        if !columns_after.is_empty()
            && let Some(exchange) = exchange_into(job, stack.vertex)
        {
            let text = Font::Small.fit(&format!("{exchange} →"), EXCHANGE_WIDTH);
            self.titles
                .push(Font::Small.at(at.plus(-10.0, 0.0), Anchor::End, "muted", text));
        }
    }
}

/// The name of the exchange on a vertex's last input, back edges aside.
fn exchange_into(job: &Job, vertex: VertexId) -> Option<&'static str> {
    let graph = &job.plan().graph;
    let last = graph
        .edges
        .iter()
        .rposition(|edge| edge.to == vertex && !edge.is_feedback)?;
    Some(
        job.execution_graph()
            .placement()
            .exchange(graph, EdgeId(last))
            .name(),
    )
}

/// Puts each vertex as far to the right as it can stand, with the sinks in the last column.
fn vertices_by_column(graph: &JobGraph) -> Vec<Vec<VertexId>> {
    let sinks: Vec<VertexId> = graph.sinks().map(|(vertex, _)| vertex).collect();

    // A vertex's depth is its longest path to a sink. Only a back edge leads to an earlier vertex,
    // so going from the last vertex to the first finds each depth before it is needed.
    let mut depths = vec![1; graph.vertices.len()];
    for sink in &sinks {
        depths[sink.0] = 0;
    }
    for vertex in (0..graph.vertices.len()).rev() {
        for (_, edge) in graph.edges_from(VertexId(vertex)) {
            if !edge.is_feedback {
                depths[vertex] = depths[vertex].max(depths[edge.to.0] + 1);
            }
        }
    }

    // Within a column, the order of the edges keeps an operator's first input above its second.
    let mut columns = vec![Vec::new(); depths.iter().max().map_or(0, |deepest| deepest + 1)];
    for vertex in graph.edges.iter().map(|edge| edge.from).chain(sinks) {
        let column = &mut columns[depths[vertex.0]];
        if !column.contains(&vertex) {
            column.push(vertex);
        }
    }
    columns.reverse();
    columns
}

/// Widens the gaps between the columns until the picture has its least width, and returns its
/// width.
fn spread(columns: &mut [CardColumn]) -> f64 {
    let cards_width: f64 = columns.iter().map(CardColumn::width).sum();
    let gaps: f64 = columns[1..].iter().map(|column| column.gap_before).sum();
    let width = WIDTH_MIN.max(cards_width + gaps + 2.0 * MARGIN);
    let stretch = (width - cards_width - 2.0 * MARGIN) / gaps;
    for column in columns {
        column.gap_before *= stretch;
    }
    width
}

struct CardColumn {
    stacks: Vec<CardStack>,
    gap_before: f64,
}

/// The cards of one vertex, under its title.
struct CardStack {
    vertex: VertexId,
    cards: u32,
    size: CardSize,
}

impl CardColumn {
    fn new(job: &Job, vertices: &[VertexId]) -> CardColumn {
        let graph = &job.plan().graph;
        let placement = job.execution_graph().placement();
        let is_folded = |vertex: VertexId| placement.parallelism_of(vertex) > CARDS_MAX;
        let cards_of = |vertex: VertexId| {
            if is_folded(vertex) {
                1
            } else {
                placement.parallelism_of(vertex)
            }
        };
        let card_count = vertices.iter().copied().map(cards_of).sum();

        let mut stacks = Vec::new();
        for &vertex in vertices {
            let size = if is_folded(vertex) {
                CardSize::FOLDED
            } else {
                CardSize::of(&graph.vertex(vertex).head, card_count)
            };
            stacks.push(CardStack {
                vertex,
                cards: cards_of(vertex),
                size,
            });
        }
        let gap_before = match &graph.vertex(vertices[0]).head {
            Head::Sink(sink) if sink.row_time == Duration::ZERO => SINK_GAP,
            _ => COLUMN_GAP,
        };
        CardColumn { stacks, gap_before }
    }

    fn card_count(&self) -> u32 {
        self.stacks.iter().map(|stack| stack.cards).sum()
    }

    fn width(&self) -> f64 {
        self.stacks
            .iter()
            .map(|stack| stack.size.width)
            .fold(0.0, f64::max)
    }

    /// The height of its titles and cards, without the room between them.
    fn filled_height(&self) -> f64 {
        self.stacks
            .iter()
            .map(|stack| TITLE_HEIGHT + f64::from(stack.cards) * stack.size.height)
            .sum()
    }

    fn height_needed(&self) -> f64 {
        self.filled_height() + CARD_GAP * f64::from(self.card_count())
    }
}

#[derive(Clone, Copy)]
struct CardSize {
    width: f64,
    height: f64,
}

impl CardSize {
    const FOLDED: CardSize = CardSize {
        width: 188.0,
        height: 162.0,
    };

    /// The size of a task's card in a column of so many cards.
    fn of(head: &Head, cards_in_column: u32) -> CardSize {
        let (width, height) = match (head, cards_in_column) {
            (Head::Source(_), ..=3) => (136.0, 112.0),
            (Head::Source(_), _) => (136.0, 60.0),
            (Head::Keyed(_), ..=2) => (188.0, 162.0),
            (Head::Keyed(_), 3) => (188.0, 118.0),
            (Head::Keyed(_), _) => (188.0, 76.0),
            (Head::Relay | Head::Loop, ..=3) => (124.0, 84.0),
            (Head::Relay | Head::Loop, _) => (124.0, 60.0),
            (Head::Sink(_), ..=3) => (124.0, 126.0),
            (Head::Sink(_), _) => (124.0, 76.0),
        };
        CardSize { width, height }
    }
}
