BEGIN TRANSACTION;
CREATE TABLE captures (invitation TEXT PRIMARY KEY, token TEXT NOT NULL, sealed BLOB NOT NULL);
INSERT INTO "captures" VALUES('invitation-1','token-of-2',X'7365616C6564');
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL, checksum INTEGER NOT NULL);
INSERT INTO "facts" VALUES('last_refusal','""',1075305804);
INSERT INTO "facts" VALUES('last_time_ms','1798780825272',3678861331);
INSERT INTO "facts" VALUES('head','["53a2b93a9a9d4fd8", 2, "acf6775a886451c653ff76caa22b86a6"]',4053133461);
INSERT INTO "facts" VALUES('lockouts','{"palms": 6}',3015734196);
CREATE TABLE log (
    position INTEGER PRIMARY KEY, previous_link TEXT NOT NULL,
    epoch TEXT NOT NULL, number INTEGER NOT NULL, time_ms INTEGER NOT NULL, time_trusted INTEGER NOT NULL,
    event TEXT NOT NULL, reason TEXT NOT NULL, token TEXT NOT NULL, detail TEXT NOT NULL,
    replayed INTEGER NOT NULL, link TEXT NOT NULL
);
INSERT INTO "log" VALUES(1,'','53a2b93a9a9d4fd8',1,1798780825195,0,'bundle-applied','','','number 1',0,'1b7d00cfe7a660ee684b2ebbd47fc43f');
INSERT INTO "log" VALUES(2,'1b7d00cfe7a660ee684b2ebbd47fc43f','53a2b93a9a9d4fd8',2,1798780825272,0,'bundle-applied','','','number 2',0,'acf6775a886451c653ff76caa22b86a6');
CREATE UNIQUE INDEX log_by_number ON log (epoch, number);
COMMIT;
PRAGMA user_version = 1;
