#!/usr/bin/env bash
# Tables behind postgres_fdw.  Two servers hold two databases each, which makes four shards.
. test/scenario.sh
require_extension postgres_fdw

for name in main east west; do
	start_server $name
done
install_fixtures main
sql main 'CREATE EXTENSION postgres_fdw'

server_of=(- east west east west)

# on_shard NUMBER QUERY...
on_shard() {
	PGDATABASE=shard$1 sql "${server_of[$1]}" "${@:2}"
}

for i in 1 2 3 4; do
	sql "${server_of[i]}" "CREATE DATABASE shard$i"
	on_shard $i 'CREATE EXTENSION lshsample'
	sql main "CREATE SERVER s$i FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$(host "${server_of[i]}")',
			dbname 'shard$i', extensions 'lshsample')" \
		"CREATE USER MAPPING FOR PUBLIC SERVER s$i OPTIONS (user 'postgres', password_required 'false')"
done

# spread TABLE NAME PLACE...: copy TABLE to the partitioned table NAME, 10,000 ids a partition.  A
# place is the number of a shard, or "here".
spread() {
	local part=0 place bounds columns
	columns=$(sql main "SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
		FROM pg_attribute WHERE attrelid = '$1'::regclass AND attnum > 0")
	sql main "CREATE TABLE $2 ($columns) PARTITION BY RANGE (id)"
	for place in "${@:3}"; do
		part=$((part + 1))
		bounds="PARTITION OF $2 FOR VALUES FROM ($((part * 10000 - 9999))) TO ($((part * 10000 + 1)))"
		if [ "$place" = here ]; then
			sql main "CREATE TABLE $2_$part $bounds" "INSERT INTO $2 SELECT * FROM $1 WHERE (id + 9999) / 10000 = $part"
			continue
		fi
		sql main "COPY (SELECT * FROM $1 WHERE (id + 9999) / 10000 = $part) TO STDOUT" |
			on_shard "$place" "CREATE TABLE $2_$part ($columns)" "COPY $2_$part FROM STDIN"
		sql main "CREATE FOREIGN TABLE $2_$part $bounds SERVER s$place"
	done
}

# run QUERY...: with notices and errors, so that an unwanted notice fails the check.
run() {
	sql main "$@" 2>&1 || true
}

# agree CLAIM QUERY SHARDED WHOLE: the query gives the same for both tables, which stand for @.
agree() {
	is "$(run "${2//@/$3}")" "$(sql main "${2//@/$4}" 2>&1)" "$1"
}

mood="CREATE TYPE mood AS ENUM ('calm', 'busy', 'wild')"
for i in 1 2 3 4; do
	on_shard $i "$mood"
done
sql main "$mood" >/dev/null \
	"SELECT fixtures.generate('points', 40000, dims => 8, skew => 2, noise => 0.05, sorted => true)" \
	"SELECT fixtures.generate('plain', 30000, dims => 2, k => 4, layout => 'columns')" \
	"CREATE TABLE mixed AS SELECT id, truth, c1, c2::numeric(6, 4), 'site ' || truth % 2 AS site,
		(enum_range(NULL::mood))[truth % 3 + 1] AS mood, nullif(id % 50, 0)::int AS weight FROM plain" \
	"CREATE TABLE equal AS SELECT id, (id % 3)::float8 AS a, (id % 5 = 0)::int AS b FROM plain"
spread points sharded 1 2 3 4
spread mixed various 1 here 1 2
spread equal repeated 1 2 3

# A query is planned like a shard, and with a key the rows have the same ids wherever they lie.
sql main 'CREATE VIEW whole AS SELECT * FROM points OFFSET 0' 'CREATE VIEW whole_mixed AS SELECT * FROM mixed OFFSET 0'
keyed="sample_size => 4000, key => '{id}'"
fit="SELECT md5(lshsample.fit('@', '{x}', 20, $keyed)::text)"
sample="SELECT count(*), md5(string_agg(s::text, '' ORDER BY (item).id)) FROM lshsample.sample"

for key in "'{id}'" NULL; do
	is "$(run "SELECT fixtures.found('points', lshsample.fit('sharded', '{x}', 20, key => $key))")" 20 \
		"four shards of sorted, skewed and noisy rows give 20 of 20 clusters, with key $key"
done
agree 'the model is that of the same rows in one place' "$fit" sharded whole
agree 'without a key, a seed gives the same model again' \
	"SELECT md5(lshsample.fit('@', '{x}', 20, sample_size => 4000)::text)" sharded sharded
by_sampler="SELECT md5(lshsample.fit('@', '{x}', 5, sampler => 'none', key => '{id}')::text)"
for sampler in uniform stratified; do
	agree "sampler $sampler" "${by_sampler/none/$sampler}" sharded whole
done
ok 'sampler none reads the rows, and says so' \
	matches "$(run "${by_sampler/@/sharded}")" "*over the network*$(sql main "${by_sampler/@/whole}")"
agree 'refine passes' "${fit/$keyed/$keyed, options => \'{\"refine_passes\": 2\}\'}" sharded whole
agree 'sample' "$sample(NULL::@, '{x}', 500, key => '{id}') AS s" sharded whole
is "$(run "SELECT count(DISTINCT (item).id), count(DISTINCT ((item).id - 1) / 10000)
	FROM lshsample.sample(NULL::sharded, '{x}', 500, 'uniform')")" '500|4' 'sample without a key'
agree 'evaluate' "SELECT rows, cost, accuracy, ari
	FROM lshsample.evaluate(lshsample.fit('points', '{x}', 5), '@', 'truth')" sharded whole

features="'{c1,c2,site,mood}'"
agree 'columns, categories and weights; a local, an empty and two partitions on one server' \
	"SELECT md5(lshsample.fit('@', $features, 4, $keyed, options => '{\"weight_column\": \"weight\"}')::text)" \
	various whole_mixed
agree 'strata by a column' "$sample(NULL::@, '{c1,c2}', 300, 'stratified', key => '{id}',
	options => '{\"by\": [\"mood\"]}') AS s" various whole_mixed
agree 'a key that holds an enum, whose oids differ between servers' \
	"$sample(NULL::@, '{c1,c2}', 300, 'uniform', key => '{mood,id}') AS s" various whole_mixed
is "$(run "SELECT k FROM lshsample.choose_k('various', '{c1,c2}', '{2,4,6}') WHERE chosen")" 4 'choose_k'
rows="SELECT round(sum(size), -2) FROM lshsample.centers(lshsample.fit('@', '{c1,c2}', 4, sample_size => 1000, prune => false))"
is "$(run "${rows/@/various}")" 30000 'the same partitions without a key'
is "$(run "${rows/@/various_1}")" 10000 'one foreign table alone'
contains "$(run "${rows/@/various_4}")" 'no ' 'an empty one is refused as a table would be'
shares="SELECT string_agg(round(share::numeric, 1)::text, ' ' ORDER BY share)
	FROM lshsample.centers(lshsample.fit('@', '{b}', 2, sample_size => 2000))"
is "$(run "${shares/@/repeated}")" '0.2 0.8' 'equal rows are told apart by their addresses'
contains "$(run "SELECT lshsample.fit('repeated', '{b}', 2, key => '{a}')")" 'is not unique' 'a false key is refused'

sql main "CREATE VIEW one_twice AS SELECT CASE id WHEN 2 THEN 1 ELSE id END AS id, CASE id WHEN 2 THEN 0 END AS a, b FROM repeated"
contains "$(run "SELECT (item).* FROM lshsample.sample(NULL::one_twice, '{a}', 10, 'uniform', key => '{id}')")" 'is not unique' \
	'so is one that a sampled row shares with a row that was left out'

sql main >/dev/null "SELECT fixtures.generate('broad', 1500, dims => 120, k => 3, layout => 'columns')" \
	'UPDATE broad SET c7 = NULL WHERE id = 9' 'CREATE VIEW whole_broad AS SELECT * FROM broad OFFSET 0' \
	"CREATE TABLE texts AS SELECT id, to_tsvector('simple', 'topic' || truth || ' word' || id % 7) AS terms FROM plain" \
	'CREATE VIEW whole_texts AS SELECT * FROM texts OFFSET 0'
spread broad wide 1
spread texts worded 1 2 3
agree 'more columns than a function takes' \
	"SELECT md5(lshsample.fit('@', fixtures.columns(120), 3, key => '{id}')::text)" wide whole_broad
agree 'sparse rows' "SELECT md5(lshsample.fit('@', '{terms}', 4, $keyed)::text)" worded whole_texts

on_shard 1 'CREATE VIEW seen AS SELECT * FROM various_1' 'CREATE VIEW alike AS SELECT b FROM repeated_1'
sql main 'CREATE FOREIGN TABLE seen (c1 float8, c2 numeric) SERVER s1' 'CREATE FOREIGN TABLE alike (b int) SERVER s1'
is "$(run "${rows/@/seen}")" 10000 'a remote view'
contains "$(run "${shares/@/alike}")" $'Pass a key.\n0.2 0.8' 'a remote view of equal rows is read, with a notice'

on_shard 1 'CREATE TABLE parts (id int, a int) PARTITION BY RANGE (id)' 'CREATE TABLE parts_1 PARTITION OF parts DEFAULT' \
	'CREATE TABLE parts_2 PARTITION OF parts FOR VALUES FROM (1) TO (51)' \
	'INSERT INTO parts SELECT id, CASE WHEN id > 50 THEN id END FROM generate_series(1, 6000) AS id'
sql main 'CREATE FOREIGN TABLE parts (id int, a int) SERVER s1'
is "$(run "SELECT count(*), count(DISTINCT (item).a) FROM lshsample.sample(NULL::parts, '{a}', 3000, 'uniform')")" '3000|3000' \
	'a row is not taken for one with its address in another partition on the shard'

# Views.
shown="SELECT id, c1 * 2 AS \"Twice\", c2, mood FROM @ WHERE id % 7 > 0 AND c1 > '-1234.5678901234567'::float8
	AND date '2000-01-01' + truth < now()::date - 30"
sql main "CREATE VIEW some_rows AS ${shown/@/various}" "CREATE VIEW some_here AS ${shown/@/whole_mixed}" \
	'CREATE VIEW fewer AS SELECT * FROM some_rows WHERE id >= 10001' 'CREATE VIEW fewer_here AS SELECT * FROM some_here WHERE id >= 10001' \
	'CREATE VIEW only_here AS SELECT * FROM various WHERE id BETWEEN 10001 AND 20000' \
	"CREATE VIEW calm AS SELECT * FROM various_1 WHERE mood = 'calm'" 'CREATE VIEW fenced AS SELECT * FROM various OFFSET 0'
of_view="SET extra_float_digits = -5; SELECT md5(lshsample.fit('@', '{Twice,c2,mood}', 4, $keyed)::text)"
agree 'shards apply the filter and the columns of a view' "$of_view" some_rows some_here
agree 'and of a view of a view' "$of_view" fewer fewer_here
agree 'a sample of a view' "$sample(NULL::@, '{Twice}', 300, 'uniform', key => '{id}') AS s" fewer fewer_here
sql east "ALTER DATABASE shard1 SET log_statement = 'all'"
is "$(run "SELECT rows FROM lshsample.evaluate(lshsample.fit('some_here', '{Twice}', 2), 'fewer')")" 17143 'a view without a key'
is "$(grep -oE 'scan_part.* FROM public.various_. WHERE' "$(host east)/log" | grep -o 'various_.')" various_3 \
	'is scanned on the shards that it does not rule out'
sql east 'ALTER DATABASE shard1 RESET log_statement'
: >"$(host east)/log"
is "$(run "${rows/@/only_here}")" 10000 'a view of a local partition'
ok 'a filter that cannot be sent gets a notice' matches "$(run "${rows/@/calm}")" \
	"*over the network*$(sql main "SELECT round(count(*), -2) FROM calm")"
ok 'so does a view that is not simple' matches "$(run "${rows/@/fenced}")" '*rows of public.fenced over the network*30000'

# Labels are written here.
cluster="SELECT count(*) FROM lshsample.cluster('sharded', '{x}', 20, $keyed, output => 'out')"
result="SELECT count(*), md5(string_agg(out::text, '' ORDER BY id)), (SELECT count(*) FROM out_runs) FROM out"
mislabelled="SELECT count(*), count(*) FILTER (WHERE cluster <> lshsample.predict((SELECT lshsample.current_model('@')), x))
	FROM @ JOIN points USING (id)"
is "$(run "$cluster" "${mislabelled//@/out}")" $'20\n40000|0' 'cluster labels every row'
is "$(run "SELECT count(*) FROM lshsample.label(lshsample.fit('points', '{x}', 3), 'sharded', 'shown')" \
	'SELECT count(*), count(DISTINCT cluster) FROM shown')" $'3\n40000|3' 'label without a key makes a view'
before=$(sql main "$result")

# What the shards are asked.
sql east "ALTER DATABASE shard1 SET log_statement = 'all'"
sql main "${fit/@/sharded}" "$sample(NULL::sharded, '{x}', 500) AS s" >/dev/null 2>&1
is "$(grep -c 'SELECT lshsample.scan_part' "$(host east)/log")" 4 'a shard is asked for a pilot and a sketch in each call'
ok 'and for little else: few fetches of at most 100 rows' test "$(grep -c 'FETCH 100 ' "$(host east)/log")" -lt 20
sql east 'ALTER DATABASE shard1 RESET log_statement'

# A scan of "stalling" waits on each shard for as long as an advisory lock is held there.
sql main 'CREATE TABLE stalling (id bigint, x real[]) PARTITION BY RANGE (id)'
for i in 1 2; do
	on_shard $i "CREATE FUNCTION stall(id bigint) RETURNS bigint LANGUAGE sql
			RETURN CASE WHEN id % 10000 = 5000 THEN id + length(pg_advisory_xact_lock_shared(1)::text) ELSE id END" \
		"CREATE VIEW stalling_$i AS SELECT stall(id) AS id, x FROM sharded_$i"
	sql main "CREATE FOREIGN TABLE stalling_$i PARTITION OF stalling
		FOR VALUES FROM ($((i * 10000 - 9999))) TO ($((i * 10000 + 1))) SERVER s$i"
done
waiting='FROM pg_locks WHERE NOT granted'

start_stalled() {
	local i
	for i in 1 2; do
		PGAPPNAME=holder on_shard $i 'SELECT pg_advisory_lock(1), pg_sleep(600)' >/dev/null 2>&1 &
		wait_until "${server_of[i]}" "SELECT count(*) = 1 FROM pg_locks WHERE locktype = 'advisory'"
	done
	PGAPPNAME=runner run "${cluster/sharded/stalling}" >"$scratch/run" &
	wait_until east "SELECT count(*) = 1 $waiting" && wait_until west "SELECT count(*) = 1 $waiting"
}

# release SERVER...: and wait for the run to end.
release() {
	local name
	for name; do
		sql "$name" "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'holder'" >/dev/null
	done
	wait
}

ok 'shards work at the same time' start_stalled
sql main "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'runner'" >/dev/null
for name in east west; do
	ok "cancelling the run stops the scan on $name" wait_until $name "SELECT count(*) = 0 $waiting"
done
release east west
is "$(sql main "$result")" "$before" 'and leaves the old result'

start_stalled
sql west "SELECT pg_cancel_backend(pid) $waiting" >/dev/null
release east west
contains "$(cat "$scratch/run")" 'shard public.stalling_2 on server s2' 'a shard that cancels its scan is named'

start_stalled
stop_server west immediate
release east
contains "$(cat "$scratch/run")" 'shard public.stalling_2 on server s2' 'a shard that is lost in a scan is named'
contains "$(run "$cluster")" 'server "s2"' 'so is a server that is down at the start'
is "$(sql main "$result")" "$before" 'the old result is whole'
resume_server west

# Rights.
expected=$(sql main "${fit/@/whole}")
sql main 'CREATE ROLE reader LOGIN' 'GRANT SELECT ON sharded_1, sharded_2, sharded_3, sharded_4 TO reader'
contains "$(PGUSER=reader run "${fit/@/sharded}")" 'permission denied for table sharded' 'rights on the partitions are not enough'
sql main 'GRANT SELECT ON sharded TO reader'
is "$(PGUSER=reader run "${fit/@/sharded}")" "$expected" 'a role with rights on all of them uses the shards'
sql main 'CREATE VIEW tenth AS SELECT * FROM sharded WHERE id % 10 = 0' 'CREATE VIEW hidden WITH (security_invoker) AS TABLE sharded' \
	'GRANT SELECT ON tenth TO reader'
contains "$(PGUSER=reader run "${fit/@/hidden}")" 'permission denied for view hidden' 'rights on the table are not enough for its view'
ok "another role's view is read with that role's rights" matches \
	"$(PGUSER=reader run "SELECT lshsample.fit('tenth', '{x}', 2)::jsonb -> 'rows'")" '*over the network*4000'
sql main 'ALTER TABLE sharded ENABLE ROW LEVEL SECURITY' 'CREATE POLICY few ON sharded USING (id % 40 = 0)'
contains "$(PGUSER=reader run "SELECT count(*), max((item).id % 40) FROM lshsample.sample(NULL::sharded, '{x}', 5000, 'uniform')")" \
	'1000|0' 'row security on the parent holds'
sql main 'ALTER TABLE sharded DISABLE ROW LEVEL SECURITY' 'REVOKE SELECT ON sharded_2 FROM reader'
output=$(PGUSER=reader run "${fit/@/sharded}")
contains "$output" 'reading the rows of public.sharded over the network' 'with rights on the parent alone, a notice says that rows are read'
contains "$output" "$expected" 'and the model is the same'

# Shards that cannot sketch.
sampled=$(sql main "$sample(NULL::whole, '{x}', 500, key => '{id}') AS s" 2>/dev/null)
sql main 'ALTER SERVER s2 OPTIONS (DROP extensions)'
on_shard 3 'DROP EXTENSION lshsample'
output=$(run "${fit/@/sharded}")
is "$(grep -o 'reading the rows of shard [a-z._0-9]*' <<<"$output" | sed 's/.*\.//' | sort | xargs)" 'sharded_2 sharded_3' \
	'a server without the option and one without the extension get a notice each'
contains "$output" "$expected" 'their rows are read, and the model is the same'
contains "$(run "$sample(NULL::sharded, '{x}', 500, key => '{id}') AS s")" "$sampled" 'so is the sample'
on_shard 1 'DROP EXTENSION lshsample'
contains "$(run "SELECT lshsample.fit('various_1', '{mood}', 2)::jsonb -> 'rows'")" 10000 \
	'a missing extension is noticed when no feature has a built-in type'
