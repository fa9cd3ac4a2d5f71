//! Places the stages' cards in columns, so that rows flow from left to right.
//!
//! A card goes in the column after its inputs, with two exceptions. A broadcast that only passes a
//! shuffle on stands in the gap after that shuffle's column. And a chain of stages turns downwards
//! where there is room, rather than making the whole picture wider and everything in it smaller.
//!
//! ```text
//! column 0          gap           column 1
//! [ shuffle ] ───────────────────► [ join ]
//! [ shuffle ] ──► [ broadcast ] ─┘     │
//!                                  [ aggregate ]
//! ```

use super::context::PictureContext;
use super::stage_cards::{DrawnCard, draw_card, is_worth_showing};
use super::stage_tree::StageCard;
use crate::protocol::Point;
use crate::protocol::scene::point;

const MARGIN: f64 = 24.0;
const WIDTH_MIN: f64 = 800.0;
const HEIGHT_MIN: f64 = 470.0;
pub const CARD_WIDTH: f64 = 236.0;
const BROADCAST_WIDTH: f64 = 180.0;
const COLUMN_GAP: f64 = 130.0;
/// Before a join, room is kept for the broadcast that it may come to need, so that nothing has to
/// move aside when the plan changes.
pub const JOIN_GAP: f64 = 280.0;
/// The space above a card that continues a chain downwards, or that starts the next query.
const STACK_GAP: f64 = 30.0;
/// The least space between two cards of one column.
const ROW_GAP_MIN: f64 = 14.0;

/// A card with its place in the picture.
pub struct PlacedStage<'a> {
    pub card: &'a StageCard<'a>,
    pub drawn: DrawnCard,
    pub column: usize,
    /// Whether the card stands in the gap after its column.
    pub is_in_gap: bool,
    /// The cards that this one reads, as positions in [`StageLayout::cards`].
    pub inputs: Vec<usize>,
    top: f64,
}

impl PlacedStage<'_> {
    fn bottom(&self) -> f64 {
        self.top + self.drawn.height
    }
}

/// All the cards of a picture. Each comes after those that it reads.
pub struct StageLayout<'a> {
    pub cards: Vec<PlacedStage<'a>>,
}

// Placing the cards.
impl<'a> StageLayout<'a> {
    /// Draws and places the cards of each query in `roots`, below those of the queries before it.
    pub fn new(roots: &'a [StageCard<'a>], context: &PictureContext<'_>) -> StageLayout<'a> {
        let mut layout = StageLayout { cards: Vec::new() };
        for root in roots {
            let query_top = layout.lowest_bottom().map_or(0.0, |y| y + STACK_GAP);
            layout.place(root, None, query_top, context);
        }
        layout
    }

    /// Places `card` after its inputs, and returns its position in `cards`.
    fn place(
        &mut self,
        card: &'a StageCard<'a>,
        reader: Option<&StageCard<'_>>,
        query_top: f64,
        context: &PictureContext<'_>,
    ) -> usize {
        let is_in_gap = only_broadcasts_a_shuffle(card);
        // A shuffle that is only broadcast was still written for the join beyond the broadcast.
        let inputs_reader = if is_in_gap { reader } else { Some(card) };
        let mut inputs = Vec::new();
        for input in &card.inputs {
            inputs.push(self.place(input, inputs_reader, query_top, context));
        }

        let width = if is_in_gap {
            BROADCAST_WIDTH
        } else {
            CARD_WIDTH
        };
        let mut drawn = draw_card(card, reader, width, context);
        // Two exchanges of one operator can look alike, but the page needs a key for each card.
        while self.cards.iter().any(|other| other.drawn.key == drawn.key) {
            drawn.key.push('+');
        }

        let mut placed = PlacedStage {
            card,
            drawn,
            column: 0,
            is_in_gap,
            inputs,
            top: query_top,
        };
        self.move_after_inputs(&mut placed, reader);
        for other in &self.cards {
            if other.column == placed.column && other.is_in_gap == is_in_gap {
                placed.top = placed.top.max(other.bottom() + ROW_GAP_MIN);
            }
        }
        self.cards.push(placed);
        self.cards.len() - 1
    }

