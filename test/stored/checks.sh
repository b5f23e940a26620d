# shellcheck shell=bash
# Checking that what test/stored/create.sql made is still whole after a move.

# Each query digests what one kind of object holds, or what it answers.
stored_digest() {
	sql "$1" 'SET enable_seqscan = off' \
		"SELECT count(*) || ' rows, ' || md5(string_agg(r::text, '' ORDER BY r::text)) FROM ($2) AS r"
}

declare -A stored_queries=(
	['models']='TABLE models'
	['labels from the models']='SELECT name, id, lshsample.assign(model, x) FROM models, readings AS x'
	['sketches']='TABLE sketches'
	['models from merged sketches']='SELECT lshsample.fit_sketch(lshsample.merge(uniform ORDER BY site), 3),
		lshsample.fit_sketch(lshsample.merge(biased ORDER BY site), 6) FROM sketches'
	['stored bucket keys']='SELECT id, keys FROM items WHERE keys = lshsample.cosine_buckets(x, 12, 4)'
	['rows from a B-tree of keys']='SELECT id, lshsample.bucket(x, 2) FROM items
		WHERE lshsample.bucket(x, 2) = lshsample.bucket(ARRAY[0.25, 2, 18], 2)'
	['rows from a GIN index of keys']='SELECT id FROM items
		WHERE lshsample.buckets(x, 2) && lshsample.buckets(ARRAY[0.85, 3.6, 24], 2)'
	['labels']='TABLE regimes'
	['centres']='TABLE regimes_centers'
	['runs']='TABLE regimes_runs'
	['labels in a view']='TABLE computed'
	['rows of a view on the labels']='TABLE faulty'
)
declare -A stored_before

# store NAME
store() {
	local what
	sql "$1" '\o /dev/null' '\i test/stored/create.sql'
	for what in "${!stored_queries[@]}"; do
		stored_before[$what]=$(stored_digest "$1" "${stored_queries[$what]}")
	done
}

# check_stored NAME EVENT
check_stored() {
	local what
	for what in "${!stored_queries[@]}"; do
		is "$(stored_digest "$1" "${stored_queries[$what]}")" "${stored_before[$what]}" \
			"$what are the same after $2"
	done
	is "$(sql "$1" "SELECT count(*) FROM lshsample.cluster('readings', output => 'regimes')" \
		'SELECT max(run) FROM regimes_runs' | xargs)" '6 2' "the result can be refreshed after $2"
	is "$(stored_digest "$1" 'TABLE regimes')" "${stored_before[labels]}" \
		"refreshing changes no label after $2"
	is "$(sql "$1" "SELECT lshsample.drop_output('computed')" \
		"SELECT to_regclass('computed_runs') IS NULL" | xargs)" t "a result can be dropped after $2"
}
