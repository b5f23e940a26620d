\set fixtures_echo :ECHO \set ECHO none
-- Test data: schema "fixtures".  Load it with psql from the top of the source tree; loading it
-- again changes nothing.  The line above keeps the rest of this file out of pg_regress's output.

\set fixtures_data `cd "${LSHSAMPLE_DATA:-../shared/data}" 2>/dev/null && pwd || true`
SELECT current_setting('client_min_messages') AS fixtures_messages \gset
SET client_min_messages = warning;

CREATE SCHEMA IF NOT EXISTS fixtures;
GRANT USAGE ON SCHEMA fixtures TO PUBLIC;

-- What each generated table was drawn from.
CREATE TABLE IF NOT EXISTS fixtures.generated
	(name text PRIMARY KEY, centers float8[] NOT NULL, sigma float8 NOT NULL);
GRANT SELECT ON fixtures.generated TO PUBLIC;

-- Restart random(), whose sequence is the same from PostgreSQL 15 on.
CREATE OR REPLACE FUNCTION fixtures.reseed(seed int, stream int) RETURNS void LANGUAGE sql
RETURN setseed(hashint4extended(seed, stream) / 2::float8 ^ 63);

-- k centres, uniform in (0.1, 0.9)^dims and at least 10 sigma apart.
CREATE OR REPLACE FUNCTION fixtures.draw_centers(dims int, k int, sigma float8, seed int)
RETURNS float8[] LANGUAGE plpgsql AS $$
DECLARE
	centers float8[] := '{}';
	candidate float8[];
	placed int := 0;
	crowded boolean;
	squares float8;
BEGIN
	PERFORM fixtures.reseed(seed, -1);
	FOR attempt IN 1 .. 1000 * k LOOP
		candidate := ARRAY(SELECT 0.1 + 0.8 * random() FROM generate_series(1, dims));
		crowded := false;
		FOR other IN 1 .. placed LOOP
			squares := 0;
			FOR j IN 1 .. dims LOOP
				squares := squares + (centers[other][j] - candidate[j]) ^ 2;
				EXIT WHEN squares >= (10 * sigma) ^ 2;
			END LOOP;
			crowded := squares < (10 * sigma) ^ 2;
			EXIT WHEN crowded;
		END LOOP;
		CONTINUE WHEN crowded;
		centers := centers || ARRAY[candidate];
		placed := placed + 1;
		IF placed = k THEN
			RETURN centers;
		END IF;
	END LOOP;
	RAISE 'no room for % centres in % dimensions', k, dims USING HINT = 'Pass a smaller sigma.';
END $$;

-- Replace table "name" with Gaussian clusters and uniform noise in the unit box.
--
-- Its columns are id, truth (the cluster, or 0 for noise) and either x real[] or, with
-- layout => 'columns', c1, c2, ... float8 holding the same numbers.  Cluster i has a share
-- proportional to i^-skew, or to shares[i].  Sorted rows come cluster by cluster, noise last.
-- Another "draw" gives other rows, with the next ids, around the same centres.
CREATE OR REPLACE FUNCTION fixtures.generate(
	name text, rows bigint, dims int DEFAULT 16, k int DEFAULT 20, skew float8 DEFAULT 0,
	noise float8 DEFAULT 0, sorted boolean DEFAULT false, layout text DEFAULT 'array',
	seed int DEFAULT 1, sigma float8 DEFAULT 0.02, shares float8[] DEFAULT NULL,
	keyed boolean DEFAULT true, draw int DEFAULT 0)
RETURNS void LANGUAGE plpgsql SET jit = off SET client_min_messages = warning AS $$
DECLARE
	clusters int := coalesce(cardinality(shares), k);
	centers float8[] := fixtures.draw_centers(dims, clusters, sigma, seed);
	starts float8[];
	outputs text;
BEGIN
	-- Cluster i takes the draws from starts[i] up to starts[i + 1], and noise takes the rest.
	SELECT 0::float8 || array_agg(upto ORDER BY i) INTO starts
	  FROM (SELECT i, (1 - noise) * (sum(share) OVER (ORDER BY i) / sum(share) OVER ()) AS upto
			  FROM generate_series(1, clusters) AS i,
				   coalesce(shares[i], i ^ (-skew)) AS share) AS running;

	-- Rounding to real hides the last bits of ln and cos, which vary by C library.
	SELECT CASE layout WHEN 'array' THEN format('ARRAY[%s] AS x', string_agg(value, ', ' ORDER BY j))
		   WHEN 'columns' THEN string_agg(format('%s::float8 AS c%s', value, j), ', ' ORDER BY j) END
	  INTO outputs
	  FROM generate_series(1, dims) AS j,
		   format('CASE truth WHEN 0 THEN random() ELSE $1[truth][%s] + '
				  'sqrt(%s * ln(1 - random())) * cos(2 * pi() * random()) END::real',
				  j, -2 * sigma ^ 2) AS value;
	IF outputs IS NULL THEN
		RAISE 'layout must be ''array'' or ''columns''';
	END IF;

	EXECUTE format('DROP TABLE IF EXISTS %s CASCADE', name);
	PERFORM fixtures.reseed(seed, draw);
	EXECUTE format(
		'CREATE TABLE %s AS SELECT id + $4 AS id, truth, %s FROM '
		'(SELECT id, width_bucket(%s, $2) %% cardinality($2) AS truth '
		'FROM (SELECT generate_series(1, $3) AS id) AS ids OFFSET 0) AS drawn',
		name, outputs, CASE WHEN sorted THEN '(id - 0.5::float8) / $3' ELSE 'random()' END)
	  USING centers, starts, rows, draw * rows;
	IF keyed THEN
		EXECUTE format('ALTER TABLE %s ADD PRIMARY KEY (id)', name);
	END IF;
	INSERT INTO fixtures.generated VALUES (name, centers, sigma) ON CONFLICT ON CONSTRAINT
		generated_pkey DO UPDATE SET centers = excluded.centers, sigma = excluded.sigma;
