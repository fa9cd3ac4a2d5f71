//! Queries that filter on `ROW_NUMBER()`, and so keep the best few rows of each key.
//!
//! | The query orders by | Operator | File |
//! |---|---|---|
//! | time, and keeps one row | [`Deduplicate`] | `deduplicate.rs`. Read this first. |
//! | anything | [`TopN`], which corrects its result as better rows come | `top_n.rs` |
//! | anything, within a window | [`WindowRank`], which emits once | `window_rank.rs` |

mod deduplicate;
mod ranking;
mod top_n;
mod window_rank;

pub use deduplicate::Deduplicate;
pub use ranking::Ranking;
pub use top_n::{RankInput, TopN};
pub use window_rank::WindowRank;
