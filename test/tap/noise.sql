-- Clusters found and noise flagged with default arguments, on generated and public data.
SET client_min_messages = warning;
SELECT no_plan();
SELECT fixtures.reseed(1, 1);

CREATE FUNCTION normal() RETURNS float8 LANGUAGE sql
RETURN sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random());

-- Check a fit of the generated table t.  "noise" is the least share of its noise to be flagged.
CREATE FUNCTION check_fit(what text, k int, clusters int, noise float8, others float8 DEFAULT 0.001)
RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	model lshsample.model := lshsample.fit('t', '{x}', k);
	flagged record;
BEGIN
	SELECT avg(is_noise::int) FILTER (WHERE truth = 0)::float8 AS noise,
		   avg(is_noise::int) FILTER (WHERE truth > 0)::float8 AS others
	  INTO flagged FROM t, lshsample.assign(model, x);
	IF clusters IS NOT NULL THEN
		RETURN NEXT is(fixtures.found('t', model), clusters, what || ': clusters found');
	END IF;
	IF noise IS NOT NULL THEN
		RETURN NEXT cmp_ok(flagged.noise, '>=', noise, what || ': noise flagged');
	END IF;
	RETURN NEXT cmp_ok(flagged.others, '<', others, what || ': other rows flagged');
END $$;

SELECT fixtures.generate('t', 60000, skew => 2, seed => 11);
SELECT check_fit('skew 2', 20, 20, NULL);
SELECT check_fit('k too small', 5, NULL, NULL);
SELECT fixtures.generate('t', 60000, skew => 2, noise => 0.05, sorted => true, seed => 12);
SELECT check_fit('5% noise, sorted', 20, 20, 0.9);
SELECT check_fit('k too large', 40, 20, 0.9);
SELECT check_fit('k chosen', NULL, 20, 0.9);
SELECT fixtures.generate('t', 60000, dims => 5, skew => 2, noise => 0.05, seed => 13);
SELECT check_fit('5 dimensions', 20, 20, 0.9);
SELECT fixtures.generate('t', 30000, dims => 64, skew => 2, noise => 0.05, seed => 14);
SELECT check_fit('64 dimensions', 20, 20, 0.9);
SELECT fixtures.generate('t', 60000, skew => 2, noise => 0.2, seed => 15);
SELECT check_fit('20% noise', 20, 20, 0.9);
SELECT fixtures.generate('t', 100000, skew => 2.5, noise => 0.05, seed => 16);
SELECT check_fit('skew 2.5', 20, 20, 0.9);
SELECT fixtures.generate('t', 60000, skew => 1, noise => 0.6, seed => 17);
SELECT check_fit('60% noise', 20, 20, 0.9);
SELECT fixtures.generate('t', 40000, k => 200, noise => 0.05, seed => 18);
SELECT check_fit('200 clusters', 200, 200, 0.9);
SELECT fixtures.generate('t', 1000, dims => 8, k => 5, noise => 0.1, seed => 19);
SELECT check_fit('1,000 rows', 5, 5, 0.9, 0.005);

-- A quarter of this noise lies inside the clusters.
SELECT fixtures.generate('t', 60000, dims => 2, k => 10, skew => 1, noise => 0.05, seed => 20);
SELECT check_fit('2 dimensions', 10, 10, 0.6);
SELECT fixtures.generate('t', 30000, dims => 2, k => 10, skew => 1, noise => 0.01, seed => 24);
SELECT check_fit('2 dimensions, thin noise', 10, 10, 0.6);

SELECT fixtures.generate('t', 60000, k => 10, skew => 2, noise => 0.05, seed => 21);
UPDATE t SET x = ARRAY(SELECT value + 0.158 * normal() FROM unnest(x) AS value) WHERE truth = 2;
SELECT check_fit('one cluster 8 times as wide', 10, 10, 0.7, 0.005);

