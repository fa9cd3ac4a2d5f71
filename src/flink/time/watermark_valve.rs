//! Combines the watermarks of several inputs into one: Flink's `StatusWatermarkValve`.
//!
//! Any input may still bring a row as old as its own watermark allows, so the output is the least
//! of them, and it never goes back. One silent input would thus stop time for the whole job. To
//! prevent that, an input can be marked *idle*, and is then left out. When it wakes it may be
//! behind the output, and it counts again only once it has caught up.

use super::event_time::{EventTime, Watermark};

#[derive(Clone)]
pub struct WatermarkValve {
    inputs: Vec<ValveInput>,
    output: Watermark,
}

#[derive(Clone, Copy)]
struct ValveInput {
    watermark: Watermark,
    is_idle: bool,
}

impl ValveInput {
    fn time(&self) -> EventTime {
        self.watermark.time
    }

    fn has_ended(&self) -> bool {
        self.time() == EventTime::END
    }
}

impl WatermarkValve {
    pub fn new(inputs: usize) -> WatermarkValve {
        let silent = ValveInput {
            watermark: Watermark::NONE,
            is_idle: false,
        };
        WatermarkValve {
            inputs: vec![silent; inputs],
            output: Watermark::NONE,
        }
    }

    /// Takes in a watermark from one input. Returns the new output, if that has risen.
    pub fn advance(&mut self, input: usize, watermark: Watermark) -> Option<Watermark> {
        let input = &mut self.inputs[input];
        if watermark.time <= input.time() {
            return None;
        }
        input.watermark = watermark;
        self.raise_output()
    }

    /// Marks an input as idle or as active. Returns the new output, if that has risen.
    pub fn set_idle(&mut self, input: usize, is_idle: bool) -> Option<Watermark> {
        self.inputs[input].is_idle = is_idle;
        self.raise_output()
    }

    fn raise_output(&mut self) -> Option<Watermark> {
        let next = if self.inputs.iter().all(ValveInput::has_ended) {
            Watermark::END
        } else if self.is_idle() {
            // With nothing left to wait for, what any input has promised holds.
            self.input(self.furthest_open_input()?)
        } else {
            self.input(self.slowest_aligned_input()?)
        };
        if next.time <= self.output.time {
            return None;
        }
        self.output = next;
        Some(next)
    }

    /// The inputs that have not ended. One that has promises everything, and so must not be
    /// mistaken for the one that is furthest ahead.
    fn open_inputs(&self) -> impl Iterator<Item = (usize, &ValveInput)> {
        self.inputs
            .iter()
            .enumerate()
            .filter(|(_, input)| !input.has_ended())
    }

    fn furthest_open_input(&self) -> Option<usize> {
        let (position, _) = self.open_inputs().max_by_key(|(_, input)| input.time())?;
        Some(position)
    }

    /// Flink calls an input *aligned* if it is active and not behind the output.
    fn slowest_aligned_input(&self) -> Option<usize> {
        let is_aligned = |input: &ValveInput| !input.is_idle && input.time() >= self.output.time;
        let aligned = self.open_inputs().filter(|(_, input)| is_aligned(input));
        let (position, _) = aligned.min_by_key(|(_, input)| input.time())?;
        Some(position)
    }

    pub fn output(&self) -> Watermark {
        self.output
    }

    /// The latest watermark of one input.
    pub fn input(&self, input: usize) -> Watermark {
        self.inputs[input].watermark
    }

    pub fn is_input_idle(&self, input: usize) -> bool {
        self.inputs[input].is_idle && !self.inputs[input].has_ended()
    }

    /// Whether some inputs are still open, and all of those are idle.
    pub fn is_idle(&self) -> bool {
        self.open_inputs().next().is_some() && self.open_inputs().all(|(_, input)| input.is_idle)
    }

    /// The input that has to move before the output can.
    pub fn slowest(&self) -> Option<usize> {
        self.slowest_aligned_input()
            .or_else(|| self.furthest_open_input())
    }

    /// The input that keeps the output from rising, if another is ahead of it.
    pub fn held_by(&self) -> Option<usize> {
        let is_any_ahead = self
            .inputs
            .iter()
            .any(|input| input.time() > self.output.time);
        if !is_any_ahead || self.is_idle() {
            return None;
        }
        self.slowest()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(time: i64) -> Watermark {
        Watermark {
            time: EventTime(time),
            set_by: None,
        }
    }

    #[test]
    fn the_slowest_input_holds_the_others_back() {
        let mut valve = WatermarkValve::new(2);
        assert_eq!(valve.advance(0, at(10)), None);
        assert_eq!(valve.held_by(), Some(1));
        assert_eq!(valve.advance(1, at(4)), Some(at(4)));
        assert_eq!(valve.advance(1, at(3)), None);
        assert_eq!(valve.advance(1, Watermark::END), Some(at(10)));
        assert_eq!(valve.held_by(), Some(0));
    }

    #[test]
    fn an_idle_input_is_left_out_until_it_has_caught_up() {
        let mut valve = WatermarkValve::new(2);
        valve.advance(0, at(10));
        assert_eq!(valve.set_idle(1, true), Some(at(10)));
        assert_eq!(valve.set_idle(1, false), None);
        assert_eq!(valve.advance(1, at(5)), None);
        assert_eq!(valve.advance(0, at(20)), Some(at(20)));
        assert_eq!(valve.advance(1, at(22)), None);
        assert_eq!(valve.advance(0, at(30)), Some(at(22)));
    }

    #[test]
    fn with_every_open_input_idle_the_greatest_goes_on_and_an_ended_one_does_not_end_the_rest() {
        let mut valve = WatermarkValve::new(3);
        valve.advance(0, at(10));
        valve.advance(1, at(4));
        valve.advance(2, Watermark::END);
        assert_eq!(valve.set_idle(0, true), None);
        assert!(!valve.is_idle());
        assert_eq!(valve.set_idle(1, true), Some(at(10)));
        assert!(valve.is_idle());
    }
}
