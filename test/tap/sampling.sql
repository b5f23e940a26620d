-- Weighted sums over a sample estimate the table's without bias.
SELECT plan(8);
SET client_min_messages = warning;
SELECT fixtures.generate('rows', 20000, dims => 4, k => 6, skew => 2, noise => 0.05);
CREATE TABLE weighted AS SELECT *, 1 + id % 7 AS w FROM rows;

CREATE TABLE estimates AS
SELECT method, seed, sum(sample_weight) AS rows, sum(sample_weight * (item).x[1]) AS total,
	   sum(sample_weight * ((item).truth = 6)::int) AS rarest
  FROM (VALUES ('density', 'density', '{}'::jsonb), ('uniform', 'uniform', '{}'),
			   ('stratified', 'stratified', '{"strata": 24}'),
			   ('by weight', 'density', '{"weight_column": "w"}')) AS m (method, sampler, options),
	   generate_series(1, 120) AS seed,
	   lshsample.sample(NULL::weighted, '{x}', 400, sampler, false, seed, options => options)
 GROUP BY 1, 2;

-- Each mean is within four standard errors of the truth.
SELECT ok(abs(avg(e.rows) - t.rows) <= 4 * stddev(e.rows) / sqrt(count(*)) + 1e-6
		  AND abs(avg(e.total) - t.total) <= 4 * stddev(e.total) / sqrt(count(*))
		  AND abs(avg(e.rarest) - t.rarest) <= 4 * stddev(e.rarest) / sqrt(count(*)),
		  method || ' is unbiased')
  FROM estimates e,
	   (SELECT count(*) AS rows, sum(x[1]::float8) AS total, sum((truth = 6)::int) AS rarest FROM rows) t
 GROUP BY method, t.rows, t.total, t.rarest ORDER BY method;

SELECT cmp_ok(variance(total) FILTER (WHERE method = 'stratified'), '<',
			  variance(total) FILTER (WHERE method = 'uniform') / 2,
			  'strata at least halve the variance of a mean') FROM estimates;

SELECT ok(abs(avg(estimate) - (SELECT count(*) FROM rows WHERE truth > 0))
		  < 4 * stddev(estimate) / sqrt(count(*)) + 0.005 * 20000,
		  'a pruned sample estimates the rows that are not noise')
  FROM (SELECT sum(sample_weight) AS estimate
		  FROM generate_series(1, 20) AS seed, lshsample.sample(NULL::rows, '{x}', 1000, seed => seed)
		 GROUP BY seed) AS pruned;

-- Two properties of scaling and weights.
SELECT fixtures.generate('plain', 5000, dims => 3, k => 6, layout => 'columns', seed => 3);
CREATE VIEW moved AS SELECT id, c1 * 1000 + 5e8 AS c1, c2 / 4096 AS c2, 7 - c3 AS c3 FROM plain;
SELECT is(lshsample.ari(lshsample.predict(a, plain), lshsample.predict(b, moved)), 1::float8,
		  'shifting and rescaling columns changes no label')
  FROM lshsample.fit('plain', '{c1,c2,c3}', 6) a, lshsample.fit('moved', '{c1,c2,c3}', 6) b,
	   plain JOIN moved USING (id);

CREATE VIEW doubled AS SELECT c1, c2, c3, 1 + id % 2 AS w FROM plain;
CREATE VIEW repeated AS SELECT c1, c2, c3 FROM doubled, generate_series(1, w);
SELECT cmp_ok(lshsample.ssec(
		lshsample.fit('doubled', '{c1,c2,c3}', 6, prune => false, options => '{"weight_column": "w"}'),
		(SELECT array_agg(center)
		   FROM lshsample.centers(lshsample.fit('repeated', '{c1,c2,c3}', 6, prune => false)))),
	'<', 1e-20::float8, 'a weight of 2 is a repeated row');

SELECT * FROM finish();
