//! Imports that go all the way to a query's result in both engines, and Weir's own export read
//! back. They show that the statement and the clean file fit each other.

use rand_core::{RngCore, SeedableRng};
use rand_pcg::Pcg32;

use super::*;
use crate::run::{Report, TextRow};
use crate::scenario::{Mode, Scenario};

fn run(dialect: Dialect, text: &str, query: &str) -> Report {
    run_with(dialect, text, &Choices::default(), query)
}

fn run_with(dialect: Dialect, text: &str, choices: &Choices, query: &str) -> Report {
    let import = settled(dialect, text, choices);
    let mode = if dialect.is_spark() {
        Mode::Batch
    } else {
        Mode::Stream
    };
    let mut scenario = Scenario::new(mode, import.statement + query);
    scenario.files.insert(import.file_name, import.contents);
    let report = crate::run(&scenario).unwrap();
    assert_eq!(report.warnings, [""; 0], "{text}");
    report
}

/// The rows of the table, which are the same in both engines.
fn rows(text: &str) -> Vec<TextRow> {
    let [in_spark, in_flink] = [SPARK, FLINK].map(|dialect| {
        let mut rows = run(dialect, text, "SELECT * FROM t").rows;
        rows.sort();
        rows
    });
    assert_eq!(in_spark, in_flink, "{text}");
    in_spark
}

fn cells<const N: usize>(cells: [Option<&str>; N]) -> Vec<TextRow> {
    cells.map(|cell| vec![cell.map(str::to_owned)]).to_vec()
}

#[test]
fn money_adds_up_to_the_cent_and_multiplies_without_overflow() {
    let text = format!("price\n{}9999999999999.99\n", "0.1\n0.2\n".repeat(50));
    for dialect in [SPARK, FLINK] {
        let report = run(
            dialect,
            &text,
            "SELECT SUM(price), MAX(price * price) FROM t",
        );
        let expected = ["10000000000014.99", "99999999999999800000000000.0001"];
        assert_eq!(report.rows, [expected.map(|cell| Some(cell.to_owned()))]);
    }
}

#[test]
fn times_that_are_far_out_of_order_get_a_watermark_that_flink_accepts() {
    for (earlier, delay) in [
        ("2024-03-07 09:55", "'6' MINUTE"),
        ("2023-03-07 10:00", "'367' DAY(3)"),
        ("1975-03-07 10:00", "'50' YEAR"),
    ] {
        let text = format!("at\n2024-03-07 10:00\n{earlier}\n");
        assert!(
            settled(FLINK, &text, &Choices::default())
                .statement
                .contains(delay),
            "{earlier}"
        );
        assert_eq!(run(FLINK, &text, "SELECT * FROM t").rows.len(), 2);
    }
}

#[test]
fn an_empty_json_string_is_not_null() {
    let text = r#"[{"a": ""}, {"a": null}, {"a": "NULL"}, {}, {"a": " x "}]"#;
    assert_eq!(
        rows(text),
        cells([None, None, Some(""), Some(" x "), Some("NULL")])
    );
    assert_eq!(rows(r#"[{"a": ""}, {"a": 5}]"#), cells([None, Some("5")]));
}

#[test]
fn a_blank_line_in_one_column_is_null() {
    assert_eq!(rows("a\n1\n\n2\n\n"), cells([None, Some("1"), Some("2")]));
    assert_eq!(
        rows("a\r\n\r\nx\r\n\"\"\r\n"),
        cells([None, Some(""), Some("x")])
    );
}

#[test]
fn two_quotes_are_null_in_a_file_that_quotes_everything() {
    assert_eq!(
        spark("\"id\",\"name\"\n\"1\",\"\"\n\"2\",\" Bo \"").contents,
        "id,name\n1,\n2,Bo\n"
    );
}

#[test]
fn an_exported_result_reads_back_as_it_was() {
    for values in [
        "(NULL), (1), (NULL), (2), (NULL), (NULL)",
        "(''), (NULL), (' '), ('a;-b'), ('say \"hi\",\\nbye'), (NULL)",
        "(CAST(NULL AS STRING))",
        "(1, '007', '12', 'true', 'NA'), (NULL, NULL, NULL, NULL, NULL), (-2, '', '1e3', 'false', \
         ' C:\\\\ ')",
        "(12.50, DATE '2024-03-07', TIMESTAMP '2024-03-07 10:00:00.5', true, 0.125D), (-0.25, \
         NULL, NULL, false, 1E10)",
    ] {
        let result = crate::run(&Scenario::new(
            Mode::Batch,
            format!("SELECT * FROM VALUES {values}"),
        ))
        .unwrap();
        let back = run(SPARK, &crate::export::csv(&result).text, "SELECT * FROM t");
        assert_eq!(back.rows, result.rows, "{values}");
    }
}

fn below(random: &mut Pcg32, bound: usize) -> usize {
    random.next_u32() as usize % bound
}

/// A small file of cells that each mean something to the import, in rows of mostly one width.
fn jumble(random: &mut Pcg32) -> String {
    const CELLS: &str = concat!(
        "||1|2|3|0.5|1.234|\"1,234\"|$5|€7|10%|(4)|1e3|NaN|Total|Max|a|a|kg|NA|NULL|",
        "\"\"|\" \"|\"7\"|\"x\ny\"|\"q\"\"\"|\\|é|true|",
        "1/2/03|1/15/55|2024-03-07|2024-03-07 10:00|# note|;",
    );
    let cells: Vec<&str> = CELLS.split('|').collect();
    // A file has few distinct cells, so that its columns often have a type.
    let palette: Vec<&str> = (0..2 + below(random, 4))
        .map(|_| cells[below(random, cells.len())])
        .collect();
    let width = 1 + below(random, 3);

    let mut text = String::new();
    if below(random, 2) == 0 {
        text = ["h", "i", "j"][..width].join(",") + "\n";
    }
    for _ in 0..below(random, 7) {
        let is_ragged = below(random, 8) == 0;
        let field_count = if is_ragged { below(random, 5) } else { width };
        let fields: Vec<&str> = (0..field_count)
            .map(|_| palette[below(random, palette.len())])
            .collect();
        text += &fields.join(",");
        text.push('\n');
    }
    text
}

#[test]
fn any_answers_to_any_jumble_end_in_a_table_that_the_connector_reads_whole() {
    let mut random = Pcg32::seed_from_u64(1);
    for round in 0..600 {
        let dialect = [SPARK, FLINK][round % 2];
        let text = jumble(&mut random);
        let mut choices = Choices::default();
        for questions in 0.. {
            let Ok(draft) = import(dialect, "t", "in.csv", &text, &choices) else {
                break;
            };
            let Err(question) = draft.settled() else {
                let report = run_with(dialect, &text, &choices, "SELECT * FROM t");
                let imported_rows = draft.columns()[0].cells.len();
                assert_eq!(report.rows.len(), imported_rows, "{text:?}");
                break;
            };
            assert!(questions < 20, "{text:?} keeps asking {question:?}");
            let answer = &question.answers[below(&mut random, question.answers.len())];
            choices.apply(answer.choice.clone());
        }
    }
}
