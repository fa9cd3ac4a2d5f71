//! Proves the edge cases of the scalar functions.
//!
//! Each test is a table, with a SELECT list and its answer on each line. The answers are worked out
//! from the engines' definitions, and not recorded.

use serde_json::{Value, json};

use crate::support::{batch, rows, run, stream, text, with_file, with_setting};

/// The one row of a query with its cells joined by `|`, or the class of its error.
fn answer(scenario: &Value) -> String {
    match run(scenario) {
        Ok(report) => {
            let row = rows(&json!(report)).remove(0);
            let cells: Vec<&str> = row
                .iter()
                .map(|cell| cell.as_deref().unwrap_or("NULL"))
                .collect();
            cells.join("|")
        }
        Err(error) => text(&json!(error)["class"]).to_owned(),
    }
}

/// Each line of `table` is a SELECT list, then ` => ` and its answer.
#[track_caller]
fn check(scenario: impl Fn(&str) -> Value, table: &str) {
    let mut wrong = Vec::new();
    for line in table.trim().lines() {
        let (items, wanted) = line.trim().split_once(" => ").expect("a line has an arrow");
        let got = answer(&scenario(&format!("SELECT {items}")));
        if got != wanted {
            wrong.push(format!("{items} returns {got}, not {wanted}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn choices_and_bits() {
    check(
        batch,
        "greatest(1, NULL, 2.5), least('b', 'a'), greatest(double('NaN'), 1D), least(NULL, NULL) \
         => 2.5|a|NaN|NULL
         nvl2(NULL, 1 / 0, 2), nullifzero(0), zeroifnull(NULL), equal_null(NULL, NULL) => \
         2.0|NULL|0|true
         typeof(1Y & 1S), typeof(shiftleft(1Y, 1)), typeof(1.5 div 1) => smallint|int|bigint
         1 | 2 ^ 3 & 4 << 1 + 1, ~0 + 1, 1 | 2 = 3 => 3|0|true
         1 << 31, 1 << 32, 1L << 32, -1 >>> 28, -8 >> 1, 1 << -1 => \
         -2147483648|1|4294967296|15|-4|-2147483648
         bit_count(7), bit_count(true), getbit(11, 2) => 3|1|0
         getbit(1, 32) => INVALID_PARAMETER_VALUE
         1.5 & 1 => DATATYPE_MISMATCH",
    );
}

#[test]
fn numbers() {
    check(
        batch,
        "bround(2.5D), bround(25, -1), bround(35, -1), round(2.675D, 2), round(-0.4D) => \
         2.0|20|40|2.68|0.0
         round(1e300, 2), round(1.5e-50, 50), round(123, -2147483648), round(1.5, 2147483647) => \
         1.0E300|2.0E-50|0|1.5
         round(127Y, -1) => ARITHMETIC_OVERFLOW
         ceil(-0.11, 1), floor(-0.11, 1), ceil(1, -3), ceil(1.25D, 1) => -0.1|-0.2|1000|1.3
         pmod(-7.5, 2), pmod(-7D, 3), pmod(-7, -3), -7.9 div 2 => 0.5|2.0|-1|-3
         1.5 div 0 => DIVIDE_BY_ZERO
         1e0 div 2 => DATATYPE_MISMATCH
         try_add(127Y, 1Y), try_divide(1.0, 0), try_mod(1D, 0), try_multiply(2, 3) => \
         NULL|NULL|NULL|6
         try_add(1 / 0, 1) => DIVIDE_BY_ZERO
         log(0, 2), log1p(-1), log2(8), sign(-3), factorial(20), factorial(21) => \
         NULL|NULL|3.0|-1.0|2432902008176640000|NULL
         width_bucket(-0.9, 5.2, 0.5, 2), width_bucket(5.3, 0.2, 10.6, 5), width_bucket(1, 0, 0, \
         1) => 3|3|NULL
         conv('100', 2, 10), conv(-10, 16, -10), conv(-1, 10, 16), conv('1', 1, 2) => \
         4|-16|FFFFFFFFFFFFFFFF|NULL
         bin(5), hex(-1), format_number(-1234.5, 0), format_number(0.125D, 2) => \
         101|FFFFFFFFFFFFFFFF|-1,234|0.12
         format_number(1e21, 1), format_number(1, -1) => 1,000,000,000,000,000,000,000.0|NULL
         format_string('%-3s;%05d;%,.2f;%X;%1$s%%', 'é', -42, 1234.565D, -1Y) => é  \
         ;-0042;1,234.57;FF;é%
         format_string('%2000000000s', 'a') => WEIR_LIMIT
         format_string('%e', 1D) => WEIR_UNSUPPORTED",
    );
}

#[test]
fn strings() {
    check(
        batch,
        r"left('東京', 1), right('東京', 9), right('a', -1), substr('abc', -5, 3), substr('abc', 2, -1) => 東|東京||a|
         trim('x', 'xax'), trim(TRAILING 'é' FROM 'éaé'), trim(FROM ' a '), ltrim('x', 'xax') => a|éa|a|ax
         lpad('a', 3, ''), rpad('abc', -1), initcap('éa bC-d'), translate('abc', 'ab', 'é') => a||Éa Bc-d|éc
         overlay('Spark SQL' PLACING 'ANSI ' FROM 7 FOR 0), overlay('abc', '_', 2) => Spark ANSI SQL|a_c
         locate('a', 'éaa', 3), locate('a', 'a', 0), find_in_set('b', 'a,b'), levenshtein('né', 'ne') => 3|0|2|1
         substring_index('aaa', 'aa', 2), split_part('a', '', 1), split_part('a', ',', -2147483648) => a|a|
         repeat('', 2147483647), chr(321), replace('aba', 'a'), r'\' 'n' => |A|b|\n
         repeat('ab', 2147483647) => WEIR_LIMIT
         lpad('a', 2147483647) => WEIR_LIMIT
         md5('Spark'), crc32('Spark') => 8cde774d6f7333752ed72cacddb05126|1557323817
         sha1('Spark'), sha2('a', 1) => 85f5955f4b27a9a4c2aab6ffe5d7189fc298b92c|NULL
         left(sha2('Spark', 256), 16), xxhash64('Spark', 123, 2), xxhash64(NULL) => 529bc3b07127ecb7|5602566077635097486|42",
    );
}

#[test]
fn patterns() {
    check(
        batch,
        r"'a' NOT LIKE ANY ('a', 'b'), 'a' NOT LIKE ALL ('a', 'b'), 'a' LIKE ANY ('b', NULL) => true|false|NULL
         'É' ILIKE 'é', 'A' ILIKE ALL ('a', '_'), '%' LIKE '%%' ESCAPE '%', 'a' NOT RLIKE 'b' => true|true|true|true
         'a' LIKE r'\a' => INVALID_FORMAT
         'a' LIKE 'a' ESCAPE 'xy' => INVALID_ESCAPE_CHAR
         regexp_replace('ébc', 'b*', '-'), regexp_replace('ab', '(a)', r'$12\$') => -é--c-|a2$b
         regexp_replace('aaa', 'a', 'b', 2), regexp_count('aa', 'a'), regexp_instr('éa', 'a') => abb|2|2
         regexp_extract('a', '(b)?a'), regexp_substr('a', 'b') => |NULL
         regexp_extract('a', 'a') => INVALID_PARAMETER_VALUE
         regexp_replace('a', 'a', '$1') => INVALID_REGEXP_REPLACE
         'a' RLIKE '(' => INVALID_PARAMETER_VALUE
         'a' RLIKE '*' => INVALID_PARAMETER_VALUE
         'a' RLIKE '(?=a)' => WEIR_UNSUPPORTED
         'a' RLIKE 'a*+a' => WEIR_UNSUPPORTED",
    );
}

#[test]
fn times() {
    check(
        batch,
        "add_months('2024-01-31', 1), last_day('2023-02-01'), trunc('2024-08-15', 'quarter') => \
         2024-02-29|2023-02-28|2024-07-01
         trunc('0001-01-07', 'week'), trunc('2024-01-01', 'day'), next_day('2024-01-01', 'MO') => \
         0001-01-01|NULL|2024-01-08
         months_between('1997-02-28 10:30:00', '1996-10-30'), dayname('2024-02-29') => \
         3.94959677|Thu
         timestampdiff(MONTH, '2024-01-31', '2024-02-29'), datediff(YEAR, '2024-01-01', \
         '2021-06-01') => 0|-2
         dateadd(HOUR, 25, DATE '2024-01-01'), date_add(day, 1) FROM VALUES (DATE '2024-01-01') \
         t(day) => 2024-01-02 01:00:00|2024-01-02
         TIMESTAMP '2024-01-02 03:00:00' - DATE '2024-01-01' => INTERVAL '1 03:00:00' DAY TO SECOND
         make_timestamp(2019, 6, 30, 23, 59, 60), try_make_timestamp(2019, 257, 1, 0, 0, 0) => \
         2019-07-01 00:00:00|NULL
         add_months('9999-12-01', 1) => WEIR_UNSUPPORTED
         timestampadd(YEAR, 9223372036854775807, DATE '2024-01-01') => WEIR_UNSUPPORTED
         from_unixtime(9223372036854775807) => WEIR_UNSUPPORTED
         next_day('2024-01-01', 'é') => ILLEGAL_DAY_OF_WEEK
         extract(FORTNIGHT FROM DATE '2024-01-01') => INVALID_EXTRACT_FIELD
         date_format('2024-02-01 00:05:00', \"D QQQ k h 'o''clock' XXX\") => 32 Q1 24 12 o'clock Z
         to_timestamp('7 mar 24 12:05 am', 'd MMM yy hh:mm a'), to_date('2024060', 'yDDD') => \
         2024-03-07 00:05:00|2024-02-29
         to_timestamp('10:00:01.5+01:30', 'HH:mm:ss.SSSXXX'), try_to_date('é', 'M') => 1970-01-01 \
         08:30:01.5|NULL
         to_date('2023-02-29', 'yyyy-MM-dd') => CANNOT_PARSE_TIMESTAMP
         date_format('2024-01-01', 'YYYY') => INCONSISTENT_BEHAVIOR_CROSS_VERSION
         try_to_timestamp('1', 'b') => INVALID_DATETIME_PATTERN",
    );
}

#[test]
fn times_follow_the_zone_of_the_run() {
    check(
        |sql| with_setting(&batch(sql), "spark.sql.session.timeZone", "+05:30"),
        "from_unixtime(0), unix_timestamp('1970-01-01 05:30:01'), hour(timestamp_millis(0)) => \
         1970-01-01 05:30:00|1|5
         unix_seconds(date_trunc('DAY', timestamp_seconds(0))), date_format(DATE '2024-01-01', 'H \
         Z') => -19800|0 +0530",
    );
}

#[test]
fn intervals_never_wrap_around() {
    check(
        batch,
        "INTERVAL '-106751991 04:00:54.775808' DAY TO SECOND => INTERVAL '-106751991 \
         04:00:54.775808' DAY TO SECOND
         abs(INTERVAL '-106751991 04:00:54.775808' DAY TO SECOND) => INTERVAL_ARITHMETIC_OVERFLOW
         DATE '2024-01-01' - INTERVAL '-106751991 04:00:54.775808' DAY TO SECOND => \
         WEIR_UNSUPPORTED
         DATE '2024-01-01' + INTERVAL 2147483647 MONTH => WEIR_UNSUPPORTED
         INTERVAL 1 DAY * 1e30 => INTERVAL_ARITHMETIC_OVERFLOW
         INTERVAL 1 DAY / double('NaN') => INTERVAL_ARITHMETIC_OVERFLOW
         INTERVAL 1 YEAR * 99999999999999999999999999999999999999 => INTERVAL_ARITHMETIC_OVERFLOW
         time_bucket(INTERVAL 106751991 DAY, TIMESTAMP '0001-01-01') => WEIR_UNSUPPORTED
         INTERVAL '1 24' DAY TO HOUR => INVALID_INTERVAL_FORMAT
         INTERVAL '0:0.é' MINUTE TO SECOND => INVALID_INTERVAL_FORMAT
         INTERVAL 1 MONTH 1 DAY => INVALID_INTERVAL_FORMAT
         INTERVAL 1 => PARSE_SYNTAX_ERROR",
    );
}

#[test]
fn a_broken_offset_is_no_time_zone() {
    check(
        batch,
        "from_utc_timestamp('2024-01-01', '+é') => INVALID_TIMEZONE
         from_utc_timestamp('2024-01-01', '+1é') => INVALID_TIMEZONE
         from_utc_timestamp('2024-01-01', 'GMT+:') => INVALID_TIMEZONE
         from_utc_timestamp('2024-01-01', '') => INVALID_TIMEZONE",
    );
}

/// Cutting them off would give another timestamp than Flink's, so even TRY_CAST refuses.
#[test]
fn flink_timestamps_with_nanoseconds_are_refused() {
    check(
        stream,
        "TIMESTAMP '2024-05-01 10:00:00.123456789' => WEIR_UNSUPPORTED
         TRY_CAST('2024-05-01 10:00:00.0000001' AS TIMESTAMP_LTZ(7)) => WEIR_UNSUPPORTED
         CAST('2024-05-01 10:00:00.00000001' AS TIMESTAMP(7)) => 2024-05-01 10:00:00.0000000
         TO_TIMESTAMP_LTZ(1714557600123456789, 9) => WEIR_UNSUPPORTED
         TO_TIMESTAMP_LTZ('2024 123456789', 'yyyy SSSSSSSSS') => WEIR_UNSUPPORTED
         TO_TIMESTAMP_LTZ('2024 123456000', 'yyyy SSSSSSSSS') => 2024-01-01 00:00:00.123456000",
    );
    for (format, line) in [
        ("csv", "2024-05-01 10:00:00.000000001"),
        ("json", r#"{"t":"2024-05-01 10:00:00.000000001"}"#),
    ] {
        let script = format!(
            "CREATE TABLE times (t TIMESTAMP(9))
             WITH ('connector' = 'filesystem', 'path' = 'times', 'format' = '{format}', \
             '{format}.ignore-parse-errors' = 'true');
             SELECT t FROM times"
        );
        assert_eq!(
            answer(&with_file(&stream(&script), "times", line)),
            "WEIR_UNSUPPORTED",
            "{format}"
        );
    }
}

#[test]
fn broken_text_is_an_error_or_null() {
    check(
        batch,
        "get_json_object(repeat('[', 100000), '$'), get_json_object('\"é', '$'), get_json_object('[1]', '$[é') => NULL|NULL|NULL
         try_url_decode('%aé'), try_parse_url('http://é%', 'HOST'), parse_url('http://./', 'HOST') => NULL|NULL|NULL
         try_to_number('é', 'S$9,9.9'), unhex('é'), try_to_binary('é', 'base64') => NULL|NULL|NULL
         decode(X'D800', 'UTF-16') => MALFORMED_CHARACTER_CODING
         to_char(1, 'é') => INVALID_FORMAT
         format_number(1, '0;0') => WEIR_UNSUPPORTED
         'a' RLIKE '[[:alpha:]]' => WEIR_UNSUPPORTED",
    );
}

#[test]
fn flink_keeps_its_own_meanings() {
    check(
        stream,
        "GREATEST(1, CAST(NULL AS INT)), LPAD('a', -1, 'x'), LOG10(0), TO_DATE('x') => \
         NULL|NULL|-Infinity|NULL
         TRIM(LEADING 'x' FROM 'xax'), LTRIM('xax', 'x'), SPLIT_INDEX('a,b', ',', 1) => ax|ax|b
         REGEXP_EXTRACT('a', 'b'), REGEXP_REPLACE('a', '(a)', '$1'), REGEXP('a', '(') => \
         NULL|$1|FALSE
         EXTRACT(SECOND FROM TIMESTAMP '2024-01-01 00:00:01.5'), 'a%' LIKE 'a!%' ESCAPE '!' => \
         1|TRUE
         INTERVAL '-1.5' SECOND, 2 * INTERVAL '90' MINUTE => -0 00:00:01.500|+0 03:00:00.000
         INTERVAL '1' MONTH, INITCAP('a') => +0-01|A
         1 & 2 => PARSE_SYNTAX_ERROR
         INITKAP('a') => UNRESOLVED_ROUTINE",
    );
}

/// A filter on NULL is dropped if the function claims never to make one.
#[test]
fn a_function_that_makes_nulls_says_so() {
    check(
        batch,
        "count(*) FROM range(2) WHERE try_divide(1, id) IS NULL => 1
         count(*) FROM range(2) WHERE log10(id) IS NULL => 1
         count(*) FROM range(2) WHERE regexp_substr(string(id), '1') IS NULL => 1
         count(*) FROM range(2) WHERE date_trunc(string(id), DATE '2024-01-01') IS NULL => 2",
    );
    check(
        |sql| with_setting(&batch(sql), "spark.sql.ansi.enabled", "false"),
        "count(*) FROM range(2) WHERE CAST(concat('x', id) AS INT) IS NULL => 2
         count(*) FROM range(2) WHERE make_date(2024, id, 1) IS NULL => 1
         count(*) FROM range(2) WHERE elt(id, 'a') IS NULL => 1",
    );
}
