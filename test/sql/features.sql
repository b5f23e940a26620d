-- What columns are read as.
CREATE FUNCTION center_of(source regclass, features text[], options jsonb DEFAULT '{}')
RETURNS float8[] LANGUAGE sql
RETURN (SELECT center FROM lshsample.centers(lshsample.fit(source, features, 1, options => options)));

CREATE DOMAIN level AS numeric(6, 2);
CREATE TYPE mood AS ENUM ('calm', 'cross');
CREATE TABLE one (
	a smallint, b int, c bigint, d real, e float8, f numeric, g money, h level,
	day date, moment timestamp, instant timestamptz, span interval,
	smalls smallint[], bigs bigint[], numerics numeric[], levels level[], square int[], doc json);
INSERT INTO one VALUES (1, -2, 3, 4.5, 5.25, -1234.0625, 7.5::numeric, 8.25,
	'1970-01-03', '1970-01-01 00:01', '1970-01-01 02:00+01', '1 day 1.5 seconds',
	'{1,-2}', '[0:1]={3,4}', '{0.1,1e30,1e-30}', '{1.5}', '{{1,2},{3,4}}', '{}');

SELECT center_of('one', '{a,b,c,d,e,f,g,h}');
SELECT center_of('one', '{day,moment,instant,span}');
SELECT center_of('one', '{smalls,bigs,numerics,levels,square}');
SELECT center_of('one', '{doc}');

-- A numeric is read as the double that the cast gives.
SELECT count(*) AS numerics, count(*) FILTER (WHERE center[1] <> n::float8) AS misread
  FROM (SELECT (digits || 'e' || exponent)::numeric AS n
		  FROM unnest('{0,1,-7,9999,10001,123456789012345,-9007199254740993,12345678901234567890123}'::text[]) AS digits,
			   generate_series(-30, 30) AS exponent) AS numbers,
	   LATERAL (SELECT lshsample.kmeans(v, 1) AS m FROM (VALUES (n)) AS once (v)) AS fitted,
	   lshsample.centers(m);

-- By default, what measures is taken, and what identifies or dates is left.
CREATE TABLE site (id int PRIMARY KEY);
INSERT INTO site VALUES (1);
CREATE TABLE log (id int PRIMARY KEY, site int REFERENCES site, seq serial,
	ticket int GENERATED ALWAYS AS IDENTITY, taken date, note text, gone int, v real, xs real[]);
ALTER TABLE log DROP gone;
INSERT INTO log (id, site, taken, note, v, xs) VALUES (1, 1, '2020-01-01', 'ok', 2, '{3,4}');
SELECT center_of('log', NULL);
SELECT center_of('site', NULL);
SELECT center_of('site_pkey', NULL);

-- Arrays of unequal length.
INSERT INTO log (id, v, xs) VALUES (2, 2, '{3,4,5}');
SELECT center_of('log', '{xs}');

-- Text that is really numbers or identifiers is refused, unless it is listed.
CREATE TABLE loaded AS
SELECT i % 3 AS code, (i % 3)::text AS plain, 'row ' || i AS name,
	   (ARRAY[' 1,5', '2,25 ', '', 'NA'])[i % 4 + 1] AS commas,
	   (ARRAY['calm', 'cross'])[i % 2 + 1]::mood AS mood, i % 2 = 0 AS even,
	   (ARRAY['x', 'y'])[i % 2 + 1]::char(4) AS padded
  FROM generate_series(1, 60) i;
\set VERBOSITY terse
SELECT center_of('loaded', '{plain}');
SELECT center_of('loaded', '{commas}');
SELECT center_of('loaded', '{name}');
SELECT lshsample.kmeans(plain, 2) FROM loaded;
\set VERBOSITY default
SELECT center_of('loaded', '{code,plain,name}', '{"categorical": ["plain", "name"]}');
SELECT center_of('loaded', '{code}', '{"categorical": ["plain"]}');

-- A category is its text, whatever the type.
SELECT lshsample.fit('loaded', '{code,mood,even,padded}', 6, options => '{"categorical": ["code"]}')
	AS model \gset
SELECT max((lshsample.assign(:'model', ROW(code::numeric(3, 1), mood::text, even::text,
										   padded::varchar))).distance) FROM loaded;

-- Points by position and by name.
SELECT lshsample.kmeans(p, 2, '{"scale": "none"}') AS model
  FROM (VALUES (0, 0), (10, 20)) AS p (a, b) \gset
SELECT lshsample.predict(:'model', '{9,19}') = lshsample.predict(:'model', ROW(10, 20)) AS literal,
	   lshsample.predict(:'model', '[9,19]') = lshsample.predict(:'model', ARRAY[10, 20]) AS vector,
	   (lshsample.assign(:'model', p)).distance AS by_name
  FROM (VALUES ('extra', 20, 10)) AS p (note, b, a);
SELECT lshsample.predict(:'model', p) FROM (VALUES (1, 2)) AS p (a, "B");
SELECT lshsample.predict(:'model', ROW(1, 2, 3));
SELECT lshsample.predict(:'model', ARRAY[1, 2, 3]);
SELECT lshsample.predict(:'model', ROW(1, 'two'::text));

-- A category of any type is the same under other settings.
CREATE TABLE printed AS
SELECT int4send(i % 2) AS bytes, ARRAY[timestamptz '2020-01-01 00:00+00' + i % 2 * interval '1 day'] AS times
  FROM generate_series(1, 40) i;
SELECT lshsample.fit('printed', '{bytes,times}', 2, options => '{"categorical": ["bytes", "times"]}') AS model \gset
BEGIN;
SET LOCAL bytea_output = escape;
SET LOCAL timezone = 'Asia/Tokyo';
SET LOCAL datestyle = German;
SELECT count(DISTINCT cluster) AS clusters, max(distance) FROM printed p, lshsample.assign(:'model', p);
ROLLBACK;

-- A feature takes one weight, in whatever letter case.
SELECT lshsample.kmeans(p, 1, '{"feature_weights": {"a": 2, "A": 3}}') FROM (VALUES (1)) AS p (a);

DROP TABLE printed, one, log, site, loaded;
DROP FUNCTION center_of;
DROP TYPE level, mood;
