//! The words by which a row says that it is a summary, in the languages in which spreadsheets are
//! commonly saved.

use std::collections::BTreeMap;

/// What spreadsheets and their users call a sum.
const SUM_WORDS: &str = "total totals subtotal subtotals sum summe gesamt gesamtsumme \
                         gesamtergebnis insgesamt zwischensumme ergebnis totaal subtotaal \
                         eindtotaal totale subtotale totaux totales totais somme somma suma soma \
                         summa totalt razem celkem összesen yhteensä toplam итого итог всего \
                         σύνολο المجموع कुल 合计 总计 小计 合計 総計 總計 小計 합계 총계 소계";
/// Other summaries. These words are also names and categories, so they count for less.
const STATISTIC_WORDS: &str = "average avg mean median min max minimum maximum count mittelwert \
                               durchschnitt anzahl moyenne promedio media média gemiddelde \
                               średnia среднее 平均 평균";
/// What a row that stands for the whole table is called. These words count only together with the
/// arithmetic.
const WHOLE_WORDS: &str = "all overall world worldwide global combined alle tous tout todos tutti";

/// What a row's words say about it.
#[derive(Clone, Copy, PartialEq)]
pub enum RowLabel<'a> {
    /// The row has this cell, such as `Total`, `Grand Total` or `North total`.
    Sum(&'a str),
    /// The row has this cell, such as `Average` or `Max`.
    Statistic(&'a str),
    /// The row has no words, where other rows do.
    Blank,
    Ordinary,
}

impl RowLabel<'_> {
    pub fn is_sum(self) -> bool {
        matches!(self, RowLabel::Sum(_))
    }
}

#[derive(Clone, Copy)]
enum SummaryWord {
    Sum,
    Statistic,
}

/// The words for summaries, ready to be looked up for every cell of a file.
pub struct Vocabulary(BTreeMap<&'static str, SummaryWord>);

impl Vocabulary {
    pub fn new() -> Vocabulary {
        let sums = SUM_WORDS.split(' ').map(|word| (word, SummaryWord::Sum));
        let statistics = STATISTIC_WORDS
            .split(' ')
            .map(|word| (word, SummaryWord::Statistic));
        Vocabulary(sums.chain(statistics).collect())
    }

    /// Labels a row by the first and the last word of each of its cells. A word for a sum wins over
    /// any other.
    pub fn label<'a>(&self, cells: impl Iterator<Item = &'a str>) -> RowLabel<'a> {
        let mut label = RowLabel::Ordinary;
        for text in cells {
            for word in [words(text).next(), words(text).next_back()] {
                match word.and_then(|word| self.look_up(word)) {
                    Some(SummaryWord::Sum) => return RowLabel::Sum(text),
                    Some(SummaryWord::Statistic) => label = RowLabel::Statistic(text),
                    None => {}
                }
            }
        }
        label
    }

    fn look_up(&self, word: &str) -> Option<SummaryWord> {
        // Most cells are numbers, which this spares an allocation.
        if !word.starts_with(char::is_alphabetic) {
            return None;
        }
        self.0.get(word.to_lowercase().as_str()).copied()
    }
}

/// Whether `text` has a word such as `All` or `World`.
pub fn names_the_whole(text: &str) -> bool {
    words(text).any(|word| {
        WHOLE_WORDS
            .split(' ')
            .any(|whole| whole.eq_ignore_ascii_case(word))
    })
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|next: char| next.is_whitespace() || next.is_ascii_punctuation())
        .filter(|word| !word.is_empty())
}
