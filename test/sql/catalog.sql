-- The extension's members follow the project's rules.  Each query lists those that break one.
CREATE TEMPORARY VIEW members AS
SELECT classid, objid, pg_describe_object(classid, objid, 0) AS name
  FROM pg_depend
 WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'lshsample');
CREATE TEMPORARY VIEW functions AS
SELECT * FROM members JOIN pg_proc ON (classid, objid) = (pg_proc.tableoid, pg_proc.oid);

SELECT count(*) > 20 AS there_are_functions FROM functions;

-- Every function has a comment.
SELECT name FROM functions WHERE obj_description(objid, 'pg_proc') IS NULL;

-- Everything is in schema lshsample.
SELECT members.name FROM members, pg_identify_object(classid, objid, 0)
 WHERE schema <> 'lshsample';

-- Nothing runs with its owner's rights.
SELECT name FROM functions WHERE prosecdef;

-- Every aggregate can run in parallel, and tells the planner the size of its state.
SELECT name FROM functions JOIN pg_aggregate ON aggfnoid = objid
 WHERE proparallel <> 's' OR aggcombinefn = 0 OR aggtransspace = 0;
