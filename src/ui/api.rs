//! `window.weir`: runs scenarios for programs, without drawing.

use std::cell::RefCell;
use std::rc::Rc;

use gloo_timers::future::TimeoutFuture;
use js_sys::{JSON, Object, Promise, Reflect};
use wasm_bindgen::prelude::*;

use super::headless::{advance_a_slice, read_scenario};
use crate::base::error::Result;
use crate::run::{Report, Run, report_json};
use crate::scenario::Scenario;
use crate::sim::Time;

/// The scenario on screen, or why there is none.
pub type OnScreen = Rc<RefCell<Result<Rc<Scenario>>>>;

pub fn install(on_screen: OnScreen) {
    let run = Closure::<dyn Fn(JsValue) -> Promise>::new(|scenario: JsValue| {
        report(read_scenario(&scenario).map(Rc::new))
    });
    let current = Closure::<dyn Fn() -> Promise>::new(move || report(on_screen.borrow().clone()));
    let weir = Object::new();
    let set = |target: &JsValue, name: &str, value: &JsValue| {
        Reflect::set(target, &name.into(), value).expect("the target is an object")
    };
    set(&weir, "run", &run.into_js_value());
    set(&weir, "report", &current.into_js_value());
    set(&gloo_utils::window(), "weir", &weir);
}

pub fn report(scenario: Result<Rc<Scenario>>) -> Promise {
    wasm_bindgen_futures::future_to_promise(async move {
        JSON::parse(&report_json(&run_to_end(scenario).await))
    })
}

async fn run_to_end(scenario: Result<Rc<Scenario>>) -> Result<Report> {
    let mut run = Run::start(&*scenario?)?;
    while !advance_a_slice(&mut run, Time::NEVER)? {
        TimeoutFuture::new(0).await;
    }
    run.report()
}
