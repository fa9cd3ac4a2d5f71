//! Load shedding, after Aurora (Tatbul and others, 2003): an overloaded job drops rows, and so
//! gives up accuracy to keep its latency.
//!
//! There are three questions to answer. The planner has put a filter at each place where rows could
//! be dropped, and it passes everything until it is told otherwise.
//!
//! | Question | Answer | In |
//! |---|---|---|
//! | When? | When the model says that some core would be busier than the headroom allows | this file |
//! | Where, and how many? | Where the least utility is lost for the time that is saved | `road_map.rs` |
//! | Which rows? | Any, the least valuable, or whole windows | `dropper.rs` |

mod dropper;
mod road_map;

use std::rc::Rc;

pub use dropper::Dropper;
pub use road_map::RoadMap;

use super::event::LoadEvent;
use super::meter::Meter;
use super::model::is_input_over;
use crate::flink::extension::FilteredRows;
use crate::flink::network::Changes;
use crate::flink::operators::ExtensionFilterId;
use crate::flink::runtime::JobControl;
use crate::labs::operator_event::LabOperatorEvent;
use crate::labs::planner::LabPlan;

/// What it has decided outlives a crash.
#[derive(Clone)]
pub struct Shedder {
    plan: Rc<LabPlan>,
    /// By place.
    droppers: Vec<Dropper>,
    road_map: RoadMap,
    is_on: bool,
}

impl Shedder {
    pub fn new(plan: Rc<LabPlan>, seed: u64) -> Shedder {
        let places = plan.drop_places().iter().enumerate();
        let droppers: Vec<Dropper> = places
            .map(|(number, place)| Dropper::new(ExtensionFilterId(number), place.victims, seed))
            .collect();
        Shedder {
            is_on: !droppers.is_empty(),
            plan,
            droppers,
            road_map: RoadMap::default(),
        }
    }

    /// Keeps every share at zero, for the run by which another's accuracy is measured.
    pub fn switch_off(&mut self) {
        self.is_on = false;
    }

    /// Draws the road map afresh from the latest measurements, and follows it.
    pub fn shed(&mut self, meter: &Meter, control: &mut JobControl<'_>) {
        if !self.is_on || is_input_over(control.job()) {
            return;
        }
        self.road_map = self.road_map.redrawn(control.job(), &self.plan, meter);
        let rows = self.road_map.rows();
        let number = self.road_map.active();
        let row = &rows[number];
        if row.shares == self.shares() {
            return;
        }
        for (dropper, share) in self.droppers.iter_mut().zip(&row.shares) {
            dropper.set_share(*share);
        }
        control.env().record(LoadEvent::Shedding {
            number,
            row: row.clone(),
            load: rows[0].load,
        });
    }

    pub fn filter_rows(&mut self, place: ExtensionFilterId, changes: &Changes) -> FilteredRows {
        let dropper = &mut self.droppers[place.0];
        FilteredRows {
            kept: dropper.keep(changes),
            reason: LabOperatorEvent::Shed(place),
            is_free: dropper.share() == 0.0,
        }
    }

    /// The share of the rows that is being dropped, by place.
    pub fn shares(&self) -> Vec<f64> {
        self.droppers.iter().map(Dropper::share).collect()
    }

    pub fn droppers(&self) -> &[Dropper] {
        &self.droppers
    }

    pub fn road_map(&self) -> &RoadMap {
        &self.road_map
    }
}
