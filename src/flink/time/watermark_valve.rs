//! Combines the watermarks of several inputs.
//!
//! The output is the least of the inputs, since any of them may still bring a row that old. It
//! never goes back. An idle input is left out, and one that wakes counts again only once it has
//! caught up with the output.

use super::event_time::{EventTime, Watermark};

#[derive(Clone)]
pub struct WatermarkValve {
    inputs: Vec<Input>,
    output: Watermark,
}

#[derive(Clone, Copy)]
struct Input {
    watermark: Watermark,
    is_idle: bool,
}

impl WatermarkValve {
    pub fn new(inputs: usize) -> WatermarkValve {
        WatermarkValve {
            inputs: vec![
                Input {
                    watermark: Watermark::NONE,
                    is_idle: false
                };
                inputs
            ],
            output: Watermark::NONE,
        }
    }

    /// Takes in a watermark, and gives the new output if that has risen.
    pub fn advance(&mut self, input: usize, watermark: Watermark) -> Option<Watermark> {
        let input = &mut self.inputs[input];
        if watermark.time <= input.watermark.time {
            return None;
        }
        input.watermark = watermark;
        self.settle()
    }

    /// Gives the new output if that has risen.
    pub fn set_idle(&mut self, input: usize, is_idle: bool) -> Option<Watermark> {
        self.inputs[input].is_idle = is_idle;
        self.settle()
    }

    /// An input that has ended promises everything, so it must not be mistaken for the one that is
    /// furthest ahead.
    fn open(&self) -> impl Iterator<Item = (usize, &Input)> {
        self.inputs
            .iter()
            .enumerate()
            .filter(|(_, input)| input.watermark.time != EventTime::END)
    }

    fn counted(&self) -> impl Iterator<Item = (usize, &Input)> {
        self.open()
            .filter(|(_, input)| !input.is_idle && input.watermark.time >= self.output.time)
    }

    fn settle(&mut self) -> Option<Watermark> {
        let time = |(_, input): &(usize, &Input)| input.watermark.time;
        let next = match self.open().next() {
            None => Watermark::END,
            // With nothing left to wait for, what any input has promised holds.
            Some(_) if self.is_idle() => self.open().max_by_key(time)?.1.watermark,
            Some(_) => self.counted().min_by_key(time)?.1.watermark,
        };
        (next.time > self.output.time)
            .then(|| self.output = next)
            .map(|()| next)
    }

    pub fn output(&self) -> Watermark {
        self.output
    }

    pub fn input(&self, input: usize) -> Watermark {
        self.inputs[input].watermark
    }

    pub fn is_input_idle(&self, input: usize) -> bool {
        self.inputs[input].is_idle && self.input(input).time != EventTime::END
    }

    pub fn is_idle(&self) -> bool {
        self.open().next().is_some() && self.open().all(|(_, input)| input.is_idle)
    }

    /// The input that has to move before the output can.
    pub fn slowest(&self) -> Option<usize> {
        let time = |(_, input): &(usize, &Input)| input.watermark.time;
        self.counted()
            .min_by_key(time)
            .or_else(|| self.open().max_by_key(time))
            .map(|(position, _)| position)
    }

    /// The input that keeps the output from rising, if another is ahead of it.
    pub fn held_by(&self) -> Option<usize> {
        let is_ahead = |input: &Input| input.watermark.time > self.output.time;
        self.slowest()
            .filter(|_| self.inputs.iter().any(is_ahead) && !self.is_idle())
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
        assert_eq!((valve.advance(0, at(10)), valve.held_by()), (None, Some(1)));
        assert_eq!(valve.advance(1, at(4)), Some(at(4)));
        assert_eq!(valve.advance(1, at(3)), None);
        assert_eq!(
            (valve.advance(1, Watermark::END), valve.held_by()),
            (Some(at(10)), Some(0))
        );
    }

    #[test]
    fn an_idle_input_is_left_out_until_it_has_caught_up() {
        let mut valve = WatermarkValve::new(2);
        valve.advance(0, at(10));
        assert_eq!(valve.set_idle(1, true), Some(at(10)));
        assert_eq!(
            (valve.set_idle(1, false), valve.advance(1, at(5))),
            (None, None)
        );
        assert_eq!(valve.advance(0, at(20)), Some(at(20)));
        assert_eq!(
            (valve.advance(1, at(22)), valve.advance(0, at(30))),
            (None, Some(at(22)))
        );
    }

    #[test]
    fn with_every_open_input_idle_the_greatest_goes_on_and_an_ended_one_does_not_end_the_rest() {
        let mut valve = WatermarkValve::new(3);
        [at(10), at(4), Watermark::END]
            .into_iter()
            .enumerate()
            .for_each(|(input, time)| _ = valve.advance(input, time));
        assert_eq!((valve.set_idle(0, true), valve.is_idle()), (None, false));
        assert_eq!(
            (valve.set_idle(1, true), valve.is_idle()),
            (Some(at(10)), true)
        );
    }
}
