//! A Flink SQL job for each stateful operator.

use super::job::Job;
use super::job::Promise::{EachIdOnce, SameRows};

pub const QUERIES: &[Job] = &[
    Job::query("copy", SameRows, "SELECT id, v FROM ab WHERE v > 0"),
    Job::query(
        "group",
        SameRows,
        "SELECT k, COUNT(*), SUM(v), COUNT(DISTINCT v) FROM ab GROUP BY k",
    ),
    Job::query(
        "group of groups",
        SameRows,
        "SELECT n, COUNT(*), MAX(s) + 1
         FROM (SELECT COUNT(*) AS n, SUM(v) + 1 AS s FROM ab GROUP BY k)
         GROUP BY n",
    ),
    Job::query(
        "tumble",
        SameRows,
        "SELECT k, window_start, COUNT(*), SUM(v)
         FROM TUMBLE(TABLE ab, DESCRIPTOR(ts), INTERVAL '5' SECOND)
         GROUP BY k, window_start, window_end",
    ),
    Job::query(
        "hop",
        SameRows,
        "SELECT k, window_start, SUM(v)
         FROM HOP(TABLE ab, DESCRIPTOR(ts), INTERVAL '3' SECOND, INTERVAL '9' SECOND)
         GROUP BY k, window_start, window_end",
    ),
    Job::query(
        "cumulate",
        SameRows,
        "SELECT window_end, SUM(v)
         FROM CUMULATE(TABLE ab, DESCRIPTOR(ts), INTERVAL '3' SECOND, INTERVAL '12' SECOND)
         GROUP BY window_start, window_end",
    ),
    Job::query(
        "windows of windows",
        SameRows,
        "SELECT k, window_start, MAX(n)
         FROM (
           SELECT k, v, window_start, window_end, COUNT(*) AS n
           FROM TUMBLE(TABLE ab, DESCRIPTOR(ts), INTERVAL '6' SECOND)
           GROUP BY k, v, window_start, window_end
         )
         GROUP BY k, window_start, window_end",
    ),
    Job::query(
        "session",
        SameRows,
        "SELECT k, window_start, COUNT(*)
         FROM SESSION(TABLE ab PARTITION BY k, DESCRIPTOR(ts), INTERVAL '2' SECOND)
         GROUP BY k, window_start, window_end",
    ),
    Job::query(
        "session rows",
        SameRows,
        "SELECT id, window_end
         FROM SESSION(TABLE ab PARTITION BY k, DESCRIPTOR(ts), INTERVAL '2' SECOND)",
    ),
    Job::query(
        "join",
        SameRows,
        "SELECT a.id, b.id FROM a FULL JOIN b ON a.k = b.k AND a.v < b.v",
    ),
    Job::query(
        "join of groups",
        SameRows,
        "SELECT *
         FROM (SELECT k, COUNT(*) AS n FROM a GROUP BY k) x
         LEFT JOIN (SELECT v, COUNT(*) AS m FROM b GROUP BY v) y ON n = m",
    ),
    Job::query(
        "anti join",
        SameRows,
        "SELECT id FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE a.k = b.k AND a.v = b.v)",
    ),
    Job::query(
        "interval join",
        SameRows,
        "SELECT a.id, b.id
         FROM a
         FULL JOIN b
           ON a.k = b.k
           AND b.ts BETWEEN a.ts - INTERVAL '2' SECOND AND a.ts + INTERVAL '3' SECOND",
    ),
    Job::query(
        "window join",
        SameRows,
        "SELECT a.id, b.id
         FROM TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '6' SECOND) a
         LEFT JOIN TUMBLE(TABLE b, DESCRIPTOR(ts), INTERVAL '6' SECOND) b
           ON a.k = b.k
           AND a.window_start = b.window_start
           AND a.window_end = b.window_end",
    ),
    Job::query(
        "temporal join",
        SameRows,
        "SELECT a.id, r.id FROM a LEFT JOIN rates FOR SYSTEM_TIME AS OF a.ts r ON a.k = r.k",
    ),
    Job::query(
        "top rows",
        SameRows,
        "SELECT k, id, n
         FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v DESC, id) AS n FROM ab)
         WHERE n <= 3",
    ),
    Job::query(
        "top counts",
        SameRows,
        "SELECT k, c, n
         FROM (
           SELECT *, ROW_NUMBER() OVER (ORDER BY c DESC, k) AS n
           FROM (SELECT k, COUNT(*) AS c FROM ab GROUP BY k)
         )
         WHERE n <= 2",
    ),
    Job::query(
        "top sums",
        SameRows,
        "SELECT k, s, n
         FROM (
           SELECT *, ROW_NUMBER() OVER (ORDER BY s, k) AS n
           FROM (SELECT k, SUM(v) AS s FROM ab GROUP BY k)
         )
         WHERE n <= 2",
    ),
    Job::query(
        "window top rows",
        SameRows,
        "SELECT id, n
         FROM (
           SELECT *, ROW_NUMBER() OVER (
             PARTITION BY window_start, window_end, k ORDER BY v, id
           ) AS n
           FROM TUMBLE(TABLE ab, DESCRIPTOR(ts), INTERVAL '8' SECOND)
         )
         WHERE n <= 2",
    ),
    Job::query(
        "first row",
        SameRows,
        "SELECT k, v, id
         FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k, v ORDER BY ts) AS n FROM ab)
         WHERE n = 1",
    ),
    Job::query(
        "last row",
        SameRows,
        "SELECT k, v, id
         FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k, v ORDER BY ts DESC) AS n FROM ab)
         WHERE n = 1",
    ),
    Job::query(
        "range frame",
        SameRows,
        "SELECT id, SUM(v) OVER (PARTITION BY k ORDER BY ts RANGE INTERVAL '5' SECOND PRECEDING)
         FROM ab",
    ),
    Job::query(
        "rows frame",
        SameRows,
        "SELECT id, SUM(v) OVER (PARTITION BY k ORDER BY ts ROWS 2 PRECEDING) FROM ab",
    ),
    Job::query(
        "sorted frame",
        SameRows,
        "SELECT id, SUM(v) OVER (PARTITION BY k ORDER BY t) FROM ab",
    ),
    Job::query("sort", SameRows, "SELECT id, ts FROM ab ORDER BY ts"),
    Job::query(
        "pattern",
        SameRows,
        "SELECT *
         FROM ab MATCH_RECOGNIZE (
           PARTITION BY k
           ORDER BY ts
           MEASURES x.id AS lo, y.id AS hi
           AFTER MATCH SKIP PAST LAST ROW
           PATTERN (x y)
           DEFINE y AS y.v > x.v
         )",
    ),
    Job::query(
        "upsert",
        SameRows,
        "CREATE TABLE sums (k INT, s INT, tag BIGINT, PRIMARY KEY (tag) NOT ENFORCED)
         WITH ('connector' = 'paimon');
         INSERT INTO sums SELECT k, SUM(v), COUNT(*) * 100 + k FROM ab GROUP BY k",
    ),
    Job::query(
        "late rows",
        EachIdOnce,
        "SELECT LISTAGG(CAST(id AS STRING))
         FROM TUMBLE(TABLE ab, DESCRIPTOR(ts), INTERVAL '3' SECOND)
         GROUP BY k, window_start, window_end",
    )
    .with_late_rows(),
    Job::query(
        "late rows in a frame",
        EachIdOnce,
        "SELECT id, COUNT(*) OVER (PARTITION BY k ORDER BY ts) FROM ab",
    )
    .with_late_rows(),
    Job::query(
        "late firing",
        EachIdOnce,
        "SET 'table.exec.emit.late-fire.enabled' = 'true';
         SET 'table.exec.emit.late-fire.delay' = '0';
         SET 'table.exec.emit.allow-lateness' = '3 s';
         SELECT LISTAGG(CAST(id AS STRING)) FROM ab GROUP BY k, TUMBLE(ts, INTERVAL '3' SECOND)",
    )
    .with_late_rows(),
    Job::query(
        "order of arrival",
        EachIdOnce,
        "SELECT LISTAGG(CAST(id AS STRING)) FROM ab GROUP BY k",
    ),
    Job::query(
        "processing time",
        EachIdOnce,
        "SET 'weir.source.stay-open' = 'true';
         SELECT LISTAGG(CAST(id AS STRING))
         FROM TUMBLE(TABLE ab, DESCRIPTOR(pt), INTERVAL '1' SECOND)
         GROUP BY k, window_start, window_end",
    ),
    Job::query(
        "lookup",
        EachIdOnce,
        "SELECT ab.id, name FROM ab LEFT JOIN names FOR SYSTEM_TIME AS OF ab.pt ON ab.k = names.k",
    ),
];
