//! `window.weir`, which runs scenarios for scripts, without drawing.
//!
//! `weir.run(scenario)` runs any scenario, and `weir.report()` runs the one on screen. Each returns
//! a promise of a report, and an error is part of that report too.

use std::cell::RefCell;
use std::rc::Rc;

use gloo_timers::future::TimeoutFuture;
use js_sys::{JSON, Object, Promise, Reflect};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use super::headless::{advance_a_slice, read_scenario};
use crate::base::error::Result;
use crate::run::{Report, Run, report_json};
use crate::scenario::Scenario;
use crate::sim::Time;

/// The scenario on screen, or why there is none. The root component keeps it up to date.
pub type OnScreen = Rc<RefCell<Result<Rc<Scenario>>>>;

pub fn install(on_screen: OnScreen) {
    let run_given = Closure::<dyn Fn(JsValue) -> Promise>::new(|scenario: JsValue| {
        report(read_scenario(&scenario).map(Rc::new))
    });
    let run_on_screen =
        Closure::<dyn Fn() -> Promise>::new(move || report(on_screen.borrow().clone()));

    let weir = Object::new();
    set_property(&weir, "run", &run_given.into_js_value());
    set_property(&weir, "report", &run_on_screen.into_js_value());
    set_property(&gloo_utils::window(), "weir", &weir);
}

fn set_property(target: &JsValue, name: &str, value: &JsValue) {
    Reflect::set(target, &name.into(), value).expect("the target is an object");
}

/// Runs a scenario to its end in the background.
pub fn report(scenario: Result<Rc<Scenario>>) -> Promise {
    future_to_promise(async move {
        let outcome = run_to_end(scenario).await;
        JSON::parse(&report_json(&outcome))
    })
}

async fn run_to_end(scenario: Result<Rc<Scenario>>) -> Result<Report> {
    let scenario = scenario?;
    let mut run = Run::start(&scenario)?;
    while !advance_a_slice(&mut run, Time::NEVER)? {
        // Between two slices, the page gets a turn to draw.
        TimeoutFuture::new(0).await;
    }
    run.report()
}
