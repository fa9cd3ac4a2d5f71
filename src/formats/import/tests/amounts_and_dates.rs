//! Cells as a spreadsheet formats them: currencies, percentages and dates with two-digit years.

use super::*;

/// One column of these cells, in a file with semicolons or else with commas.
fn file(delimiter: char, cells: &[&str]) -> String {
    let quoted = |cell: &str| {
        if cell.contains(delimiter) {
            format!("\"{cell}\"")
        } else {
            cell.to_owned()
        }
    };
    let rows = cells
        .iter()
        .map(|cell| format!("x{delimiter}{}\n", quoted(cell)));
    format!("key{delimiter}a\n{}", rows.collect::<String>())
}

/// The type and the values of that column.
fn column(import: &Import) -> String {
    let TypedColumn {
        data_type, cells, ..
    } = &import.columns[1];
    let cells: Vec<&str> = cells
        .iter()
        .map(|cell| cell.as_deref().unwrap_or("NULL"))
        .collect();
    format!("{}: {}", SPARK.sql_type(*data_type), cells.join(" "))
}

#[track_caller]
fn read(delimiter: char, cells: &[&str], labels: &[&str]) -> String {
    column(&answering(
        &file(delimiter, cells),
        Choices::default(),
        labels,
    ))
}

#[test]
fn amounts_are_decimals_with_room_to_grow() {
    assert_eq!(
        read(',', &["$1,200.50", "($5.00)", "$ -", "7"], &[]),
        "DECIMAL(18,2): 1200.50 -5.00 0 7"
    );
    assert_eq!(
        read(';', &["€1.200,50", "-3,00 €"], &[]),
        "DECIMAL(18,2): 1200.50 -3.00"
    );
    assert_eq!(read(',', &["$1,200", "$15"], &[]), "DECIMAL(18,2): 1200 15");
    assert_eq!(
        read(',', &["12.5", "3", "0.25"], &[]),
        "DECIMAL(18,2): 12.5 3 0.25"
    );
    assert_eq!(read(',', &["12.5", "3"], &[]), "DECIMAL(18,2): 12.5 3");
    assert_eq!(read(',', &["1.0", "3.0"], &[]), "DOUBLE: 1.0 3.0");
    assert_eq!(read(',', &["59.9139", "3"], &[]), "DOUBLE: 59.9139 3");
    assert_eq!(
        read(',', &["€1.200", "€15"], &["Decimal comma"]),
        "DECIMAL(18,2): 1200 15"
    );
}

#[test]
fn a_percentage_is_a_fraction_and_a_note_says_so() {
    assert_eq!(
        read(',', &["10%", "-7.5%", "0"], &[]),
        "DECIMAL(18,3): 0.10 -0.075 0.00"
    );
    let draft = draft(&file(',', &["10%"]), &Choices::default());
    assert_eq!(
        draft.notes(),
        ["`a` holds percentages as fractions: 10% is 0.10."]
    );
}

#[test]
fn mixed_units_are_never_summed_in_silence() {
    let mixed = file(',', &["$5.00", "€7.00", ""]);
    assert!(
        doubt(&mixed, &Choices::default())
            .starts_with("in.csv, line 3: '€7.00' in column `a` is not in $")
    );
    assert_eq!(
        answered(&mixed, &["Give the units"]),
        "key,a,a_unit\nx,5.00,$\nx,7.00,€\nx,,\n"
    );
    assert_eq!(answered(&mixed, &["Keep the column as text"]), mixed);
    let retyped = Choices {
        kinds: [("a".into(), ColumnKind::Decimal)].into(),
        ..Choices::default()
    };
    assert!(doubt(&mixed, &retyped).contains("would mix units"));
    assert!(doubt(&file(',', &["10%", "20"]), &Choices::default()).contains("would mix units"));
}

#[test]
fn a_json_number_has_a_decimal_point_whatever_its_neighbours_have() {
    assert_eq!(
        spark(r#"{"a": 1.234, "b": "0,5"}"#).contents,
        "a,b\n1.234,0.5\n"
    );
}

#[test]
fn a_note_names_the_value_that_makes_a_column_text() {
    let draft = draft(&file(',', &["1.50", "2.50", "TBD"]), &Choices::default());
    assert_eq!(
        draft.notes(),
        ["`a` is STRING, because 'TBD' on line 4 is not a number like the others."]
    );
}

#[test]
fn a_two_digit_year_is_read_once_the_order_is_evident_or_chosen() {
    assert_eq!(
        read(',', &["1/15/24", "2/3/99"], &[]),
        "DATE: 2024-01-15 1999-02-03"
    );
    assert_eq!(
        read(',', &["1/15/24 2:30 PM"], &[]),
        "TIMESTAMP: 2024-01-15 14:30:00"
    );
    assert_eq!(read(';', &["15.01.24"], &[]), "DATE: 2024-01-15");
    assert_eq!(read(',', &["15-Jan-24"], &[]), "DATE: 2024-01-15");
    for (label, date) in [
        ("Day", "2003-02-01"),
        ("Month", "2003-01-02"),
        ("Year", "2001-02-03"),
    ] {
        assert_eq!(read(',', &["01/02/03"], &[label]), format!("DATE: {date}"));
    }
    assert_eq!(
        spark("a,b\n1/2/24,1/15/24").contents,
        "a,b\n2024-01-02,2024-01-15\n"
    );
}

#[test]
fn a_year_that_programs_put_in_different_centuries_is_asked_about() {
    assert_eq!(
        read(',', &["1/15/55", "1/15/24"], &["It is in 1955"]),
        "DATE: 1955-01-15 2024-01-15"
    );
    assert_eq!(
        read(',', &["1/15/55", "1/15/24"], &["It is in 2055"]),
        "DATE: 2055-01-15 2024-01-15"
    );
}
