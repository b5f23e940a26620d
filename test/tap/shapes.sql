-- Canopy, NNAF and affinity propagation on the public sets.
SELECT no_plan();
SELECT fixtures.reseed(1, 1);

CREATE FUNCTION normal() RETURNS float8 LANGUAGE sql
RETURN sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random());

-- Whole numbers, zeros and tails make neither clusters nor much noise.
CREATE TABLE plain AS
SELECT id, normal() AS a, normal() AS b, round(normal()) AS whole, id % 5 AS across, id / 5 % 5 AS down,
	   id % 3 * 20 + round(normal()) AS three, floor(-2 * ln(1 - random())) AS counted,
	   greatest(0, -ln(5 - 5 * random())) AS zeros, id % 4 * 10 AS grade
  FROM generate_series(1, 3000) AS id;
SELECT ok(jsonb_array_length(model -> 'clusters') = k AND (model -> 'noise_rows')::int < 60, what)
  FROM (VALUES ('{a}'::text[], 1, 'one Gaussian column'), ('{whole}', 1, 'the same, rounded'),
			   ('{across,down}', 1, 'a full lattice'), ('{three,counted}', 3, 'three clusters of whole numbers'),
			   ('{zeros}', 1, 'a column of 80% zeros'), ('{zeros,a}', 1, 'the same beside another'),
			   ('{grade}', 4, 'four values, equally common')) AS cases (features, k, what),
	   CAST(lshsample.fit('plain', features, algorithm => 'canopy') AS jsonb) AS model;

SELECT cmp_ok(count(*) FILTER (WHERE jsonb_array_length(model::jsonb -> 'clusters') > 1), '<=', 2::bigint,
			  'of 75 Gaussians of 40 rows, hardly any is split')
  FROM (SELECT lshsample.kmeans(ROW(a, b), NULL, '{"algorithm": "canopy"}') AS model
		  FROM plain GROUP BY id % 75) AS fits;

-- Noise counts as one more class, among the labels and in the result.
CREATE FUNCTION agreement(name text, algorithm text, seed int) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
	m lshsample.model := lshsample.fit(name::regclass, '{x,y}', algorithm => algorithm, seed => seed);
	result float8;
BEGIN
	EXECUTE format('SELECT lshsample.ari(CASE WHEN is_noise THEN 0 ELSE cluster END, label) '
				   'FROM %I AS t, lshsample.assign($1, t)', name) INTO result USING m;
	RETURN result;
END $$;

CREATE TABLE shape_sets AS
	SELECT name, CASE WHEN fixtures.has_data() THEN fixtures.load(name) END AS features
	  FROM unnest('{aggregation,spiral,jain,flame,compound,chameleon_t4_8k}'::text[]) AS name;

SELECT CASE WHEN features IS NULL THEN skip('the public sets are absent')
	   ELSE cmp_ok((SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY agreement(name, algorithm, seed))
					  FROM generate_series(0, 4) AS seed),
				   '>=', 0.9::float8, format('%s finds the shapes of %s', algorithm, name)) END
  FROM shape_sets, unnest('{canopy,nnaf}'::text[]) AS algorithm;

-- The counts are those of scikit-learn's AffinityPropagation on standardised columns.
CREATE FUNCTION exemplars(name text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
	features text[] := fixtures.load(name);
BEGIN
	RETURN (SELECT count(*) FROM lshsample.centers(lshsample.fit(name::regclass, features,
			algorithm => 'affinity', prune => false, options => '{"scale": "standard"}')));
END $$;

SELECT CASE WHEN fixtures.has_data()
	   THEN is(exemplars(name), exact::bigint, format('%s has the exact algorithm''s exemplars', name))
	   ELSE skip('the public sets are absent') END
  FROM (VALUES ('wine', 14), ('glass', 28), ('istanbul', 45)) AS known(name, exact);

SELECT * FROM finish();
