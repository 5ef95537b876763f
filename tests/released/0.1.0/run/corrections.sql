PRAGMA application_id = 1885632882;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE draws (image TEXT, bounds TEXT, skipped INTEGER, UNIQUE (image, bounds));
CREATE TABLE images (image TEXT PRIMARY KEY, name TEXT, grid TEXT,
        step INTEGER DEFAULT 0, last_step INTEGER DEFAULT 0);
INSERT INTO "images" VALUES('21021da16106173bcd50cef6aa150679','simulated.jpg','[1, 1]',1,1);
CREATE TABLE lessons (model TEXT, image TEXT, bounds TEXT, trained INTEGER);
CREATE TABLE marks (image TEXT, kind TEXT, x_min REAL, y_min REAL, x_max REAL, y_max REAL,
        made INTEGER, ended INTEGER);
INSERT INTO "marks" VALUES('21021da16106173bcd50cef6aa150679','added',1.0,1.0,6.0,6.0,1,NULL);
INSERT INTO "marks" VALUES('21021da16106173bcd50cef6aa150679','added',90.0,90.0,95.0,95.0,1,NULL);
INSERT INTO "marks" VALUES('21021da16106173bcd50cef6aa150679','removed',4.64412384033203125017e+01,6.55722122192382812517e+01,9.31107101440429687534e+01,9.59665145874023437465e+01,1,NULL);
CREATE TABLE revision (number INTEGER);
INSERT INTO "revision" VALUES(1);
CREATE TABLE thresholds (model TEXT PRIMARY KEY, threshold REAL);
CREATE INDEX marks_by_image ON marks (image);
COMMIT;
