package e2e

import (
	"strings"
	"testing"

	"github.com/switchyard-sql/switchyard/e2e/harness"
)

// migrations holds statements in the style of each tool, with " for a backtick.
var migrations = map[string]string{
	"Rails": `
		SET NAMES utf8mb4, @@SESSION.sql_mode = CONCAT(CONCAT(@@sql_mode, ',STRICT_ALL_TABLES'), ',NO_AUTO_VALUE_ON_ZERO'), @@SESSION.wait_timeout = 2147483;
		SELECT GET_LOCK('rails KEYSPACE', 0) AS locked;
		CREATE TABLE "schema_migrations" ("version" varchar(255) NOT NULL PRIMARY KEY);
		CREATE TABLE "ar_internal_metadata" ("key" varchar(255) NOT NULL PRIMARY KEY, "value" varchar(255), "created_at" datetime(6) NOT NULL);
		DROP TABLE IF EXISTS "users" CASCADE;
		CREATE TABLE "users" ("id" bigint NOT NULL AUTO_INCREMENT PRIMARY KEY, "name" varchar(255), "admin" tinyint(1) DEFAULT FALSE NOT NULL) DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
		CREATE TABLE "posts" ("id" bigint NOT NULL AUTO_INCREMENT PRIMARY KEY, "user_id" bigint NOT NULL, "low" int, "high" int, INDEX "index_posts_on_user_id" ("user_id"), CONSTRAINT "fk_rails_5b5ddfd518"
			FOREIGN KEY ("user_id") REFERENCES "users" ("id"));
		INSERT INTO "users" ("id", "name") VALUES (1, 'a'), (4, 'b');
		INSERT INTO "posts" VALUES (1, 1, 1, 2), (2, 4, 1, 2);
		ALTER TABLE "users" ADD "email" varchar(255) COMMENT 'for login' AFTER "id";
		CREATE INDEX "index_users_on_email" USING btree ON "users" ("email"(20) DESC) COMMENT 'x' ALGORITHM = INPLACE;
		CREATE INDEX "by_lower" ON "users" ((lower(email)));
		CREATE FULLTEXT INDEX "words" ON "users" ("name");
		DROP INDEX "by_lower" ON "users";
		ALTER TABLE "users" RENAME INDEX "index_users_on_email" TO "index_users_on_mail";
		ALTER TABLE "users" RENAME COLUMN "email" TO "mail";
		ALTER TABLE "users" CHANGE "name" "name" varchar(100) DEFAULT 'x' NOT NULL;
		ALTER TABLE "users" ALTER COLUMN "admin" SET DEFAULT TRUE;
		ALTER TABLE "users" COMMENT 'people';
		ALTER TABLE "posts" ADD CONSTRAINT chk_rails_1 CHECK (low < high);
		ALTER TABLE "posts" DROP CHECK chk_rails_1, RENAME COLUMN "low" TO "least", ADD CONSTRAINT chk_rails_2 CHECK ("least" < high);
		ALTER TABLE "posts" DROP CONSTRAINT chk_rails_2, DROP COLUMN "high";
		ALTER TABLE "posts" DROP FOREIGN KEY "fk_rails_5b5ddfd518";
		ALTER TABLE "posts" ADD CONSTRAINT "fk_rails_1" FOREIGN KEY ("user_id") REFERENCES "users" ("id") ON DELETE CASCADE;
		SHOW FULL FIELDS FROM "users";
		SHOW CREATE TABLE "schema_migrations";
		SELECT fk.referenced_table_name AS 'to_table', fk.column_name AS 'column', fk.constraint_name AS 'name', rc.delete_rule AS 'on_delete'
			FROM information_schema.referential_constraints rc JOIN information_schema.key_column_usage fk USING (constraint_schema, constraint_name)
			WHERE fk.referenced_column_name IS NOT NULL AND fk.table_schema = database() AND fk.table_name = 'posts' AND rc.constraint_schema = database();
		INSERT INTO "schema_migrations" ("version") VALUES ('1');
		SELECT * FROM users JOIN posts ON user_id = users.id;
		SET FOREIGN_KEY_CHECKS = 0;
		TRUNCATE TABLE "users";
		DROP TABLE IF EXISTS "users" CASCADE;
		SET FOREIGN_KEY_CHECKS = 1;
		SELECT RELEASE_LOCK('rails KEYSPACE') AS locked;`,
	"Django": `
		SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
		CREATE TABLE "django_migrations" ("id" bigint AUTO_INCREMENT NOT NULL PRIMARY KEY, "app" varchar(255) NOT NULL);
		CREATE TABLE "users" ("id" integer AUTO_INCREMENT NOT NULL PRIMARY KEY, "age" integer UNSIGNED NOT NULL CHECK ("age" >= 0));
		CREATE TABLE "posts" ("id" integer AUTO_INCREMENT NOT NULL PRIMARY KEY, "slug" varchar(50) NOT NULL, "user_id" integer NOT NULL);
		CREATE TABLE "tags" ("id" integer AUTO_INCREMENT NOT NULL PRIMARY KEY, "name" varchar(50) NOT NULL UNIQUE);
		ALTER TABLE "posts" ADD CONSTRAINT "posts_user_id_fk_users_id" FOREIGN KEY ("user_id") REFERENCES "users" ("id");
		INSERT INTO users VALUES (1, 1), (4, 4);
		INSERT INTO posts VALUES (1, 'a', 1), (2, 'a', 4);
		ALTER TABLE "posts" ADD COLUMN "tag_id" integer NULL , ADD CONSTRAINT "posts_tag_id_fk" FOREIGN KEY ("tag_id") REFERENCES "tags"("id");
		ALTER TABLE "posts" ADD COLUMN "votes" integer UNSIGNED DEFAULT 0 NOT NULL CHECK ("votes" >= 0);
		ALTER TABLE "posts" ALTER COLUMN "votes" DROP DEFAULT;
		ALTER TABLE "posts" ADD COLUMN "body" longtext DEFAULT ('') NOT NULL;
		ALTER TABLE "posts" ADD CONSTRAINT "posts_user_id_slug_uniq" UNIQUE ("user_id", "slug");
		ALTER TABLE "posts" DROP FOREIGN KEY "posts_user_id_fk_users_id";
		ALTER TABLE "users" MODIFY "id" bigint AUTO_INCREMENT NOT NULL;
		ALTER TABLE "posts" MODIFY "user_id" bigint NOT NULL;
		ALTER TABLE "posts" ADD CONSTRAINT "posts_user_id_fk" FOREIGN KEY ("user_id") REFERENCES "users" ("id");
		CREATE INDEX "posts_user_id" ON "posts" ("user_id");
		ALTER TABLE "posts" DROP INDEX "posts_user_id_slug_uniq";
		ALTER TABLE "posts" DROP CHECK "posts_chk_1";
		ALTER TABLE "posts" RENAME COLUMN "votes" TO "likes";
		ALTER TABLE "posts" DROP FOREIGN KEY "posts_tag_id_fk", DROP INDEX "posts_tag_id_fk", DROP COLUMN "tag_id";
		ALTER TABLE "users" DROP COLUMN "age";
		RENAME TABLE "django_migrations" TO "applied";
		SELECT * FROM users JOIN posts ON user_id = users.id;
		DROP TABLE "tags" CASCADE;`,
	"Flyway": `
		SELECT GET_LOCK('Flyway-KEYSPACE', 10) AS locked;
		SET autocommit = 0;
		CREATE TABLE "KEYSPACE"."flyway_schema_history" ("installed_rank" INT NOT NULL, "installed_on" TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
			"success" BOOL NOT NULL, CONSTRAINT "flyway_schema_history_pk" PRIMARY KEY ("installed_rank")) ENGINE=InnoDB;
		CREATE INDEX "flyway_schema_history_s_idx" ON "KEYSPACE"."flyway_schema_history" ("success");
		CREATE TABLE "KEYSPACE"."baseline" ("installed_rank" INT NOT NULL, "by" VARCHAR(100) NOT NULL, CONSTRAINT "pk" PRIMARY KEY ("installed_rank")) ENGINE=InnoDB
			AS SELECT 1 as 'installed_rank', 'me' as 'by';
		SELECT * FROM baseline;
		CREATE TABLE users (id SERIAL, name TEXT) /* one */ -- two
			ENGINE InnoDB;
		INSERT INTO users VALUES (1, 'a'), (4, 'b');
		ALTER TABLE users ADD COLUMN (a INT, b INT), -- why
			ADD c INT AS (a + b) # because
			, ADD KEY (a);
		ALTER TABLE users CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
		ALTER TABLE users ALTER INDEX a INVISIBLE, ALGORITHM=INPLACE, LOCK=NONE;
		ALTER TABLE users PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (3), PARTITION p1 VALUES LESS THAN (9));
		ALTER TABLE users ADD PARTITION (PARTITION p2 VALUES LESS THAN (20), PARTITION p3 VALUES LESS THAN (30));
		ALTER TABLE users DROP PARTITION p2, p3;
		ALTER TABLE users ADD d INT REMOVE PARTITIONING;
		SET @ddl = IF((SELECT COUNT(*) FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'users' AND column_name = 'e') = 0, 'ALTER TABLE users ADD e INT', 'DO 0');
		PREPARE ddl FROM @ddl;
		EXECUTE ddl;
		DEALLOCATE PREPARE ddl;
		SELECT * FROM users;
		COMMIT;
		SELECT RELEASE_LOCK('Flyway-KEYSPACE') AS locked;`,
	"Liquibase": `
		SET autocommit = 0;
		CREATE TABLE KEYSPACE.DATABASECHANGELOGLOCK (ID INT NOT NULL, "LOCKED" BIT(1) NOT NULL, LOCKGRANTED datetime NULL, CONSTRAINT PK_DATABASECHANGELOGLOCK PRIMARY KEY (ID));
		INSERT INTO KEYSPACE.DATABASECHANGELOGLOCK (ID, "LOCKED") VALUES (1, 0);
		CREATE TABLE KEYSPACE.users (id BIGINT NOT NULL, name VARCHAR(50) NULL);
		CREATE TABLE KEYSPACE.posts (id BIGINT AUTO_INCREMENT NOT NULL, user_id BIGINT NULL, CONSTRAINT PK_POSTS PRIMARY KEY (id)) AUTO_INCREMENT=100;
		INSERT INTO KEYSPACE.users VALUES (1, 'a'), (4, 'b');
		ALTER TABLE KEYSPACE.users ADD PRIMARY KEY (id);
		ALTER TABLE KEYSPACE.users MODIFY id BIGINT AUTO_INCREMENT;
		ALTER TABLE KEYSPACE.users AUTO_INCREMENT=50;
		INSERT INTO users (name) VALUES ('c');
		INSERT INTO posts (user_id) VALUES (1), (4);
		ALTER TABLE KEYSPACE.posts MODIFY user_id BIGINT NOT NULL;
		ALTER TABLE KEYSPACE.posts ADD CONSTRAINT fk_user FOREIGN KEY (user_id) REFERENCES KEYSPACE.users (id) ON UPDATE RESTRICT ON DELETE CASCADE;
		CREATE INDEX idx_name ON KEYSPACE.users(name);
		DROP INDEX idx_name ON KEYSPACE.users;
		ALTER TABLE KEYSPACE.users ALTER name SET DEFAULT 'x';
		ALTER TABLE KEYSPACE.users COMMENT = 'people';
		CREATE TABLE KEYSPACE.names AS SELECT DISTINCT name AS name FROM KEYSPACE.users WHERE name IS NOT NULL;
		ALTER TABLE KEYSPACE.names RENAME KEYSPACE.labels;
		CREATE OR REPLACE VIEW KEYSPACE.authors AS SELECT name, posts.id FROM users JOIN posts ON user_id = users.id;
		SELECT * FROM authors;
		SELECT * FROM labels;
		DROP VIEW KEYSPACE.authors;`,
	"Prisma": `
		CREATE TABLE _prisma_migrations (id VARCHAR(36) PRIMARY KEY NOT NULL, started_at DATETIME(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3)) DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci;
		/* CreateTable */ CREATE TABLE "users" ("id" INTEGER NOT NULL AUTO_INCREMENT, "role" ENUM('USER', 'ADMIN') NOT NULL DEFAULT 'USER', PRIMARY KEY ("id")) DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci;
		CREATE TABLE "posts" ("user_id" INTEGER NOT NULL, "slug" VARCHAR(191) NOT NULL, UNIQUE INDEX "posts_key"("user_id", "slug")) DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci;
		ALTER TABLE "posts" ADD CONSTRAINT "posts_user_id_fkey" FOREIGN KEY ("user_id") REFERENCES "users"("id") ON DELETE RESTRICT ON UPDATE CASCADE;
		INSERT INTO users (id) VALUES (1), (4);
		INSERT INTO posts VALUES (1, 'a'), (4, 'a');
		ALTER TABLE "posts" DROP FOREIGN KEY "posts_user_id_fkey";
		DROP INDEX "posts_key" ON "posts";
		ALTER TABLE "users" DROP PRIMARY KEY, MODIFY "id" BIGINT NOT NULL AUTO_INCREMENT, MODIFY "role" ENUM('USER', 'EDITOR', 'ADMIN') NOT NULL, ADD PRIMARY KEY ("id");
		ALTER TABLE "posts" MODIFY "user_id" BIGINT NOT NULL, ADD COLUMN "meta" JSON NULL, ADD PRIMARY KEY ("user_id", "slug");
		CREATE UNIQUE INDEX "posts_slug_key" ON "posts"("slug", "user_id");
		SELECT * FROM users JOIN posts ON user_id = id;`,
	"golang-migrate": `
		SELECT GET_LOCK('migrate KEYSPACE', 10) AS locked;
		CREATE TABLE "schema_migrations" (version bigint not null primary key, dirty boolean not null);
		SET TRANSACTION ISOLATION LEVEL SERIALIZABLE;
		START TRANSACTION;
		DELETE FROM "schema_migrations" LIMIT 1;
		INSERT INTO "schema_migrations" (version, dirty) VALUES (1, true);
		COMMIT;
		BEGIN;
		CREATE TABLE IF NOT EXISTS users (id bigint primary key, name varchar(9));
		INSERT INTO users VALUES (1, 'a'), (4, 'b');
		CREATE TABLE IF NOT EXISTS users (id bigint primary key, name varchar(9));
		COMMIT;
		LOCK TABLES users WRITE;
		ALTER TABLE users ADD n int;
		UNLOCK TABLES;
		SELECT * FROM users;
		TRUNCATE "schema_migrations";
		DROP TABLE IF EXISTS "schema_migrations", users;
		SELECT RELEASE_LOCK('migrate KEYSPACE') AS locked;`,
}

func TestDDLOfMigrationTools(t *testing.T) {
	t.Parallel()
	for tool, script := range migrations {
		t.Run(tool, func(t *testing.T) {
			ks := harness.Shared(t).Keyspace(t, harness.Spec{Shards: 2, VSchema: harness.HashVSchema("users.id", "posts.user_id", "tags")})
			pair := ks.Compare(t)
			for _, sql := range harness.Statements(strings.ReplaceAll(script, `"`, "`")) {
				got := pair.Proxy.Answer(harness.Text, strings.ReplaceAll(sql, "KEYSPACE", ks.Name))
				want := pair.Oracle.Answer(harness.Text, strings.ReplaceAll(sql, "KEYSPACE", ks.Oracle.Physical))
				if difference := harness.Difference(sql, got, want); difference != "" || want.Err != nil {
					t.Errorf("%s\n    %s (MySQL: %v)", sql, difference, want.Err)
				}
			}
		})
	}
}