    /// Gives `placed` the column and the top that suit its inputs, without regard to other cards.
    fn move_after_inputs(&self, placed: &mut PlacedStage<'_>, reader: Option<&StageCard<'_>>) {
        let inputs: Vec<&PlacedStage<'_>> = placed
            .inputs
            .iter()
            .map(|&input| &self.cards[input])
            .collect();
        let picture_height = self.lowest_bottom().unwrap_or(0.0).max(HEIGHT_MIN);
        let fits_below = |input: &PlacedStage<'_>| {
            input.bottom() + placed.drawn.height < picture_height + STACK_GAP
        };
        match inputs.as_slice() {
            [] => {}
            [shuffle] if placed.is_in_gap => {
                placed.column = shuffle.column;
                placed.top = shuffle.top;
                // The broadcast of a later input moves down to its shuffle's exit, out of the way
                // of the edge from the first input.
                if reader.is_some_and(|reader| !std::ptr::eq(&reader.inputs[0], placed.card)) {
                    placed.top += shuffle.drawn.exit_y - placed.drawn.entry_y;
                }
                placed.top = placed.top.max(0.0);
            }
            [only] if only.column > 0 && fits_below(only) => {
                placed.column = only.column;
                placed.top = only.bottom() + STACK_GAP;
            }
            _ => {
                let columns = inputs.iter().map(|input| input.column);
                placed.column = columns.max().unwrap_or(0) + 1;
                placed.top = inputs
                    .iter()
                    .map(|input| input.top)
                    .fold(f64::MAX, f64::min);
            }
        }
    }

    fn lowest_bottom(&self) -> Option<f64> {
        self.cards.iter().map(PlacedStage::bottom).reduce(f64::max)
    }
}

// From columns to coordinates.
impl StageLayout<'_> {
    pub fn width(&self) -> f64 {
        WIDTH_MIN.max(self.used_width() + 2.0 * MARGIN)
    }

    pub fn height(&self) -> f64 {
        HEIGHT_MIN.max(self.lowest_bottom().unwrap_or(0.0) + MARGIN)
    }

    /// The top left corner of each of `cards`. The columns are centred in the picture.
    pub fn corners(&self) -> Vec<Point> {
        let left_margin = (self.width() - self.used_width()) / 2.0;
        let corner = |card: &PlacedStage<'_>| {
            let mut left = left_margin + self.column_offset(card.column);
            if card.is_in_gap {
                left += CARD_WIDTH + (JOIN_GAP - BROADCAST_WIDTH) / 2.0;
            }
            point(left, MARGIN / 2.0 + card.top)
        };
        self.cards.iter().map(corner).collect()
    }

    fn used_width(&self) -> f64 {
        let last_column = self.cards.iter().map(|card| card.column).max();
        self.column_offset(last_column.unwrap_or(0)) + CARD_WIDTH
    }

    /// How far a column's left edge is from that of the first.
    fn column_offset(&self, column: usize) -> f64 {
        (0..column)
            .map(|earlier| CARD_WIDTH + self.gap_after(earlier))
            .sum()
    }

    fn gap_after(&self, column: usize) -> f64 {
        let needs_room = |card: &PlacedStage<'_>| {
            let is_join_in_next_column = card.column == column + 1 && card.inputs.len() > 1;
            is_join_in_next_column || (card.is_in_gap && card.column == column)
        };
        if self.cards.iter().any(needs_room) {
            JOIN_GAP
        } else {
            COLUMN_GAP
        }
    }
}

/// Whether the card is a broadcast that does nothing but read one earlier stage. AQE makes such a
/// stage when it turns a shuffled join into a broadcast join.
fn only_broadcasts_a_shuffle(card: &StageCard<'_>) -> bool {
    let mut nodes = card.operators().map(|operator| operator.node);
    card.is_broadcast()
        && card.inputs.len() == 1
        && nodes.all(|node| node.is_exchange() || !is_worth_showing(node))
}
