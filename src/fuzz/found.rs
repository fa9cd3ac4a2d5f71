//! Inputs that once made Weir panic or freeze, cut down to their cause. The search draws other
//! inputs whenever its corpus changes, so each finding is kept here as a test of its own.

use crate::base::error::Class;
use crate::scenario::{Mode, Scenario};

fn refusal(mode: Mode, sql: &str) -> Class {
    crate::run(&Scenario::new(mode, sql.into()))
        .expect_err(sql)
        .class
}

#[test]
fn a_window_over_the_alias_of_another_is_refused() {
    for second in [
        "sum(id) OVER (ORDER BY c)",
        "sum(id) OVER (PARTITION BY c)",
        "lag(c) OVER (ORDER BY id)",
    ] {
        let sql = format!("SELECT count(*) OVER (ORDER BY id) AS c, {second} FROM range(3)");
        assert_eq!(refusal(Mode::Batch, &sql), Class::UnsupportedFeature);
    }
}