-- Student's t with 2 degrees of freedom.
SELECT fixtures.generate('t', 40000, dims => 2, k => 6, sigma => 0.01, seed => 22);
UPDATE t SET x = ARRAY(SELECT (centers)[truth][j] + (x[j] - (centers)[truth][j]) / 2 / sqrt(-ln(draw))
						 FROM generate_series(1, 2) AS j)
  FROM (SELECT id AS drawn, 1 - random() AS draw FROM t) AS draws, fixtures.true_centers('t') AS centers
 WHERE id = drawn;
SELECT check_fit('heavy tails', 6, 6, NULL, 0.025);

-- A peak in a broader mass does not make the mass noise.
SELECT fixtures.generate('t', 20000, dims => 8, k => 1, seed => 23);
UPDATE t SET x = ARRAY(SELECT value + normal() FROM unnest(x) AS value) WHERE id % 10 < 7;
SELECT check_fit('an idle state', 3, NULL, NULL, 0.01);
UPDATE t SET x = CASE WHEN id % 10 < 6 THEN '{0,0}' ELSE ARRAY[normal(), normal()] END;
SELECT check_fit('mostly zeros', 3, NULL, NULL, 0.01);
UPDATE t SET x = ARRAY[id % 3 * 10 - 0.5 * ln(1 - random())];
SELECT check_fit('exponential tails on a line', 3, NULL, NULL, 0.02);
UPDATE t SET x = ARRAY[CASE WHEN id % 5 > 0 THEN 0 ELSE -2 * ln(1 - random()) END, normal()];
SELECT check_fit('a column of 80% zeros', 3, NULL, NULL, 0.01);
DELETE FROM t WHERE id > 3000;
UPDATE t SET x = ARRAY[-ln(1 - random()), -ln(1 - random())];
SELECT check_fit('one skewed mass', 3, NULL, NULL, 0.015);
DELETE FROM t WHERE id > 200;
UPDATE t SET x = ARRAY[round(normal()), round(normal())];
SELECT check_fit('a small lattice', 3, NULL, NULL, 0.015);

-- With no k to go by, a thin ring around a dense blob is kept, and far rows are not.
CREATE TABLE shape AS
SELECT id, radius * cos(angle) + 0.2 * normal() AS x, radius * sin(angle) + 0.2 * normal() AS y
  FROM (SELECT id, 2 * pi() * random() AS angle,
			   CASE WHEN id <= 3 THEN 1000 * id WHEN id % 10 = 0 THEN 10 ELSE 0 END AS radius
		  FROM generate_series(1, 10000) AS id) AS polar;
SELECT ok(count(*) > 9950 AND min((item).id) > 3, 'sample keeps a ring and prunes outliers')
  FROM lshsample.sample(NULL::shape, '{x,y}', 10000, options => '{"scale": "none"}');

CREATE FUNCTION check_public() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	listed record;
	model lshsample.model;
	figure float8;
BEGIN
	IF NOT fixtures.has_data() THEN
		RETURN NEXT skip('the public sets are absent');
		RETURN;
	END IF;
	FOR listed IN SELECT * FROM fixtures.public_sets() WHERE all_numeric AND rows < 60000 LOOP
		PERFORM fixtures.load(listed.name);
		model := lshsample.fit(listed.name::regclass, listed.features,
							   coalesce(nullif(listed.classes, 0), 5));
		EXECUTE format('SELECT avg(is_noise::int) FROM %I AS r, lshsample.assign($1, r)', listed.name)
		   INTO figure USING model;
		RETURN NEXT cmp_ok(figure, '<=', 0.05::float8, listed.name || ': flagged');
		IF listed.name = 'unbalance' THEN
			RETURN NEXT is((lshsample.evaluate(model, 'unbalance', 'label')).ari, 1::float8, 'unbalance: ARI');
		END IF;
	END LOOP;
END $$;
SELECT check_public();

SELECT * FROM finish();
