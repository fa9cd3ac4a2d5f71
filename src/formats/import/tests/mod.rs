//! Tests of the import as a whole: a file goes in, questions are answered, and a statement and a
//! clean file come out. This file has the helpers, and the tests of layouts, names and choices.

mod amounts_and_dates;
mod ledgers;
mod round_trips;
mod strays;

use super::*;
use crate::data::{DataType, Dialect};
use crate::formats::testing::{FLINK, SPARK, format, printed};

const CLEAN: &str = "id,city,price,paid,at\n1,Zürich,1234.5,true,2024-03-17 10:00:07\n2,\"Oslo, \
                     NO\",,false,2024-03-17 10:00:02.5\n";

fn draft(text: &str, choices: &Choices) -> ImportDraft {
    import(SPARK, "t", "in.csv", text, choices).unwrap()
}

#[track_caller]
fn settled(dialect: Dialect, text: &str, choices: &Choices) -> Import {
    let draft = import(dialect, "t", "in.csv", text, choices).unwrap();
    Import::clone(draft.settled().expect(text))
}

#[track_caller]
fn spark(text: &str) -> Import {
    settled(SPARK, text, &Choices::default())
}

/// The first question or error, with its line.
#[track_caller]
fn doubt(text: &str, choices: &Choices) -> String {
    match import(SPARK, "t", "in.csv", text, choices) {
        Ok(draft) => {
            let question = draft.settled().expect_err(text);
            format!(
                "in.csv, line {}: {}",
                question.line.unwrap_or(0),
                question.problem
            )
        }
        Err(error) => error.into_message(),
    }
}

/// The table after each question has been given the answer whose label starts with the next of
/// `labels`.
#[track_caller]
fn answering(text: &str, mut choices: Choices, labels: &[&str]) -> Import {
    for label in labels {
        let draft = draft(text, &choices);
        assert!(
            !draft.preview().is_empty(),
            "a question comes with rows to look at"
        );
        let question = draft.settled().expect_err(text);
        let mut answers = question.answers.iter();
        let Some(answer) = answers.find(|answer| answer.label.starts_with(label)) else {
            panic!("{label} does not answer {question:?}");
        };
        choices.apply(answer.choice.clone());
    }
    settled(SPARK, text, &choices)
}

#[track_caller]
fn answered(text: &str, labels: &[&str]) -> String {
    answering(text, Choices::default(), labels).contents
}

#[test]
fn spark_gets_a_header_and_flink_a_watermark() {
    let statement = "CREATE TABLE `t` (\n  `id` INT,\n  `city` STRING,\n  `price` \
                     DECIMAL(18,2),\n  `paid` BOOLEAN,\n  `at` TIMESTAMP\n) USING csv OPTIONS \
                     (path 't.csv', header 'true');\n";
    let imported = spark(CLEAN);
    assert_eq!(imported.statement, statement);
    assert_eq!(imported.file_name, "t.csv");
    assert_eq!(imported.contents, CLEAN);
    let flink = settled(FLINK, CLEAN, &Choices::default());
    assert_eq!(flink.contents, CLEAN.split_once('\n').unwrap().1);
    assert!(flink.statement.ends_with(
        "`at` TIMESTAMP(3),\n  WATERMARK FOR `at` AS `at` - INTERVAL '5' SECOND\n) WITH \
         ('connector' = 'filesystem', 'path' = 't.csv', 'format' = 'csv', 'csv.null-literal' = \
         '');\n"
    ));
}

#[test]
fn the_watermark_passes_over_a_column_with_a_null() {
    let flink = settled(
        FLINK,
        "a,b\n,2024-03-07 10:00\n2024-03-07 10:00,2024-03-07 10:01",
        &Choices::default(),
    );
    assert!(
        flink
            .statement
            .contains("WATERMARK FOR `b` AS `b` - INTERVAL '0' SECOND")
    );
}

