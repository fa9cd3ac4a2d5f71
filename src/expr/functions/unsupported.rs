//! The functions that the real engines have and Weir lacks.
//!
//! A query that calls one is valid, so it is refused as unsupported, and not as a mistake. These
//! lists are read only when the registry has no such function, so they may name ones that it has.

use crate::data::{DataType, Dialect};
use crate::expr::Expr;

/// The names that `SHOW FUNCTIONS` lists in Spark 4.3.0, one on each line, without the operators.
const SPARK_FUNCTIONS: &str = include_str!("spark-functions.txt");

/// Flink's functions that Weir lacks, or knows only in some clauses, beside the families below.
const FLINK_FUNCTIONS: &str = "\
    approx_count_distinct array cardinality classifier collect cume_dist cumulate current_database \
     current_date current_row_timestamp current_time current_timestamp current_watermark decode \
     dense_rank element encode first first_value group_id grouping grouping_id hop json_arrayagg \
     json_objectagg lag last last_value lead listagg localtime localtimestamp map next now ntile \
     parse_json percent_rank percentile prev print proctime rand rand_integer rank \
     regexp_extract_all row row_number session single_value source_watermark split stddev \
     stddev_pop stddev_samp str_to_map try_parse_json tumble unhex uuid var_pop var_samp variance";

/// The prefixes of whole families of such functions.
const FLINK_FAMILIES: [&str; 8] = [
    "array_", "bitmap_", "hop_", "map_", "match_", "object_", "session_", "tumble_",
];

/// Whether a name that this dialect's registry lacks may be a real function.
pub fn is_function(dialect: Dialect, name: &str) -> bool {
    if dialect.is_spark() {
        return SPARK_FUNCTIONS.lines().any(|real| real == name);
    }
    FLINK_FUNCTIONS.split(' ').any(|real| real == name)
        || FLINK_FAMILIES.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether these arguments ask for a form that Weir lacks, of a function that it has.
pub fn is_form(name: &str, args: &[Expr]) -> bool {
    let is_text = |arg: &Expr| arg.data_type == DataType::String;
    let is_time = |arg: &Expr| arg.data_type.is_datetime() || arg.data_type.is_interval();
    match (name, args) {
        // The current time.
        ("unix_timestamp", []) => true,
        ("lpad" | "rpad", [first, ..]) => first.data_type == DataType::Binary,
        ("hash_code", [first]) => !is_text(first) && !first.data_type.is_integer(),
        ("try_add" | "try_subtract", _) => args.iter().any(is_text) && args.iter().any(is_time),
        // From a date, a time and a zone, in each function of this family.
        _ if name.contains("make_timestamp") => matches!(args.len(), 1..=3),
        _ => false,
    }
}
