#!/usr/bin/env bash
# Categories whose equality or text depends on an extension, a collation or a locale.
. test/scenario.sh
require_extension citext

mkdir -m 755 "$scratch/locales"
(umask 022 && localedef -i de_DE -f UTF-8 "$scratch/locales/de_DE.UTF-8") 2>/dev/null || true
SERVER_ENV="${SERVER_ENV:-} LOCPATH=$scratch/locales" start_server main
sql main 'CREATE EXTENSION lshsample' 'CREATE EXTENSION citext' 'CREATE DOMAIN colour AS citext' \
	"CREATE TABLE paints AS SELECT id, (ARRAY['red', 'Red', 'RED', 'blue', 'Blue'])[id % 5 + 1]::colour AS colour,
		ARRAY[id % 2 * 1000]::int[]::money[] AS prices FROM generate_series(1, 100) AS id"

# sizes MODEL
sizes() {
	sql main 'SET client_min_messages = warning' "SELECT string_agg(size::text, ' ' ORDER BY size) FROM lshsample.centers($1)"
}

fit="lshsample.fit('paints', '{colour}', 5)"
is "$(sizes "$fit")" '40 60' 'citext is one category in any letter case'
is "$(sizes '(SELECT lshsample.kmeans(colour, 5) FROM paints)')" '40 60' 'also in an aggregate'
is "$(sizes '(SELECT lshsample.fit_sketch(lshsample.sketch(ROW(colour)), 5) FROM paints)')" '40 60' 'and in a sketch'
sql main "CREATE TABLE models AS SELECT lshsample.fit('paints', '{colour}', 2)::text::lshsample.model AS model"
is "$(sql main "SELECT (lshsample.assign(model, 'bLUE'::text))::text LIKE '(2,0,%' FROM models")" t \
	'the model remembers that, whatever the type of the point'
is "$(sql main "SELECT ari FROM models, lshsample.evaluate(model, 'paints', 'colour')")" 1 'so is a column of true classes'

sql main 'CREATE VIEW spelt AS SELECT colour::text FROM paints'
is "$(sql main "SELECT count(DISTINCT lshsample.predict((SELECT lshsample.fit('spelt', '{colour}', 5)), colour)) FROM paints")" 5 \
	'a model that tells letter cases apart does so in citext too'

sql main "CREATE TABLE cans AS SELECT id, (ARRAY['Red', 'Blue', 'Green'])[id % 3 + 1] AS colour FROM generate_series(1, 90) AS id" \
	"SELECT FROM lshsample.cluster('cans', '{colour}', 3, key => '{id}')" \
	"CREATE TABLE earlier AS SELECT lshsample.sketch(ROW(colour)), lshsample.current_model('cans_clusters') AS model FROM cans" \
	'CREATE TABLE labelled AS TABLE cans_clusters' 'ALTER TABLE cans ALTER colour TYPE citext USING upper(colour)' \
	'DELETE FROM cans WHERE id % 3 = 0 AND id > 30 OR id % 3 = 2 AND id > 60' >/dev/null
is "$(sql main "SELECT count(*) FROM lshsample.cluster('cans', '{colour}', 3, key => '{id}', options => '{\"max_drift\": 0}')" \
	'SELECT count(*) FROM cans_clusters JOIN labelled USING (id, cluster)' 2>&1)" $'3\n60' \
	'clusters keep their numbers when a column comes to ignore case'
is "$(sizes "(SELECT lshsample.fit('cans', '{colour}', options => jsonb_build_object('init', model::jsonb)) FROM earlier)")" \
	'10 20 30' 'the earlier model is still a start'
is "$(sizes "(SELECT lshsample.kmeans(ROW(colour), 3, jsonb_build_object('features', '[\"colour\"]'::jsonb, 'init', model::jsonb)) FROM cans, earlier)")" \
	'10 20 30' 'for an aggregate too'
sql main 'CREATE TABLE days AS SELECT 1 AS day, sketch FROM earlier UNION ALL SELECT 2, lshsample.sketch(ROW(colour)) FROM cans'
is "$(sizes '(SELECT lshsample.fit_sketch(lshsample.merge(sketch), 6) FROM days)')" '40 50 60' 'and the earlier sketch merges with a later one'
is "$(sql main 'SELECT lshsample.merge(sketch ORDER BY day)::text = lshsample.merge(sketch ORDER BY day DESC)::text FROM days')" t \
	'in either order'

if sql main "CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false)" 2>/dev/null; then
	sql main 'CREATE VIEW collated AS SELECT colour::text COLLATE any_case AS colour FROM paints'
	is "$(sizes "${fit/paints/collated}")" '40 60' 'a collation that ignores case'
else
	ok '# SKIP this server has no ICU' true
fi

german="SET lc_monetary = 'de_DE.UTF-8'"
fit="SELECT md5(lshsample.fit('paints', '{prices}', 2, options => '{\"categorical\": \"prices\"}')::text)"
if sql main "$german" 2>/dev/null; then
	is "$(sql main "$german" "$fit")" "$(sql main "$fit")" 'money in a category does not follow lc_monetary'
else
	ok '# SKIP no German locale can be made' true
fi
