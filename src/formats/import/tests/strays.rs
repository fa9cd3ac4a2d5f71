//! Rows that are not data: each is asked about, and none is dropped or counted in silence.

use super::*;

const SALES: &str = "shop,amount\nnorth,120.50\nsouth,80.25\neast,19.99\n";

/// The lines that are in question.
pub(super) fn asked(text: &str) -> Vec<u64> {
    let draft = draft(text, &Choices::default());
    draft
        .preview()
        .iter()
        .filter(|row| row.inclusion.is_none())
        .map(|row| row.line)
        .collect()
}

#[test]
fn a_total_is_asked_about_however_it_is_labelled_or_rounded() {
    for footer in [
        "Total,220.74",
        "Total,220.75",
        "TOTAL:,221",
        "Grand Total,$220.74",
        "Total,999.99",
        ",220.74",
        ",220.73",
        ",225",
        "TOTAL 2024,999",
        ",\n,500",
        "Gesamtergebnis,220.74",
        "合计,220.74",
        "Jumla,220.74",
        "All shops,220.75",
        "Average,73.58",
        ",73.58",
        "Jumla,220.74\nWastani,73.58",
        "Total,220.74\nAverage,73.58\nMax,120.50\nCount,3",
    ] {
        let text = format!("{SALES}{footer}\n");
        assert!(
            doubt(&text, &Choices::default()).contains("looks like a total"),
            "{footer}"
        );
        assert_eq!(answered(&text, &["Leave"]), SALES, "{footer}");
    }
}

#[test]
fn a_total_is_found_wherever_it_stands() {
    assert_eq!(asked("shop,amount\nTotal,30\na,10\nb,20"), [2]);
    assert_eq!(asked("amount\n120.50\n80.25\n19.99\n220.74"), [5]);
    assert_eq!(
        asked("id,day,amount\n1,2024-01-01,10\n2,2024-01-02,20\nTotal,,30"),
        [4]
    );
    assert_eq!(asked("id,shop,amount\n1,a,10\n2,b,20\nTotal,30"), [4]);
    assert_eq!(asked("Ort;Betrag\na;1.200\nb;800\nSumme;2.000"), [4]);
    assert_eq!(
        asked("shop,n\na,10\nb,20\nNorth Total,30\nc,5\nSouth Total,5\nGrand Total,35"),
        [4, 6, 7]
    );
    assert_eq!(
        asked("shop,n\na,10\nb,20\n,30\nc,5\nd,6\n,11\n,41"),
        [4, 7, 8]
    );
    assert_eq!(
        asked("shop,n\nNorth,30\na,10\nb,20\nSouth,11\nc,5\nd,6\nGrand Total,41"),
        [2, 5, 8]
    );
    assert_eq!(
        asked("duka,n\na,10\nb,20\nJumla,30\nc,5\nd,6\nJumla,11\nJumla kuu,41"),
        [4, 7, 8]
    );
    assert_eq!(asked("id,amount\n1,10\n2,20\n,30"), [4]);
    assert_eq!(
        asked("shop,amount,currency\na,10,EUR\nb,20,EUR\n,30,EUR"),
        [4]
    );
    assert!(
        doubt("a,b\nx,1\ny,2\nTotal,3", &Choices::default()).ends_with("is the sum of other rows.")
    );
    let headless = Choices {
        header: Some(HeaderChoice::Absent),
        ..Choices::default()
    };
    assert!(doubt("a,1\nb,2\nTotal,3", &headless).contains("looks like a total"));
}

#[test]
fn a_group_of_one_row_hides_no_total() {
    assert_eq!(
        asked("k,a\nx,10.10\n,10.10\ny,5.50\ny,2.00\n,7.50\n,17.60"),
        [3, 6, 7]
    );
    assert_eq!(
        asked("k,a\nx,10.10\nx,20.20\n,30.30\ny,5.50\n,5.50\n,35.80"),
        [4, 6, 7]
    );
    assert_eq!(asked("a,k\n10,x\n10,\n5,y\n5,\n15,"), [3, 5, 6]);
    assert_eq!(asked("k,a\nx,0\n,0\ny,5\ny,2\n,7\n,7"), [3, 6, 7]);
    // Some reports leave out the subtotal of a single row.
    assert_eq!(asked("k,a\nx,10.10\ny,5.25\ny,2.00\n,7.25\n,17.35"), [5, 6]);
}

#[test]
fn a_stale_total_among_sound_ones_is_asked_about_with_them() {
    assert_eq!(
        asked("k,a\nx,10.10\n,10.10\ny,5.50\ny,2.00\n,7.50\n,10.10"),
        [3, 6, 7]
    );
    let text = "k,a\nx,10.10\n,10.10\ny,5.50\ny,2.00\n,9.50\nz,3.00\n,3.00\n,22.60";
    assert_eq!(
        answered(text, &["Leave all 4"]),
        "k,a\nx,10.10\ny,5.50\ny,2.00\nz,3.00\n"
    );
    // This row lacks its label too, but its group adds up with it.
    let text = "k,a\nx,10.10\n,10.10\ny,5.50\n,2.25\n,7.75\nz,3.00\n,3.00\n,20.85";
    assert_eq!(
        answered(text, &["Leave all 4"]),
        "k,a\nx,10.10\ny,5.50\n,2.25\nz,3.00\n"
    );
}

#[test]
fn subtotals_may_have_subtotals() {
    let text = "k,a\nw,1\n,1\nx,2\nx,4\n,6\n,7\ny,10\n,10\nz,20\n,20\n,30\n,37";
    assert_eq!(
        answered(text, &["Leave"]),
        "k,a\nw,1\nx,2\nx,4\ny,10\nz,20\n"
    );
}

