\i test/fixtures.sql
SET search_path = public, lshsample;

-- Two rings around a disc.
SELECT setseed(0.6);
CREATE TABLE rings AS
	SELECT id, truth, (radius * cos(angle))::real AS x, (radius * sin(angle))::real AS y
	  FROM (SELECT id, id % 3 AS truth, id % 3 + 0.3 * sqrt(random()) AS radius,
				   2 * pi() * random() AS angle
			  FROM generate_series(1, 30000) AS id) AS polar;
ALTER TABLE rings ADD PRIMARY KEY (id);

CREATE FUNCTION outcome(m model, source regclass, OUT clusters bigint, OUT ari numeric) LANGUAGE sql
BEGIN ATOMIC
	SELECT (SELECT count(*) FROM centers(m)), round(ari::numeric, 2) FROM evaluate(m, source, 'truth');
END;

-- Both algorithms follow the shapes with no options, with any sampler.
SELECT algorithm, sampler, o.*
  FROM unnest('{canopy,nnaf}'::text[]) AS algorithm,
	   unnest('{density,stratified,uniform,none}'::text[]) AS sampler,
	   outcome(fit('rings', '{x,y}', algorithm => algorithm, sampler => sampler), 'rings') AS o;

-- New points join the ring that they are on, though all three means coincide; between rings is noise.
CREATE TABLE fitted AS SELECT fit('rings', '{x,y}', algorithm => 'canopy') AS m;
SELECT predict(m, ROW(2.2, 0)) = predict(m, ROW(0, -2.2)) AS same_ring,
	   predict(m, ROW(2.2, 0)) = predict(m, ROW(1.2, 0)) AS other_ring,
	   (assign(m, ROW(0, 2.2))).is_noise AS on_ring,
	   (assign(m, ROW(0, 0.65))).is_noise AS between_rings
  FROM fitted;

-- The model is small, and its text form labels alike.
SELECT pg_column_size(m) < 50000 AS small FROM fitted;
WITH copied AS MATERIALIZED (SELECT m, m::text::model AS copy FROM fitted)
SELECT bool_and(predict(m, rings) = predict(copy, rings)) AS alike FROM copied, rings;

-- cluster writes the shapes.
SELECT size > 9900 AS a_third FROM cluster('rings', '{x,y}', algorithm => 'canopy', output => 'found');
SELECT drop_output('found');

-- Given thresholds find the rings, and wide ones merge them.
SELECT algorithm, given, o.*
  FROM (VALUES ('canopy', '{"t1": 0.2, "t2": 0.1}'::jsonb), ('canopy', '{"t2": 0.1}'),
			   ('canopy', '{"t1": 1.5}'), ('canopy', '{"t1": 0.4, "t2": 0.2, "link_distance": 0.1}'),
			   ('nnaf', '{"link_distance": 0.2}'), ('nnaf', '{"link_distance": 1e20}'))
	   AS calls(algorithm, given),
	   outcome(fit('rings', '{x,y}', algorithm => algorithm, options => given || '{"scale": "none"}'),
			   'rings') AS o;

-- link_distance is single linkage, a row exactly that far included; min_size makes the rest noise.
CREATE TABLE chain AS SELECT x::float8 FROM unnest('{0,1,2,3,4,6,7,8,20,21,40}'::int[]) AS x;
SELECT given, (SELECT array_agg(size) FROM centers(fit('chain', '{x}', algorithm => 'nnaf',
							  options => given || '{"scale": "none"}'))) AS sizes
  FROM unnest(ARRAY['{"link_distance": 1, "min_size": 1}', '{"link_distance": 1, "min_size": 3}',
					'{"link_distance": 2, "min_size": 2}', '{"link_distance": 1, "min_size": 99}']::jsonb[])
	   AS given;

-- One blob is one cluster in any number of dimensions, and almost none of it is noise.
SELECT fixtures.generate('blob' || dims, 4000, dims, k => 1) FROM unnest('{1,2,40}'::int[]) AS dims;
SELECT dims, count(*) AS clusters, sum(size) > 3900 AS kept
  FROM unnest('{1,2,40}'::int[]) AS dims,
	   centers(fit(('blob' || dims)::regclass, '{x}', algorithm => 'canopy'))
 GROUP BY dims ORDER BY dims;

-- Skewed blobs in 16 dimensions are found, and the noise among them is flagged.
SELECT fixtures.generate('blobs', 40000, k => 8, skew => 2, noise => 0.1);
WITH fitted AS MATERIALIZED (SELECT fit('blobs', '{x}', algorithm => 'canopy') AS m)
SELECT round(ari(CASE WHEN is_noise THEN 0 ELSE cluster END, truth)::numeric, 2) AS ari
  FROM fitted, blobs, assign(m, x);

-- Twelve rows close together far from a blob are a cluster, and one gross outlier is not.
INSERT INTO blob2 SELECT 5000 + i, 2, ARRAY[5 + i % 4 * 0.01, 5 + i / 4 * 0.01] FROM generate_series(0, 11) i;
INSERT INTO blob2 VALUES (6000, 0, '{1e6, 0}');
SELECT cluster, round(center[1]) = 5 AS far, size = 12 AS twelve
  FROM centers(fit('blob2', '{x}', algorithm => 'canopy'));

-- Heaps of equal rows away from a blob are clusters, not noise.
INSERT INTO blob2 SELECT 7000 + i, 3, ARRAY[-1 - (i < 40)::int, -1] FROM generate_series(0, 2039) i;
SELECT size, center FROM centers(fit('blob2', '{x}', algorithm => 'canopy')) WHERE center[2] < 0;

-- Equal rows, a few repeated values, and the smallest tables.
CREATE TABLE tiny (x float8);
CREATE VIEW tiny_sizes AS
	SELECT array_agg(size) AS sizes FROM centers(fit('tiny', '{x}', algorithm => 'canopy'));
INSERT INTO tiny VALUES (0);
TABLE tiny_sizes;
INSERT INTO tiny VALUES (1);
TABLE tiny_sizes;
INSERT INTO tiny VALUES (10), (11);
TABLE tiny_sizes;
TRUNCATE tiny;
INSERT INTO tiny SELECT 7 FROM generate_series(1, 50);
TABLE tiny_sizes;
INSERT INTO tiny SELECT 9 FROM generate_series(1, 30);
TABLE tiny_sizes;

-- A category divides a shape.
CREATE VIEW tagged AS SELECT x, y, id % 2 = 0 AS even, truth * 2 + id % 2 AS truth FROM rings;
SELECT * FROM outcome(fit('tagged', '{x,y,even}', algorithm => 'canopy'), 'tagged');

-- Workers do not change the model.
SET max_parallel_workers_per_gather = 0;
SELECT m::text = fit('rings', '{x,y}', algorithm => 'canopy')::text AS same FROM fitted;

-- The number of clusters cannot be given.
SELECT fit('rings', '{x,y}', 3, 'canopy');

DROP VIEW tiny_sizes, tagged;
DROP FUNCTION outcome;
DROP TABLE rings, fitted, chain, blob1, blob2, blob40, blobs, tiny;
