//! The page: Yew components that draw a [`crate::player::Player`], and the interfaces for
//! JavaScript.

mod add_data;
mod api;
mod app;
mod browser;
mod budget;
mod checkpoints;
mod choice;
mod compare;
mod data;
mod draft_list;
mod editor;
mod explain;
mod export;
mod header;
mod headless;
mod help;
mod host;
mod inspector;
mod invariants;
mod keys;
mod knobs;
mod lesson;
mod log;
mod markdown;
mod panels;
mod picture;
mod plans;
mod processes;
mod rescue;
mod result_table;
mod rules;
mod scenario_file;
mod share_dialog;
mod storage;
mod stream_actions;
mod stream_tables;
mod tables;
mod transport;
mod upload;
mod view;
mod zoom;

use std::process::ExitCode;
use std::rc::Rc;

use wasm_bindgen::prelude::*;

use crate::draft::Tab;

/// Runs when the wasm is loaded, which may be in Node or in someone else's page.
pub fn main() -> ExitCode {
    console_error_panic_hook::set_once();
    ExitCode::SUCCESS
}

/// Fills the document with the playground.
#[wasm_bindgen]
pub fn show_page() {
    let tab = Rc::new(Tab::new(storage::WebBrowser::default()));
    rescue::install(tab.clone());
    yew::Renderer::<app::App>::with_props(app::AppProps { tab }).render();
}
