# A reader sees one whole run, at every isolation level, and never deadlocks with a run.
# The first run has two clusters and the second has three.

setup
{
	CREATE TABLE points AS
	SELECT id, id % 3 * 10 + id % 10 / 10::float8 AS x FROM generate_series(1, 300) AS id;
	ALTER TABLE points ADD PRIMARY KEY (id);
	CREATE FUNCTION run(k int, options jsonb DEFAULT NULL) RETURNS bigint LANGUAGE sql
	RETURN (SELECT count(*) FROM lshsample.cluster('points', ARRAY['x'], k, prune => false,
												   output => 'out', options => options));
	SELECT run(2);
}

teardown
{
	SELECT lshsample.drop_output('out');
	DROP FUNCTION run;
	DROP TABLE points;
}

session reader
step committed { BEGIN ISOLATION LEVEL READ COMMITTED; SELECT FROM points LIMIT 0; }
step repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM points LIMIT 0; }
step serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT FROM points LIMIT 0; }
step read
{
	SELECT count(*) AS rows, count(DISTINCT cluster) AS labels,
		   (SELECT count(*) FROM out_centers) AS centers,
		   (SELECT k FROM out_runs ORDER BY run DESC LIMIT 1) AS k
	  FROM out;
}
step read_centers { SELECT count(*) AS centers FROM out_centers; }
step read_labels { SELECT count(*) AS rows, count(DISTINCT cluster) AS labels FROM out; }
step done { COMMIT; }

session runner
step add_column { ALTER TABLE out ADD note text; }
step first_view { SELECT run(2, jsonb_build_object('labels', 'view')); }
step impatient { SET lock_timeout = '20ms'; }
step begin { BEGIN; }
step run { SELECT run(3); }
step run_view { SELECT run(3, jsonb_build_object('labels', 'view')); }
step commit { COMMIT; }
step wait { }
step rollback { ROLLBACK; }
teardown { RESET lock_timeout; }

# A snapshot from before a run that swaps storage.
permutation committed run read done
permutation repeatable run read done
permutation serializable run read done

# A reader that arrives during the swap waits for it.
permutation committed begin run read commit done
permutation repeatable begin run read commit done
permutation serializable begin run read commit done
permutation repeatable begin run read rollback done

# A run waits for a reader, whichever table it reads first.
permutation committed read_centers run read_labels done read
permutation repeatable read_centers run read_labels done read
permutation serializable read_centers run read_labels done read
permutation repeatable read_labels run read_centers done read

# A run that cannot wait uses DML.
permutation impatient committed read run(*) wait read done read
permutation impatient repeatable read run(*) wait read done read
permutation impatient serializable read run(*) wait read done read

# DML holds up no reader.
permutation add_column committed begin run read commit read done
permutation add_column repeatable begin run read commit read done
permutation add_column serializable begin run read commit read done

# A labels view agrees with the centres.
permutation first_view committed run_view read done
permutation first_view repeatable run_view read done
permutation first_view serializable run_view read done
