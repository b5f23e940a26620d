# A run that swaps storage counts as a write for serializable transactions.
# The editor changes the source according to labels that the run, which does not see that change,
# then replaces.  No serial order gives that result, so the run must fail.

setup
{
	CREATE TABLE points AS SELECT id, id % 2 * 10::float8 AS x FROM generate_series(1, 100) AS id;
	ALTER TABLE points ADD PRIMARY KEY (id);
	CREATE FUNCTION run() RETURNS text LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM lshsample.cluster('points', ARRAY['x'], 2, output => 'out');
		RETURN 'ran';
	EXCEPTION WHEN serialization_failure THEN
		RETURN 'must be retried';
	END $$;
	SELECT run();
}

teardown
{
	SELECT lshsample.drop_output('out');
	DROP FUNCTION run;
	DROP TABLE points;
}

session editor
step edit
{
	BEGIN ISOLATION LEVEL SERIALIZABLE;
	DELETE FROM points WHERE id = (SELECT min(id) FROM out WHERE cluster = 1);
	COMMIT;
}

session runner
step begin { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM points; }
step run { SELECT run(); }
step rollback { ROLLBACK; }

permutation begin edit run rollback
permutation edit begin run rollback
