-- The aggregates ari and accuracy.
CREATE TABLE pairs AS
SELECT i, i % 5 AS a, CASE WHEN i % 7 < 2 THEN i * i % 3 ELSE i % 5 % 4 END AS b
  FROM generate_series(1, 20000) AS i;

-- These are scikit-learn's adjusted_rand_score, and SciPy's linear_sum_assignment on the counts.
SELECT round(lshsample.ari(a, b)::numeric, 12) AS ari,
       round(lshsample.accuracy(a, b)::numeric, 12) AS accuracy
  FROM pairs;

-- The matching is the best one to one (8 of 13), neither greedy (5) nor by majority (9).
SELECT lshsample.accuracy(a, b) * 13 AS right
  FROM (VALUES (1, 'x', 5), (1, 'y', 4), (2, 'x', 4)) AS v(a, b, n), generate_series(1, n);

-- Equal labellings agree fully, even with one label or no two alike.
SELECT lshsample.ari(a, -a) AS renamed, lshsample.ari(1, 2) AS constant,
       lshsample.ari(i, -i) AS all_distinct, lshsample.accuracy(i, i::text) AS all_matched
  FROM pairs;

-- One cluster tells nothing, and a labelling can be worse than chance.
SELECT lshsample.ari(1, b) AS one_cluster, lshsample.ari(a, b) AS crossed
  FROM (VALUES (0, 0), (0, 1), (1, 0), (1, 1)) AS v(a, b);

-- A row with a NULL on either side is left out; with no other row the result is NULL.
SELECT lshsample.ari(a, b), lshsample.accuracy(a, b),
       lshsample.ari(a, b) FILTER (WHERE a IS NULL) AS only_nulls,
       lshsample.accuracy(a, b) FILTER (WHERE false) AS no_rows
  FROM (VALUES (1, 1), (1, 1), (2, 2), (NULL, 1), (2, NULL)) AS v(a, b);

-- Labels of any hashable type give the same result.
CREATE VIEW by_type AS
SELECT ARRAY[lshsample.ari(a::smallint, b::text), lshsample.ari(a::float8, md5(b::text)::uuid),
             lshsample.ari(ARRAY[a], ROW(b, 'x'::text)), lshsample.ari(to_jsonb(a), b::text::name),
             lshsample.ari(date '2000-01-01' + a, b * interval '1 day'),
             lshsample.ari(a_text, b_text)] AS results,
       lshsample.ari(a, b) AS ari, lshsample.accuracy(a::text, -b::numeric) AS accuracy
  FROM pairs, LATERAL (SELECT a::text COLLATE "C" AS a_text, b::text COLLATE "POSIX" AS b_text) AS t;
SELECT ari = ALL (results) AS same FROM by_type;

-- Labels are told apart by equality, not by their hashes or their bytes.
SELECT lshsample.ari(class, number) AS numeric, lshsample.ari(class, big) AS bigint
  FROM (VALUES (1, 1.0, 1), (1, 1.00, 1), (2, -1, 4294967296), (2, -1.0, 4294967296))
       AS v(class, number, big);

-- Groups and windows have a state each.
SELECT i % 7 < 2 AS disturbed, round(lshsample.accuracy(a, b)::numeric, 3) AS accuracy
  FROM pairs GROUP BY 1 ORDER BY 1;
SELECT i, round((lshsample.accuracy(a, b) OVER (ORDER BY i))::numeric, 2) AS so_far
  FROM (VALUES (1, 1, 1), (2, 2, 1), (3, 2, 2), (4, 2, 2)) AS v(i, a, b);

-- Parallel workers give the same results.
CREATE TABLE serial AS TABLE by_type;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET max_parallel_workers_per_gather = 2;
EXPLAIN (COSTS OFF) SELECT lshsample.ari(a, b::text), lshsample.accuracy(a, b) FROM pairs;
SELECT p.results = s.results AND p.ari = s.ari AND p.accuracy = s.accuracy AS same
  FROM by_type AS p, serial AS s;
RESET ALL;

-- A type with no hash function is refused, and so are more labels than memory allows.
SELECT lshsample.ari(a, point(b, b)) FROM pairs;
\set VERBOSITY sqlstate
SET maintenance_work_mem = '1MB';
SELECT lshsample.ari(i, a) FROM pairs;
SELECT lshsample.accuracy(i % 500, i % 501) FROM pairs WHERE i <= 2000;
RESET maintenance_work_mem;

DROP VIEW by_type;
DROP TABLE pairs, serial;
