# Two runs at once leave one whole result, at every isolation level.

setup
{
	CREATE TABLE points AS
	SELECT id, id % 3 * 10 + id % 10 / 10::float8 AS x FROM generate_series(1, 300) AS id;
	ALTER TABLE points ADD PRIMARY KEY (id);
	CREATE FUNCTION run(k int, options jsonb DEFAULT NULL) RETURNS bigint LANGUAGE sql
	RETURN (SELECT count(*) FROM lshsample.cluster('points', ARRAY['x'], k, prune => false,
												   output => 'out', options => options));
}

teardown
{
	SELECT lshsample.drop_output('out');
	DROP FUNCTION run;
	DROP TABLE points;
}

session one
step first { SELECT run(1); }
step add_column { ALTER TABLE out ADD note text; }
step begin { BEGIN; }
step run_two { SELECT run(2); }
step commit { COMMIT; }
step rollback { ROLLBACK; }
step read
{
	SELECT count(*) AS rows, count(DISTINCT cluster) AS labels,
		   (SELECT count(*) FROM out_centers) AS centers,
		   (SELECT k FROM out_runs ORDER BY run DESC LIMIT 1) AS k,
		   (SELECT array_agg(run ORDER BY run) FROM out_runs) AS runs
	  FROM out;
}

session other
step committed { BEGIN ISOLATION LEVEL READ COMMITTED; SELECT FROM points LIMIT 0; }
step repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM points LIMIT 0; }
step serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT FROM points LIMIT 0; }
step peek { SELECT count(*) FROM out_centers; }
step run_three { SELECT run(3); }
step done { COMMIT; }

# Two first runs.
permutation committed begin run_two run_three commit done read
permutation repeatable begin run_two run_three commit done read
permutation serializable begin run_two run_three commit done read
permutation committed begin run_two run_three rollback done read

# Two reruns.
permutation first committed begin run_two run_three commit done read
permutation first repeatable begin run_two run_three commit done read
permutation first serializable begin run_two run_three commit done read

# Two reruns by DML: a snapshot that cannot see the first must retry.
permutation first add_column committed begin run_two run_three commit done read
permutation first add_column repeatable begin run_two run_three commit done read
permutation first add_column serializable begin run_two run_three commit done read

# The second has read the output, and so is in the way of the first, for which it must wait.
permutation first committed peek run_two run_three(*, run_two) done read