#[test]
fn files_as_people_save_them_match_the_clean_one() {
    let german = "id;city;price;paid;at\n1;Zürich;1.234,5;TRUE;17.03.2024 10:00:07\n2;Oslo, \
                  NO;;False;17.03.2024 10:00:02.5";
    let json = concat!(
        r#"{"id": 1, "city": "Z\u00fcrich", "price": 1234.5, "paid": true, "#,
        r#""at": "2024-03-17T10:00:07Z"}"#,
        "\n  ",
        r#"{"city": "Oslo, NO", "id": 2, "paid": false, "at": "2024-03-17T11:00:02.5+01:00"}"#,
    );
    for text in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        format!("Orders\n\n{CLEAN},,,,\n  \n"),
        format!("Orders,,,,\nExported,today,,,\n,,,,\n{CLEAN}"),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replace(',', " , ").replace("Oslo ,  NO", "Oslo, NO"),
        CLEAN
            .replace(",,", ",N/A,")
            .replace("2024-03-17", "3/17/2024"),
        german.to_owned(),
        format!("sep=;\n{german}"),
        german.replace(';', "\t"),
        json.to_owned(),
    ] {
        assert_eq!(spark(&text), spark(CLEAN), "{text}");
    }
}

#[test]
fn text_stays_text() {
    let text = "zip,ip,country\n01234,192.168.100.200,NA\n99999,192.168.100.201,NO\n";
    assert_eq!(spark(text).contents, text);
    assert_eq!(spark(text).statement.matches("STRING").count(), 3);
}

#[test]
fn odd_names_are_quoted_in_the_statement() {
    let odd = import(
        SPARK,
        "o'k`",
        "in.csv",
        ",\"a`\nb\"\n1,2",
        &Choices::default(),
    )
    .unwrap();
    let odd = &odd.settled().unwrap().statement;
    assert!(odd.starts_with(
        "CREATE TABLE `o'k``` (\n  `_c0` INT,\n  `a`` b` INT\n) USING csv OPTIONS (path \
         'o\\'k`.csv'"
    ));
}

#[test]
fn the_connector_reads_back_what_was_imported() {
    let imported =
        spark("[{\"note\": \"say \\\"hi\\\",\\nC:\\\\\"}, {\"note\": null}, {\"note\": [1, 2]}]");
    assert!(
        imported
            .statement
            .ends_with("header 'true', escape '\"', multiLine 'true', nullValue 'NULL');\n")
    );
    let format = format(
        SPARK,
        &[
            ("header", "true"),
            ("escape", "\""),
            ("multiLine", "true"),
            ("nullValue", "NULL"),
        ],
    );
    let files = [(&imported.file_name, &imported.contents)];
    let fields = format.discover(&files).unwrap();
    let table = format.read("t.csv", &imported.contents, &fields);
    assert_eq!(
        printed(&table.unwrap()),
        ["say \"hi\",\nC:\\", "NULL", "[1, 2]"]
    );
}

#[test]
fn another_value_in_the_file_settles_a_doubt() {
    assert_eq!(
        spark("a,b\n01/02/2024,13/02/2024").contents,
        "a,b\n2024-02-01,2024-02-13\n"
    );
    assert_eq!(spark("a;b\n1,234;0,5").contents, "a,b\n1.234,0.5\n");
    assert_eq!(spark("a,b\n\"1,234\",0.5").contents, "a,b\n1234,0.5\n");
    assert_eq!(spark("a\n1.234").contents, "a\n1.234\n");
}

