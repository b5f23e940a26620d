-- pgvector's types give the same bucket keys as arrays of the same values.
CREATE EXTENSION vector;
SELECT bool_and(lshsample.buckets(x::vector, 30) = lshsample.buckets(x, 30)) AS vector,
	   bool_and(lshsample.buckets(x::halfvec, 30) = lshsample.buckets(x, 30)) AS halfvec,
	   bool_and(lshsample.cosine_buckets(x::vector, 8, 4) = lshsample.cosine_buckets(x, 8, 4)) AS cosine
  FROM generate_series(1, 100) AS i,
	   LATERAL (SELECT ARRAY(SELECT hashint4(i * 100 + j) % 100 + 0.5 FROM generate_series(1, i) AS j)::real[]) AS p(x);
DROP EXTENSION vector;
