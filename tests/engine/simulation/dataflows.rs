//! A job in Weir's own dataflow notation for each of its stateful operators.
//!
//! Where an operator's rows depend on when its input arrives, as a micro-batch's do, a final query
//! keeps only what does not.

use super::job::Job;
use super::job::Promise::{EachIdOnce, SameRows};

pub const DATAFLOWS: &[Job] = &[
    Job::dataflow(
        "copy",
        SameRows,
        "x = a -> SPLIT WHEN v > 2 TO high -> UNION high, b -> FLAT MAP n IN (1, 2) -> MAP id, n",
    ),
    Job::dataflow(
        "running aggregate",
        SameRows,
        "x = ab -> KEY BY k -> AGGREGATE COUNT(*) AS n",
    ),
    Job::dataflow(
        "running reduce",
        SameRows,
        "x = ab -> MAP k, 1 AS n -> KEY BY k -> REDUCE (p, q) SET n = p.n + q.n",
    ),
    Job::dataflow(
        "tumble",
        SameRows,
        "x = ab
           -> WINDOW TUMBLE(INTERVAL '5' SECOND)
           -> AGGREGATE SUM(v) AS s, COUNT(DISTINCT k) AS n",
    ),
    Job::dataflow(
        "hop",
        SameRows,
        "x = ab
           -> MAP k, v
           -> KEY BY k
           -> WINDOW HOP(INTERVAL '3' SECOND, INTERVAL '9' SECOND)
           -> REDUCE (p, q) SET v = p.v + q.v",
    ),
    Job::dataflow(
        "session",
        SameRows,
        "x = ab
           -> KEY BY k
           -> WINDOW SESSION(INTERVAL '2' SECOND)
           -> PROCESS (SELECT id FROM window_rows)",
    ),
    Job::dataflow(
        "global",
        SameRows,
        "x = ab -> KEY BY k -> WINDOW GLOBAL -> AGGREGATE SUM(id) AS s",
    ),
    Job::dataflow(
        "count",
        SameRows,
        "x = ab -> KEY BY k -> WINDOW COUNT(3) -> AGGREGATE COUNT(*) AS n",
    ),
    Job::dataflow(
        "sliding count",
        SameRows,
        "x = ab -> KEY BY k -> WINDOW COUNT(5, 2) -> AGGREGATE COUNT(*) AS n",
    ),
    Job::dataflow(
        "retracting",
        SameRows,
        "x = ab
           -> KEY BY k
           -> WINDOW SESSION(INTERVAL '2' SECOND)
             TRIGGER AT WATERMARK EARLY EVERY INTERVAL '0.2' SECOND RETRACTING
           -> AGGREGATE SUM(id) AS s
           -> MAP k, window_start, s",
    ),
    Job::dataflow(
        "discarding",
        EachIdOnce,
        "x = ab
           -> KEY BY k
           -> WINDOW TUMBLE(INTERVAL '3' SECOND)
             TRIGGER AT WATERMARK EARLY EVERY 2 ROWS LATE EVERY 2 ROWS
             ALLOWED LATENESS INTERVAL '2' SECOND DISCARDING
           -> AGGREGATE LISTAGG(CAST(id AS STRING)) AS ids
           -> MAP ids",
    )
    .with_late_rows(),
    Job::dataflow(
        "late output",
        EachIdOnce,
        "x = ab
           -> MAP id
           -> WINDOW TUMBLE(INTERVAL '2' SECOND) LATE ROWS TO tardy
           -> PROCESS (SELECT id FROM window_rows)
           -> MAP id
           -> UNION tardy",
    )
    .with_late_rows(),
    Job::dataflow(
        "processing time",
        EachIdOnce,
        "SET 'weir.source.stay-open' = 'true';
         x = ab
           -> KEY BY k
           -> WINDOW SESSION(INTERVAL '0.4' SECOND) ON PROCESSING TIME
           -> PROCESS (SELECT id FROM window_rows)
           -> MAP id",
    ),
    Job::dataflow(
        "counter",
        SameRows,
        "x = ab
           -> KEY BY k
           -> PROCESS {
             VALUE n BIGINT;
             VALUE top INT DEFAULT 0;
             ON ROW { ADD id TO n; IF v > top { SET top = v; } }
             ON END { EMIT k, n, top; }
           }",
    ),
    Job::dataflow(
        "timers",
        SameRows,
        "x = ab
           -> KEY BY k
           -> PROCESS {
             MAP waiting (due TIMESTAMP(3)) TO (id INT);
             VALUE n BIGINT;
             ON ROW { INSERT INTO waiting VALUES (row_time, id); SET TIMER AT row_time; }
             ON TIMER {
               ADD 1 TO n;
               EMIT SELECT id, n FROM waiting WHERE due = timer_time;
               DELETE FROM waiting WHERE due = timer_time;
             }
           }",
    ),
    Job::dataflow(
        "list",
        EachIdOnce,
        "x = ab
           -> KEY BY k
           -> PROCESS {
             LIST held (i INT);
             ON ROW {
               INSERT INTO held VALUES (id);
               IF v = 0 { EMIT SELECT i FROM held; DELETE FROM held; }
             }
             ON END { EMIT SELECT i FROM held; }
           }",
    ),
    Job::dataflow(
        "operator state",
        EachIdOnce,
        "x = ab
           -> PROCESS {
             LIST held (i INT);
             ON ROW {
               INSERT INTO held VALUES (id);
               IF id % 11 = 0 { EMIT SELECT i FROM held; DELETE FROM held; }
             }
             ON END { EMIT SELECT i FROM held; }
           }",
    ),
    Job::dataflow(
        "broadcast",
        SameRows,
        "x = a
           -> KEY BY k
           -> PROCESS WITH BROADCAST b {
             BROADCAST LIST rules (i INT);
             VALUE n BIGINT;
             ON ROW { ADD 1 TO n; }
             ON BROADCAST { INSERT INTO rules VALUES (id); }
             ON END { EMIT SELECT k, n, COUNT(*), SUM(i) FROM rules; }
           }",
    ),
    Job::dataflow(
        "window join",
        SameRows,
        "x = a
           -> WINDOW JOIN b IN HOP(INTERVAL '3' SECOND, INTERVAL '6' SECOND)
             ON a.k = b.k
             SELECT a.id, b.id AS other",
    ),
    Job::dataflow(
        "interval join",
        SameRows,
        "x = a
           -> INTERVAL JOIN b FROM INTERVAL '-2' SECOND TO INTERVAL '3' SECOND
             ON a.k = b.k
             SELECT a.id, b.id AS other",
    ),
    Job::dataflow(
        "user aggregate",
        SameRows,
        "CREATE AGGREGATE tally(x INT) RETURNS INT {
           TABLE seen (i INT);
           INITIALIZE { INSERT INTO seen VALUES (x); }
           ITERATE { INSERT INTO seen VALUES (x); INSERT INTO RETURN SELECT COUNT(*) FROM seen; }
           TERMINATE { INSERT INTO RETURN SELECT SUM(i) FROM seen; }
         };
         SELECT k, tally(id) FROM ab GROUP BY k",
    ),
    Job::dataflow(
        "user aggregate in windows",
        SameRows,
        "CREATE AGGREGATE total(x INT) RETURNS INT {
           TABLE s (n INT);
           INITIALIZE { INSERT INTO s VALUES (x); }
           ITERATE { UPDATE s SET n = n + x; }
           TERMINATE { INSERT INTO RETURN SELECT n FROM s; }
           MERGE { UPDATE s SET n = n + (SELECT n FROM other_s); }
         };
         SELECT k, window_start, total(id)
         FROM HOP(TABLE ab, DESCRIPTOR(ts), INTERVAL '3' SECOND, INTERVAL '6' SECOND)
         GROUP BY k, window_start, window_end",
    ),
    Job::dataflow(
        "sketches",
        SameRows,
        "SELECT count_min(v, 4, 2), hyperloglog(id, 16)
         FROM TUMBLE(TABLE ab, DESCRIPTOR(ts), INTERVAL '9' SECOND)
         GROUP BY window_start, window_end",
    ),
    Job::dataflow(
        "batches",
        EachIdOnce,
        "x = ab
           -> BATCH EVERY INTERVAL '0.3' SECOND
           -> KEY BY k
           -> AGGREGATE LISTAGG(CAST(id AS STRING)) AS ids
           -> MAP ids",
    ),
    Job::dataflow(
        "last batches",
        SameRows,
        "x = ab
           -> BATCH EVERY INTERVAL '0.3' SECOND CHECKPOINT EVERY 2 BATCHES
           -> LAST 3 BATCHES;
         SELECT id, COUNT(*) <= 3 AND COUNT(*) = MAX(batch) - MIN(batch) + 1 FROM x GROUP BY id",
    ),
    Job::dataflow(
        "counts of last batches",
        SameRows,
        "d = ab -> BATCH EVERY INTERVAL '0.3' SECOND;
         x = d -> COUNT BY VALUE k FOR LAST 3 BATCHES;
         y = d -> LAST 3 BATCHES -> COUNT BY VALUE k;
         SELECT k, SUM(total), SUM(total * batch)
         FROM (SELECT * FROM x UNION ALL SELECT batch, k, -total FROM y)
         GROUP BY k",
    ),
    Job::dataflow(
        "update state",
        SameRows,
        "SET 'weir.micro-batch.call-time' = '20 ms';
         x = ab
           -> BATCH EVERY INTERVAL '0.3' SECOND
           -> KEY BY k
           -> UPDATE STATE s BIGINT = COALESCE(s, 0) + (SELECT COUNT(*) FROM new_rows);
         SELECT k, MAX(s), COUNT(*) = MAX(batch) - MIN(batch) + 1 FROM x GROUP BY k",
    ),
    Job::dataflow(
        "map with state",
        SameRows,
        "x = ab
           -> BATCH EVERY INTERVAL '0.3' SECOND CHECKPOINT EVERY 3 BATCHES
           -> KEY BY k
           -> MAP WITH STATE { VALUE n BIGINT; ON ROW { ADD 1 TO n; EMIT k, n; } }
           -> MAP k, n",
    ),
    Job::dataflow(
        "join of batches",
        EachIdOnce,
        "d = ab -> BATCH EVERY INTERVAL '0.3' SECOND;
         e = d -> MAP id AS other;
         x = d -> JOIN e ON id = other SELECT id -> MAP id",
    ),
    Job::dataflow(
        "join with a table",
        SameRows,
        "d = a -> BATCH EVERY INTERVAL '0.3' SECOND;
         x = d -> JOIN b ON d.k = b.k SELECT d.id, b.id AS other -> MAP id, other",
    ),
    Job::dataflow(
        "two receivers",
        SameRows,
        "d = a -> BATCH EVERY INTERVAL '0.3' SECOND -> MAP id -> LAST 200 BATCHES;
         e = b
           -> FILTER id < 9
           -> BATCH EVERY INTERVAL '0.3' SECOND
           -> MAP id AS other
           -> LAST 200 BATCHES;
         x = d -> JOIN e ON id % 9 = other SELECT id, other;
         SELECT DISTINCT id, other FROM x",
    ),
    Job::dataflow(
        "loop",
        SameRows,
        "c = ab -> MAP id, v -> LOOP FEEDBACK again COUNTER lap;
         x = c -> MAP id, v - 1 AS v, lap -> SPLIT WHEN v > 0 TO again",
    ),
    Job::dataflow(
        "keyed loop",
        SameRows,
        "c = ab -> MAP id, v -> LOOP FEEDBACK again;
         x = c
           -> KEY BY v
           -> PROCESS {
             VALUE n BIGINT;
             ON ROW { ADD 1 TO n; EMIT v, n; IF v > 0 { EMIT TO again id, v - 1 AS v; } }
           }",
    ),
    Job::dataflow(
        "nested loops",
        SameRows,
        "o = a -> MAP id, v % 3 AS v -> LOOP FEEDBACK far;
         i = o -> LOOP FEEDBACK near COUNTER lap;
         x = i -> SPLIT WHEN lap < v TO near -> MAP id, v - 1 AS v -> SPLIT WHEN v > 0 TO far",
    ),
    Job::dataflow(
        "components",
        SameRows,
        "x = ab -> MAP id % 29 AS p, id / 3 + v * 7 AS q -> COMPONENTS (p, q)",
    ),
    Job::dataflow(
        "partitioned components",
        SameRows,
        "x = ab
           -> MAP k, id % 29 AS p, id / 3 + v * 7 AS q
           -> KEY BY k
           -> COMPONENTS (p, q) MERGE EVERY INTERVAL '0.3' SECOND",
    ),
    Job::dataflow(
        "iteration",
        SameRows,
        "x = ab
           -> MAP id % 29 AS p, id / 3 + v * 7 AS q
           -> COMPONENTS (p, q) BY ITERATION EVERY INTERVAL '0.1' SECOND",
    ),
    Job::dataflow(
        "spanner",
        SameRows,
        "x = ab
           -> MAP k, id % 29 AS p, id / 3 + v * 7 + 30 AS q
           -> KEY BY k
           -> SPANNER (p, q) STRETCH 3 MERGE EVERY INTERVAL '0.3' SECOND
           -> COMPONENTS (src, dst)",
    ),
    Job::dataflow(
        "merge",
        SameRows,
        "SET 'weir.lake.file-rows' = '2';
         SET 'weir.lake.commit-interval' = '300 ms';
         CREATE TABLE sums (k INT PRIMARY KEY NOT ENFORCED, s INT)
         WITH ('connector' = 'iceberg');
         INSERT INTO sums VALUES (0, 1000), (2, 2000), (9, 0);
         MERGE INTO sums t USING ab c ON t.k = c.k
         WHEN MATCHED THEN UPDATE SET s = s + c.id
         WHEN NOT MATCHED THEN INSERT VALUES (c.k, c.id)",
    ),
    Job::dataflow(
        "upsert into",
        SameRows,
        "SET 'weir.lake.mode' = 'merge-on-read';
         SET 'weir.lake.compact-after' = '3';
         SET 'weir.lake.commit-interval' = '300 ms';
         CREATE TABLE sums (k INT PRIMARY KEY NOT ENFORCED, s INT)
         WITH ('connector' = 'iceberg');
         INSERT INTO sums VALUES (9, 0);
         x = (SELECT k, SUM(id) FROM ab GROUP BY k) -> UPSERT INTO sums",
    ),
    Job::dataflow(
        "join on a sum",
        SameRows,
        "CREATE TABLE sums (k INT PRIMARY KEY NOT ENFORCED, s INT) WITH ('connector' = 'paimon');
         INSERT INTO sums
         SELECT k, s
         FROM (SELECT k, SUM(v) AS s FROM ab GROUP BY k)
         LEFT JOIN (SELECT DISTINCT id FROM a) ON s = id",
    ),
    Job::dataflow(
        "shuffled updates",
        SameRows,
        "CREATE TABLE sums (k INT PRIMARY KEY NOT ENFORCED, s INT)
         WITH ('connector' = 'iceberg');
         x = (SELECT k, SUM(id) AS s FROM ab GROUP BY k) -> KEY BY s -> MAP * -> UPSERT INTO sums",
    ),
];
