//! A result as CSV that is safe to open in a spreadsheet.
//!
//! Quotes do not keep a spreadsheet from running `"=1+1"` as a formula. Only a `'` before it does,
//! and that changes the text. So it is added only where a formula could start, and the user is told
//! of it.

use crate::base::units::counted;
use crate::run::Report;

/// The characters that make a spreadsheet read a cell as a formula. Some spreadsheets also accept
/// the full-width forms.
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// A spreadsheet that expects semicolons or tabs overlooks the quotes, and starts a new cell or row
/// after each of these.
const CELL_BREAKS: [char; 4] = [';', '\t', '\r', '\n'];
/// The types whose values are not text and hold no delimiter. They are written without quotes, so
/// that an import can tell `7` from `'7'`.
const BARE_TYPES: [&str; 11] = [
    "TINYINT",
    "SMALLINT",
    "INT",
    "BIGINT",
    "FLOAT",
    "DOUBLE",
    "DECIMAL",
    "BOOLEAN",
    "DATE",
    "TIME",
    "TIMESTAMP",
];

pub struct Csv {
    /// The file, which starts with the byte-order mark by which Excel recognises UTF-8. NULL is an
    /// empty field, and an empty string is `""`.
    pub text: String,
    /// How many cells have had a `'` added.
    guarded_cells: u64,
    /// Where the first guarded cell is, in words.
    first_guarded: Option<String>,
}

impl Csv {
    /// What to tell the user, if the file differs from the result.
    pub fn remark(&self) -> Option<String> {
        let place = self.first_guarded.as_ref()?;
        let cells = counted(self.guarded_cells, "cell");
        let which = if self.guarded_cells == 1 {
            "It is"
        } else {
            "The first is"
        };
        Some(format!(
            "The CSV has an added ' in {cells}, where a spreadsheet would take text for a \
             formula. {which} {place}."
        ))
    }

    /// Appends a quoted cell. `place` says where the cell is, in case it has to be guarded.
    fn push_text(&mut self, text: &str, place: impl FnOnce() -> String) {
        let guarded = guarded(text);
        if guarded != text {
            self.guarded_cells += 1;
            self.first_guarded.get_or_insert_with(place);
        }
        self.text += &format!("\"{}\"", guarded.replace('"', "\"\""));
    }
}

pub fn csv(report: &Report) -> Csv {
    let mut csv = Csv {
        text: "\u{feff}".to_owned(),
        guarded_cells: 0,
        first_guarded: None,
    };
    let end_of = |position: usize| {
        if position + 1 == report.columns.len() {
            "\r\n"
        } else {
            ","
        }
    };
    for (position, column) in report.columns.iter().enumerate() {
        csv.push_text(&column.name, || {
            format!("the name of column {}", position + 1)
        });
        csv.text += end_of(position);
    }
    let is_bare: Vec<bool> = report
        .columns
        .iter()
        .map(|column| is_bare_type(&column.type_name))
        .collect();
    for (row, number) in report.rows.iter().zip(1..) {
        for (position, cell) in row.iter().enumerate() {
            match cell {
                None => {}
                Some(value) if is_bare[position] && !may_be_formula(value) => csv.text += value,
                Some(text) => csv.push_text(text, || {
                    format!("in row {number} of `{}`", report.columns[position].name)
                }),
            }
            csv.text += end_of(position);
        }
    }
    csv
}

fn is_bare_type(type_name: &str) -> bool {
    let name = type_name.split(['(', '_', ' ']).next().unwrap_or_default();
    BARE_TYPES
        .iter()
        .any(|bare| bare.eq_ignore_ascii_case(name))
}

/// Adds a `'` wherever a spreadsheet could start a formula.
fn guarded(text: &str) -> String {
    let is_lone_dash = text.chars().all(|next| next == '-');
    let mut guarded = String::new();
    for piece in text.split_inclusive(CELL_BREAKS) {
        let cell = piece.strip_suffix(CELL_BREAKS);
        // A spreadsheet that cuts `"a;-b"` gets `-b"`, with the closing quote, and no formula has a
        // quote after a word.
        let is_harmless_end = !guarded.is_empty() && cell.is_none() && is_signed_words(piece);
        if may_be_formula(cell.unwrap_or(piece)) && !is_harmless_end && !is_lone_dash {
            guarded.push('\'');
        }
        guarded += piece;
    }
    guarded
}

fn may_be_formula(cell: &str) -> bool {
    let start = cell.trim_start_matches(|next: char| next <= '"' || next.is_whitespace());
    start.starts_with(FORMULA_SIGNS) && !cell.parse::<f64>().is_ok_and(f64::is_finite)
}

/// Whether only words follow a sign, as in `-b` and `- buy milk`, with no operator, bracket or
/// quote.
fn is_signed_words(cell: &str) -> bool {
    let words = cell
        .trim_start()
        .strip_prefix(['+', '-'])
        .unwrap_or_default();
    words.ends_with(char::is_alphanumeric)
        && words
            .chars()
            .all(|next| next.is_alphanumeric() || next == ' ')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::{Mode, Scenario};

    fn exported(sql: &str) -> Csv {
        csv(&crate::run(&Scenario::new(Mode::Batch, sql.into())).unwrap())
    }

    #[test]
    fn formulas_become_text_and_numbers_stay_numbers() {
        let sql = r#"SELECT '=1+1' AS `@a`, -2.5 AS b, NULL AS c, '' AS d,
            ' -A1;+A2;' AS e, 'say "hi",\nbye' AS f"#;
        let written = exported(sql);
        let (head, row) = written.text.split_once("\r\n").unwrap();
        assert_eq!(head, "\u{feff}\"'@a\",\"b\",\"c\",\"d\",\"e\",\"f\"");
        assert_eq!(
            row,
            "\"'=1+1\",-2.5,,\"\",\"' -A1;'+A2;\",\"say \"\"hi\"\",\nbye\"\r\n"
        );
        assert!(written.remark().unwrap().contains("in 3 cells"));
    }

    #[test]
    fn text_is_changed_only_where_a_formula_could_start_and_the_user_is_told() {
        for text in [
            "a;-b",
            "to do:\n- buy milk",
            "a;-5;b",
            "-",
            "--",
            "-5",
            "a-b",
            "a@b.org",
        ] {
            assert_eq!(guarded(text), text);
        }
        for (text, safe) in [
            ("-b", "'-b"),
            ("a;=b", "a;'=b"),
            ("a;-b;c", "a;'-b;c"),
            ("a;-f(1)", "a;'-f(1)"),
        ] {
            assert_eq!(guarded(text), safe);
        }
        // The closing quote would open a string here, and the formula would go on into the next
        // field.
        assert_eq!(guarded("a;-"), "a;'-");
        assert_eq!(guarded("a;-b&"), "a;'-b&");

        assert_eq!(exported("SELECT 'a;-b' AS note, -1 AS n").remark(), None);
        let remark = exported("SELECT * FROM VALUES ('a'), ('=b') AS t(note)")
            .remark()
            .unwrap();
        assert!(remark.contains("in 1 cell,"), "{remark}");
        assert!(remark.ends_with("It is in row 2 of `note`."), "{remark}");
    }
}
