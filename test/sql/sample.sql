\i test/fixtures.sql
SELECT fixtures.generate('noisy', 100000, dims => 8, k => 10, skew => 2, noise => 0.4);
SET client_min_messages = warning;

-- Exactly the rows asked for, all distinct and all the table's own.
SELECT sampler, prune, count(*), count(DISTINCT (item).id) AS distinct_rows,
	   bool_and(item = n) AS own, min(sample_weight) >= 1 AS weighted
  FROM unnest('{density,stratified,uniform}'::text[]) sampler, unnest('{f,t}'::bool[]) prune,
	   lshsample.sample(NULL::noisy, '{x}', 100, sampler, prune)
  JOIN noisy n ON n.id = (item).id
 GROUP BY 1, 2 ORDER BY 1, 2;

-- Also when noise fills most of the sketch.
SELECT count(*), avg(((item).truth = 0)::int) < 0.01 AS pruned
  FROM lshsample.sample(NULL::noisy, '{x}', 30000);

-- The same rows for the same seed, and others for another.
SELECT seed, count(*) FILTER (WHERE a.item = b.item) / 100 AS same
  FROM generate_series(0, 1) seed, lshsample.sample(NULL::noisy, '{x}', 100) a,
	   lshsample.sample(NULL::noisy, '{x}', 100, seed => seed) b
 GROUP BY 1 ORDER BY 1;

-- Density bias gives the rarest cluster several times its share.
SELECT avg(((item).truth = 10)::int) > 2 * 0.0065 AS favoured
  FROM lshsample.sample(NULL::noisy, '{x}', 2000);

-- Every stratum appears, and the weights add up to the rows.
CREATE TABLE shops AS
SELECT i AS id, CASE WHEN i <= 200 THEN 'city' WHEN i <= 202 THEN 'town' END AS place, sin(i) AS v
  FROM generate_series(1, 203) i;
SELECT allocation, (item).place, count(*), round(sum(sample_weight)::numeric, 9) AS rows,
	   count(DISTINCT stratum) AS strata
  FROM unnest('{neyman,proportional,equal}'::text[]) allocation,
	   lshsample.sample(NULL::shops, '{v}', 10, 'stratified',
						options => jsonb_build_object('by', '{place}'::text[], 'allocation', allocation))
 GROUP BY 1, 2 ORDER BY 1, 2;
SELECT lshsample.sample(NULL::shops, '{v}', 2, 'stratified', options => '{"by": ["place"]}');
SELECT lshsample.sample(NULL::shops, '{v}', 5, 'stratified', options => '{"strata": 6}');

-- Neyman allocation follows the spread: these strata are of one size, with deviations 1 : 3.
CREATE TABLE spreads AS
SELECT i % 2 AS half, (1 + i % 2 * 2) * sin(i) AS v FROM generate_series(1, 4000) i;
SELECT (item).half, count(*)
  FROM lshsample.sample(NULL::spreads, '{v}', 100, 'stratified', options => '{"by": ["half"]}')
 GROUP BY 1 ORDER BY 1;

-- With "precision" the size follows: 2 / (0.1^2 + 2.5 / 4000) rows for these.
SELECT count(*) FROM lshsample.sample(NULL::spreads, '{v}', sampler => 'stratified',
	options => '{"by": ["half"], "precision": 0.1, "scale": "none"}');

-- A small table is returned whole, without its unusable rows.
INSERT INTO shops VALUES (204, 'city', 'NaN');
SELECT count(*), sum(sample_weight) FROM lshsample.sample(NULL::shops, '{v}', 1000);
TRUNCATE shops;
SELECT count(*) FROM lshsample.sample(NULL::shops, '{v}', 1000);

-- Equal rows of a view are drawn one by one.
CREATE VIEW coins AS SELECT i % 2 AS side FROM generate_series(1, 10000) i;
SELECT count(*), avg((item).side) BETWEEN 0.4 AND 0.6 AS fair
  FROM lshsample.sample(NULL::coins, '{side}', 400, 'uniform');

SELECT lshsample.sample('noisy');

-- Nor will a domain do, since the rows might break its constraints.
CREATE DOMAIN nothing AS noisy CHECK (VALUE IS NULL);
SELECT lshsample.sample(NULL::nothing);
DROP DOMAIN nothing;

DROP TABLE noisy, shops, spreads;
DROP VIEW coins;

-- A pilot that sees only usable rows, where most are not, still gives the size asked for.
CREATE TABLE deceptive (id int PRIMARY KEY, x float8);
INSERT INTO deceptive SELECT i, i % 100 FROM generate_series(1, 40000) AS i;
UPDATE deceptive SET x = NULL WHERE id % 10 > 0 AND id NOT IN (
	SELECT (item).id FROM lshsample.sample(NULL::deceptive, '{x}', 4096, 'uniform'));
SET client_min_messages = error;
SELECT count(*), round(sum(sample_weight)) = (SELECT count(x) FROM deceptive) AS stands_for_all
  FROM lshsample.sample(NULL::deceptive, '{x}', 6000, 'uniform');
RESET client_min_messages;
DROP TABLE deceptive;

-- What a pilot foretells changes no weight.  Nothing is foretold of weighted rows.
CREATE TABLE even AS SELECT i AS id, i % 97 AS x, i % 89 AS y, 1 AS one FROM generate_series(1, 2000) AS i;
SELECT count(*) FILTER (WHERE abs(plain.total / weighted.total - 1) < 1e-9) AS same
  FROM generate_series(1, 30) AS seed,
	   LATERAL (SELECT sum(sample_weight) AS total
				  FROM lshsample.sample(NULL::even, '{x,y}', 3, prune => false, seed => seed)) AS plain,
	   LATERAL (SELECT sum(sample_weight) AS total
				  FROM lshsample.sample(NULL::even, '{x,y}', 3, prune => false, seed => seed,
										options => '{"weight_column": "one"}')) AS weighted;
DROP TABLE even;
