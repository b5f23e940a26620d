-- k-means reaches the costs that other tools reach with ten starts.
SELECT plan(2);

-- Unlike evaluate's, this cost counts the rows that are flagged as noise.
CREATE FUNCTION whole_cost(model lshsample.model, source text) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
	total float8;
BEGIN
	EXECUTE format('SELECT sum((lshsample.assign($1, r)).distance ^ 2) FROM %I AS r', source)
	   INTO total USING model;
	RETURN total;
END $$;

CREATE FUNCTION worst_cost(source text, k int) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
	features text[] := fixtures.load(source);
BEGIN
	RETURN max(whole_cost(model, source))
	  FROM generate_series(1, 3) AS seed,
		   lshsample.fit(source, features, k, prune => false, seed => seed,
						 options => '{"balance": 0, "scale": "none"}') AS model;
END $$;

-- From scikit-learn 1.9.1: KMeans(k, n_init=10, random_state=0) on the unscaled features.
CREATE TABLE best_of_ten (source, k, cost) AS VALUES
	('a3', 50, 3.101148e10), ('aggregation', 7, 11000.44), ('compound', 6, 3865.942),
	('dim032', 16, 232535.1), ('flame', 2, 3123.768), ('glass', 6, 336.2686), ('iris', 3, 78.94084),
	('pendigits', 10, 4.930155e7), ('s4', 15, 1.570515e13), ('shuttle', 7, 4.344509e8),
	('transfusion', 2, 6.777496e8), ('unbalance', 8, 2.144921e11), ('wine', 3, 2370690);

SELECT CASE WHEN fixtures.has_data()
	   THEN is_empty('SELECT source FROM best_of_ten WHERE worst_cost(source, k) > 1.01 * cost',
					 'the cost is within 1% of the best of ten runs of scikit-learn')
	   ELSE skip('the public sets are absent') END;

-- Long rows take the path through bytes, and overlap enough that seeds alone miss some clusters.
SELECT fixtures.generate('topics', 12000, dims => 80, k => 60, skew => 0.5, sigma => 0.2);
SELECT cmp_ok(whole_cost(lshsample.fit('topics', '{x}', 60, sampler => 'none'), 'topics'), '<=',
			  (SELECT sum((lshsample.assign(model, x)).distance ^ 2)
				 FROM topics, lshsample.from_centers(fixtures.true_centers('topics')) AS model),
			  'long rows cost no more than around their true centres');

SELECT * FROM finish();
