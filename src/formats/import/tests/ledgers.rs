//! Seeded random ledgers, in which every total has to be found, and nothing else. They cover far
//! more combinations of labels, places and group sizes than written examples could.

use rand_core::{RngCore, SeedableRng};
use rand_pcg::Pcg32;

use super::*;

fn below(random: &mut Pcg32, limit: u32) -> u32 {
    random.next_u32() % limit
}

/// A random amount in cents. One in eight is a refund.
fn amount(random: &mut Pcg32) -> i64 {
    let cents = i64::from(100 + below(random, 90_000));
    if below(random, 8) == 0 { -cents } else { cents }
}

fn money(cents: i64) -> String {
    format!("{:.2}", cents as f64 / 100.0)
}

/// Where a total stands in relation to its rows.
#[derive(Clone, Copy)]
enum TotalPlace {
    Above,
    Below,
}

impl TotalPlace {
    fn put(self, total: String, rows: String) -> String {
        match self {
            TotalPlace::Above => total + &rows,
            TotalPlace::Below => rows + &total,
        }
    }
}

/// A file with subtotals and perhaps a grand total, and the same file without them.
struct SalesReport {
    with_totals: String,
    data_only: String,
}

fn random_report(random: &mut Pcg32) -> SalesReport {
    let places = [TotalPlace::Above, TotalPlace::Below];
    let has_items = below(random, 2) == 0;
    let row = |key: &str, item: &str, cents| {
        if has_items {
            format!("{key},{item},{}\n", money(cents))
        } else {
            format!("{key},{}\n", money(cents))
        }
    };
    let subtotal_place = places[below(random, 2) as usize];
    let subtotal_label = ["", "Subtotal", "KEY total", "KEY zusammen"][below(random, 4) as usize];
    // In an unknown language, one group proves nothing. Without a gap, nor do groups of single
    // rows.
    let is_foreign = subtotal_label == "KEY zusammen";
    let is_unmarked = is_foreign && !has_items;

    let mut data = String::new();
    let mut report = String::new();
    let mut grand_total = 0;
    for group in 0..1 + below(random, 4) + u32::from(is_foreign) {
        let key = format!("shop{group}");
        let size = 1 + below(random, 3) + u32::from(is_unmarked && group == 0);
        let amounts: Vec<i64> = (0..size).map(|_| amount(random)).collect();
        let rows: String = amounts
            .iter()
            .map(|&cents| row(&key, "tea", cents))
            .collect();
        let subtotal: i64 = amounts.iter().sum();
        let subtotal_row = row(&subtotal_label.replace("KEY", &key), "", subtotal);
        grand_total += subtotal;
        data += &rows;
        report += &subtotal_place.put(subtotal_row, rows);
    }
    if let Some(place) = places.get(below(random, 3) as usize) {
        let label = ["", "Grand Total", "All shops"][below(random, 3) as usize];
        report = place.put(row(label, "", grand_total), report);
    }

    let header = if has_items {
        "shop,item,amount"
    } else {
        "shop,amount"
    };
    SalesReport {
        with_totals: format!("{header}\n{report}"),
        data_only: format!("{header}\n{data}"),
    }
}

#[test]
fn dropping_the_totals_of_a_report_leaves_exactly_its_data() {
    let drop_totals = Choices {
        roles: [(RowRole::Total, RowInclusion::Drop)].into(),
        ..Choices::default()
    };
    for seed in 0..1000 {
        let report = random_report(&mut Pcg32::seed_from_u64(seed));
        let text = &report.with_totals;
        let question = doubt(text, &Choices::default());
        assert!(question.contains("looks like a total"), "{text}");
        let imported = settled(SPARK, text, &drop_totals);
        assert_eq!(imported.contents, report.data_only, "{text}");
    }
}

#[test]
fn a_ledger_without_totals_raises_no_question_and_keeps_every_row() {
    for seed in 0..500 {
        let random = &mut Pcg32::seed_from_u64(seed);
        let mut text = "shop,day,units,amount\n".to_owned();
        let mut cents = amount(random);
        for _ in 0..5 + below(random, 30) {
            // Real ledgers have gaps in their labels, and the same price twice in a row.
            let shops = ["north", "north", "south", "south", "east", "All Saints", ""];
            let shop = shops[below(random, 7) as usize];
            if below(random, 5) > 0 {
                cents = amount(random);
            }
            let day = 10 + below(random, 20);
            let units = 1 + below(random, 9);
            text += &format!("{shop},2024-03-{day},{units},{}\n", money(cents));
        }
        assert_eq!(spark(&text).contents, text);
    }
}
