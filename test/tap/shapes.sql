-- Canopy, NNAF and affinity propagation on the public sets.
SELECT plan(15);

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
