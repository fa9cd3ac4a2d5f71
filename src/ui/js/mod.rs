//! The three ways in which other JavaScript drives Weir.
//!
//! | File          | Who calls it                                       | Needs the page |
//! |---------------|----------------------------------------------------|----------------|
//! | `headless.rs` | The npm package, in a browser or in Node           | no             |
//! | `api.rs`      | A script in the page, through `window.weir`        | yes            |
//! | `frame.rs`    | The page around an embedded Weir, by `postMessage` | yes            |
//!
//! All three are public interfaces, so their names and shapes must not change. Read `headless.rs`
//! first.

pub mod api;
pub mod frame;
mod headless;