#[test]
fn doubts_and_damage_are_named_by_line() {
    for (text, start) in [
        (
            "a,b\n1,01/01/2024\n\n2,01/02/2024",
            "line 4: '01/02/2024' in column `b` can be read as more than one date.",
        ),
        (
            "a,b\n1,\"1,234\"",
            "line 2: '1,234' in column `b` may be a fraction or a whole number.",
        ),
        (
            "a;b\n1;1.234",
            "line 2: '1.234' in column `b` may be a fraction",
        ),
        (
            "a,b\n1,13/02/24",
            "line 2: '13/02/24' in column `b` can be read as more than one date.",
        ),
        (
            "a,b\n1,2\n3\n4,5",
            "line 3: This row has 1 field, and the table has 2 columns.",
        ),
        (
            "a,b\n1,2,3\n4,5,6",
            "line 2: This row has 3 fields, and the table has 2 columns.",
        ),
        ("a,b\n1,\"x\n2,y", "line 2: A quote opens and never closes."),
        (
            "a,b\nkg,\n1,2\n3,4",
            "line 2: This row looks like a second header, or a row of units.",
        ),
        (
            "// note\n{\"a\": 1, \"b\": 2}",
            "line 1: This is not a valid JSON object.",
        ),
        (
            "1,Ann\n2,Bo",
            "line 1: '1' looks like a value, and not like a column name.",
        ),
        (
            "name\nSmith, J\nDoe, K\nLee, M",
            "line 1: This may be a title",
        ),
        (
            "a,b\nx,1\ny,2\nTotal,3",
            "line 4: This row looks like a total",
        ),
        (
            "{\"a\": 1}\n\n{\"a\": }",
            "line 3: This is not a valid JSON object.",
        ),
        ("id,ID\n1,2", "line 1: Two columns are named `ID`."),
    ] {
        let doubt = doubt(text, &Choices::default());
        assert!(doubt.starts_with(&format!("in.csv, {start}")), "{doubt}");
    }
    assert_eq!(doubt("\n,,\n", &Choices::default()), "in.csv is empty.");
}

#[test]
fn an_answer_settles_each_doubt() {
    assert_eq!(
        answered("a\n01/02/2024", &["Day first: 1 Feb 2024"]),
        "a\n2024-02-01\n"
    );
    assert_eq!(
        answered("a\n01/02/2024", &["Month first: 2 Jan 2024"]),
        "a\n2024-01-02\n"
    );
    assert_eq!(
        answered("a;b\n1;1.234", &["Decimal comma"]),
        "a,b\n1,1234\n"
    );
    assert_eq!(
        answered("a;b\n1;1.234", &["Decimal point"]),
        "a,b\n1,1.234\n"
    );
    assert_eq!(
        answered("1,Ann\n2,Bo", &["The file has no header"]),
        "_c0,_c1\n1,Ann\n2,Bo\n"
    );
    assert_eq!(
        answered("1,Ann\n2,Bo", &["This line is the header"]),
        "1,Ann\n2,Bo\n"
    );
    assert_eq!(
        answered("price\n1,50\n2,25\n7,10", &["The file has one column"]),
        "price\n1.50\n2.25\n7.10\n"
    );
    assert_eq!(
        answered("price\n$1,200.50\n$5\n$7", &["The file has one column"]),
        "price\n1200.50\n5\n7\n"
    );
    assert_eq!(
        answered("a,b\n1,2\n3\n4,5", &["Fill"]),
        "a,b\n1,2\n3,\n4,5\n"
    );
    assert_eq!(
        answered("a,b\n1,2\n3,4,5\n6,7", &["Leave it out"]),
        "a,b\n1,2\n6,7\n"
    );
}

#[test]
fn columns_of_one_name_are_told_apart_and_each_can_be_renamed() {
    let text = "n,N,n,n_2\n1,2,3,4";
    assert_eq!(
        answered(text, &["Call", "Call"]),
        "n,N_4,n_3,n_2\n1,2,3,4\n"
    );
    let renamed = Choices {
        names: [("n".into(), "net".into())].into(),
        ..Choices::default()
    };
    assert_eq!(
        settled(SPARK, "n,n\n1,2", &renamed).contents,
        "net,n_2\n1,2\n"
    );
    assert_eq!(
        settled(FLINK, "n,N\n1,2", &Choices::default())
            .columns
            .len(),
        2
    );
}

#[test]
fn a_choice_that_misses_its_column_or_line_is_refused() {
    let typed = Choices {
        kinds: [("prize".into(), ColumnKind::Double)].into(),
        ..Choices::default()
    };
    assert_eq!(
        doubt(CLEAN, &typed),
        "in.csv has no column `prize`. Did you mean `price`?"
    );
    let dropped = Choices {
        lines: [(9, RowInclusion::Drop)].into(),
        ..Choices::default()
    };
    assert_eq!(
        doubt(CLEAN, &dropped),
        "in.csv, line 9: No row of data starts on this line."
    );
}

