//! The list of all families of scalar functions. The analyzer, the editor's completion and
//! `docs/reference.md` read it, and the reference keeps its order.

use super::definition::Function;
use super::{
    assertions, bits, calendar, conditional, conversions, encodings, flink, formatting, hashes,
    intervals, json, like, luhn, masking, maths, number_formats, regex, rounding, searching,
    sketches, soundex, strings, time_builders, time_fields, time_text, urls, zones,
};

/// Every function that a query can name, in either dialect.
pub fn all() -> impl Iterator<Item = &'static Function> {
    let families = [
        conditional::FUNCTIONS,
        assertions::FUNCTIONS,
        conversions::FUNCTIONS,
        maths::FUNCTIONS,
        rounding::FUNCTIONS,
        bits::FUNCTIONS,
        hashes::FUNCTIONS,
        sketches::FUNCTIONS,
        strings::FUNCTIONS,
        searching::FUNCTIONS,
        like::FUNCTIONS,
        regex::FUNCTIONS,
        formatting::FUNCTIONS,
        number_formats::FUNCTIONS,
        luhn::FUNCTIONS,
        masking::FUNCTIONS,
        soundex::FUNCTIONS,
        encodings::FUNCTIONS,
        urls::FUNCTIONS,
        json::FUNCTIONS,
        time_builders::FUNCTIONS,
        time_fields::FUNCTIONS,
        calendar::FUNCTIONS,
        time_text::FUNCTIONS,
        zones::FUNCTIONS,
        intervals::FUNCTIONS,
        flink::strings::FUNCTIONS,
        flink::ip_addresses::FUNCTIONS,
        flink::predicates::FUNCTIONS,
        flink::calendar::FUNCTIONS,
        flink::time_text::FUNCTIONS,
        flink::json_reading::FUNCTIONS,
        flink::json_building::FUNCTIONS,
    ];
    families.into_iter().flatten()
}
