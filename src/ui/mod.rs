//! The page: Yew components that draw a [`Player`](crate::host::player::Player), and the interfaces
//! for JavaScript.
//!
//! Data flows one way. The root component owns all state, and lends it to the parts of the page as
//! a [`PageView`](view::PageView). They draw it, and answer clicks with a
//! [`PageMessage`](message::PageMessage). The root handles the message and draws again.
//!
//! ```text
//! +----------------------- header/ ------------------------+
//! | lesson/       | panels/, upper: a picture | inspector/ |
//! |   the step    |---------------------------|   facts    |
//! |   editor/     | panels/, lower: a chart   |   actions  |
//! |   knobs       |   or a table              |   the log  |
//! +--------------------- transport.rs ---------------------+
//! ```
//!
//! Most parts are plain functions that return `Html`, and run in every frame. A part is a Yew
//! component only if it has state of its own, or if it is worth skipping while its properties are
//! unchanged.
//!
//! Read `message.rs` and then `app/mod.rs`. `dialogs/` and `export/` serve the header's buttons,
//! `widgets/` has the pieces that several parts share, `browser/` wraps the browser's APIs, and
//! `js/` lets other programs drive Weir.

mod app;
mod browser;
mod dialogs;
mod editor;
mod export;
mod header;
mod inspector;
mod js;
mod keys;
mod lesson;
mod message;
mod panels;
mod transport;
mod view;
mod widgets;

use std::process::ExitCode;
use std::rc::Rc;

use app::{App, AppProps};
use browser::storage::WebBrowser;
use wasm_bindgen::prelude::*;

use crate::draft::storage::BrowserTab;

/// Runs when the wasm is loaded. That may be in Node or in someone else's page, so it draws
/// nothing.
pub fn main() -> ExitCode {
    console_error_panic_hook::set_once();
    ExitCode::SUCCESS
}

/// Fills the document with the playground.
#[wasm_bindgen]
pub fn show_page() {
    let tab = Rc::new(BrowserTab::new(WebBrowser::default()));
    browser::rescue::install(tab.clone());
    yew::Renderer::<App>::with_props(AppProps { tab }).render();
}