#[test]
fn a_first_row_that_sums_up_the_others_is_asked_about() {
    for label in ["All regions", "All", "World", "Dunia", ""] {
        assert_eq!(
            asked(&format!("k,a\n{label},35.75\nx,10.50\ny,20.25\nz,5.00")),
            [2],
            "{label}"
        );
    }
    assert_eq!(asked("k,a\nWorld,30\nx,10\ny,20"), [2]);
    assert_eq!(asked("k,a\nx,10\ny,20\nAll,30"), [4]);
    assert_eq!(
        asked("k,a\nWorld,35.75\nx,10.50\ny,20.25\nz,5.00\nTotal,35.75"),
        [2, 6]
    );
}

#[test]
fn a_last_row_with_only_an_amount_is_asked_about_although_it_does_not_add_up() {
    let rows =
        "k,d,a\nw,2024-01-01,10.49\nx,2024-01-02,20.25\ny,2024-01-03,100.10\nz,2024-01-04,7.00\n";
    for amount in ["130.84", "30.74", "999", "12"] {
        assert_eq!(
            answered(&format!("{rows},,{amount}"), &["Leave it out"]),
            rows,
            "{amount}"
        );
    }
    assert_eq!(asked("k,a\nx,10\ny,20\nz,7\n,30"), [5]);
    assert_eq!(asked("k,a\nx,10.49\ny,20.25\nz,100.10\n,30.74"), [5]);
    assert_eq!(asked("id,k,a\n1,x,10\n2,y,20\n3,z,70\n,,30"), [5]);
}

#[test]
fn a_real_row_that_equals_the_sum_is_kept_once_the_user_says_so() {
    let text = format!("{SALES}west,220.74\n");
    assert_eq!(answered(&text, &["Keep it"]), text);
    let two = "shop,n\na,10\nb,20\nTotal,30\nc,5\nGrand Total,35\n";
    let choices = Choices {
        lines: [(4, RowInclusion::Keep)].into(),
        ..Choices::default()
    };
    assert_eq!(
        answering(two, choices, &["Leave it out"]).contents,
        "shop,n\na,10\nb,20\nTotal,30\nc,5\n"
    );
}

#[test]
fn ordinary_rows_raise_no_question() {
    for text in [
        "shop,n\na,1\nb,2\nc,3",
        "shop,n\na,100\nb,200\nc,300",
        "id,name,n\n1,Ann,7\n2,Bo,9\n3,,4\n4,Di,2",
        "id,name\n0,Ann\n1,Bo\n2,Cy\n3,",
        "company,sales\nShell,380\nTotal,237\nBP,213",
        "company,sales\nTotal Energies,380\nBP,213\nTotal Energies,237",
        "name,score\nAnn,7\nBo,9\nMax,9",
        "name,score\nAnn,absent\nBo,9\nCy,4",
        "name,score\nAnn,7\nBo,",
        "name,score\nAnn,7\nBo,9\n,4",
        "id,name,city\n4,Ann,Oslo\n9,Bo,Rome\n17,,",
        "k,a\nx,5.50\n,5.50\ny,2.00\nz,9.00",
        "k,a\nx,3\ny,2\nz,1",
        "k,a\nAll Saints,35\nx,10\ny,20",
        "flag\n0\n0\n1\n1",
        "a,b\nx,5\ny,5\nz,7\nw,7",
    ] {
        assert!(draft(text, &Choices::default()).settled().is_ok(), "{text}");
    }
}

#[test]
fn units_repeated_headers_and_notes_are_asked_about() {
    let (header, rows) = SALES.split_once('\n').unwrap();
    for text in [
        format!("{header}\n,EUR\n{rows}"),
        format!("{header}\nname,(in dollars)\n{rows}"),
        SALES.replace("east", "shop,amount\neast"),
        SALES.replace("east", "\u{feff}Shop,Amount\neast"),
        format!("{SALES},\nSource: the till,\n"),
        format!("{SALES}\nPrinted on Monday\n"),
    ] {
        assert_eq!(answered(&text, &["Leave it out"]), SALES, "{text}");
    }
    assert_eq!(
        answered(&format!("Details,Values\n{SALES}"), &["Take line 2"]),
        SALES
    );
    assert_eq!(
        answered("Sales\n\namount\n1\n5\n3", &["Take line 3"]),
        "amount\n1\n5\n3\n"
    );
    let two_headers = "place,Q1,Q2\nshop,units,amount\nnorth,1,2.50\n";
    assert_eq!(
        answered(two_headers, &["Take line 2"]),
        "shop,units,amount\nnorth,1,2.50\n"
    );
}

#[test]
fn the_preview_shows_a_total_at_the_end_of_a_long_file_beside_typed_rows() {
    let text = format!("id,amount\n{}Total,$500.00", "7,$5.00\n".repeat(100));
    let draft = draft(&text, &Choices::default());
    let [.., data, total] = draft.preview() else {
        panic!("the preview has fewer than two rows");
    };
    assert_eq!(data.line, 101);
    assert_eq!(data.hidden_above, 94);
    assert_eq!(data.cells[1].as_deref(), Some("5.00"));
    assert_eq!(total.role, Some(RowRole::Total));
    assert_eq!(total.inclusion, None);
    assert_eq!(total.cells[0].as_deref(), Some("Total"));
    assert_eq!(draft.columns()[0].data_type, DataType::Int);
}