/// The choices that rename the column `a` to `b`, and give it this type.
fn retyped(kind: ColumnKind) -> Choices {
    Choices {
        kinds: [("a".into(), kind)].into(),
        names: [("a".into(), "b".into())].into(),
        ..Choices::default()
    }
}

/// The type and the file that result from [`retyped`], in the form `TYPE: contents`.
#[track_caller]
fn corrected(text: &str, kind: ColumnKind) -> String {
    let import = settled(SPARK, text, &retyped(kind));
    let data_type = SPARK.sql_type(import.columns[0].data_type);
    format!("{data_type}: {}", import.contents)
}

#[test]
fn a_column_takes_the_numeric_type_that_it_is_given() {
    use ColumnKind::{Bigint, Decimal, Double};
    assert_eq!(corrected("a\n007\n0", Bigint), "BIGINT: b\n7\n0\n");
    assert_eq!(
        corrected("a\n1.0\nNA\n-20.00", Bigint),
        "BIGINT: b\n1\nNULL\n-20\n"
    );
    assert_eq!(
        corrected("a\n12.5\n0.25", Decimal),
        "DECIMAL(18,2): b\n12.5\n0.25\n"
    );
    assert_eq!(
        corrected("a\n1.5E-3", Decimal),
        "DECIMAL(18,4): b\n0.0015\n"
    );
    assert_eq!(
        corrected("a\n\"$1,200.50\"", Double),
        "DOUBLE: b\n1200.50\n"
    );
}

#[test]
fn digits_are_times_and_dates_are_text_if_the_user_says_so() {
    use ColumnKind::{Date, Timestamp};
    assert_eq!(corrected("a\n20240317", Date), "DATE: b\n2024-03-17\n");
    assert_eq!(corrected("a\n45306", Date), "DATE: b\n2024-01-15\n");
    assert_eq!(corrected("a\nNA", Date), "DATE: b\nNULL\n");
    assert_eq!(
        corrected("a\n45325.5869212963", Timestamp),
        "TIMESTAMP: b\n2024-02-03 14:05:10\n"
    );
    assert_eq!(
        corrected("a\n1710669600\n1710669600500", Timestamp),
        "TIMESTAMP: b\n2024-03-17 10:00:00\n2024-03-17 10:00:00.5\n"
    );
    assert_eq!(
        corrected("a\n2024-03-07", Timestamp),
        "TIMESTAMP: b\n2024-03-07 00:00:00\n"
    );
    assert_eq!(
        corrected("a\n01/02/2024", ColumnKind::String),
        "STRING: b\n01/02/2024\n"
    );
}

#[test]
fn a_value_that_does_not_fit_the_given_type_is_named_and_can_be_given_up() {
    let text = "a\n1\nNA\n\n2.5";
    let choices = retyped(ColumnKind::Bigint);
    assert_eq!(
        doubt(text, &choices),
        "in.csv, line 5: '2.5' in column `a` is not a whole number (BIGINT)."
    );
    let given_up = answering(text, choices, &["Read it as NULL"]);
    assert_eq!(given_up.contents, "b\n1\nNULL\nNULL\nNULL\n");
}

#[test]
fn a_note_says_when_the_chosen_mark_or_order_leaves_a_column_as_text() {
    let notes = |text: &str, choices: Choices| draft(text, &choices).notes().join(" ");
    let mark = |mark| Choices {
        decimal: Some(mark),
        ..Choices::default()
    };
    assert_eq!(
        notes("k,a\nx,\"1,5\"", mark(DecimalMark::Point)),
        "`a` is STRING, because '1,5' on line 2 is not a number with a decimal point."
    );
    assert_eq!(
        notes("k,a\nx,7\ny,1.5\nz,2.25", mark(DecimalMark::Comma)),
        "`a` is STRING, because '1.5' on line 3 is not a number with a decimal comma."
    );
    assert_eq!(
        notes(
            "k,d\nx,13/02/2024",
            Choices {
                dates: Some(DateOrder::MonthFirst),
                ..Choices::default()
            }
        ),
        "`d` is STRING, because '13/02/2024' on line 2 is not a date with the month first."
    );
    assert_eq!(notes("k,a\nx,1.5", mark(DecimalMark::Point)), "");
}
