\echo Use "CREATE EXTENSION lshsample" to load this file. \quit

-- Created here, not by the control file, so that the installing user does not own it.
CREATE SCHEMA lshsample;
GRANT USAGE ON SCHEMA lshsample TO PUBLIC;