END $$;

-- The feature names of layout => 'columns'.
CREATE OR REPLACE FUNCTION fixtures.columns(dims int) RETURNS text[] LANGUAGE sql IMMUTABLE
RETURN ARRAY(SELECT 'c' || j FROM generate_series(1, dims) AS j);

CREATE OR REPLACE FUNCTION fixtures.true_centers(source text) RETURNS float8[] LANGUAGE sql STABLE
RETURN (SELECT centers FROM fixtures.generated WHERE name = source);

-- How many of a generated table's clusters have one of "centers" within sigma * sqrt(dims).
CREATE OR REPLACE FUNCTION fixtures.found(source text, centers float8[]) RETURNS int
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
	truth fixtures.generated;
	wanted float8[];
	given float8[];
	total int := 0;
BEGIN
	SELECT * INTO STRICT truth FROM fixtures.generated WHERE name = source;
	FOREACH wanted SLICE 1 IN ARRAY truth.centers LOOP
		FOREACH given SLICE 1 IN ARRAY centers LOOP
			IF (SELECT avg((a - b) ^ 2) FROM unnest(wanted, given) AS pair(a, b))
				<= truth.sigma ^ 2 THEN
				total := total + 1;
				EXIT;
			END IF;
		END LOOP;
	END LOOP;
	RETURN total;
END $$;

-- The same for a model.  Not naming its type lets the fixtures outlive the extension.
CREATE OR REPLACE FUNCTION fixtures.found(source text, model anynonarray) RETURNS int
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
	RETURN fixtures.found(source, (SELECT array_agg(center) FROM lshsample.centers(model)));
END $$;

-- The public sets are read by the server, so these need a superuser.
CREATE OR REPLACE FUNCTION fixtures.data_directory() RETURNS text LANGUAGE sql IMMUTABLE
RETURN nullif(:'fixtures_data', '');

CREATE OR REPLACE FUNCTION fixtures.has_data() RETURNS boolean LANGUAGE sql
RETURN (pg_stat_file(fixtures.data_directory() || '/index.csv', true)).size IS NOT NULL;

-- One row for each public set, or none if they are absent.  "features" leaves out the label.
CREATE OR REPLACE FUNCTION fixtures.public_sets()
RETURNS TABLE (name text, rows int, classes int, features text[], all_numeric boolean, columns text)
LANGUAGE sql AS $$
	SELECT field[1], field[2]::int, field[3]::int,
		   ARRAY(SELECT split_part(declared, ' ', 1) FROM string_to_table(field[4], ', ') AS declared
				  WHERE declared <> 'label text'),
		   replace(field[4], 'label text', '') !~ ' text\M', field[4]
	  FROM pg_read_file(fixtures.data_directory() || '/index.csv', 0, 1000000, true) AS index,
		   regexp_matches(index, '^(\w+),(\d+),\d+,(\d+),"(.*)"', 'gn') AS field
$$;

-- Replace table "name" with that public set, keyed by an added id, and return its feature names.
CREATE OR REPLACE FUNCTION fixtures.load(name text) RETURNS text[]
LANGUAGE plpgsql SET client_min_messages = warning AS $$
DECLARE
	entry record;
BEGIN
	SELECT * INTO entry FROM fixtures.public_sets() AS listed WHERE listed.name = load.name;
	IF NOT FOUND THEN
		RAISE 'public set "%" is absent', name USING HINT = 'Point LSHSAMPLE_DATA at the sets.';
	END IF;
	EXECUTE format('DROP TABLE IF EXISTS %I CASCADE', name);
	EXECUTE format('CREATE TABLE %I (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, %s)',
				   name, entry.columns);
	EXECUTE format('COPY %I (%s) FROM PROGRAM %L (FORMAT csv, HEADER)',
				   name, regexp_replace(entry.columns, ' \w+(,|$)', '\1', 'g'),
				   format('gzip -dc ''%s/%s.csv.gz''',
						  replace(fixtures.data_directory(), '''', '''\'''''), name));
	RETURN entry.features;
END $$;

CREATE OR REPLACE FUNCTION fixtures.has_extension(extension text) RETURNS boolean LANGUAGE sql
RETURN EXISTS (SELECT FROM pg_available_extensions WHERE name = extension);

SET client_min_messages = :fixtures_messages;
\set ECHO :fixtures_echo
