#include "model/secrets.h"

#include <stdlib.h>

#include "unit.h"

static void assert_masks(const char *line, const char *expected)
{
	char *once = secrets_mask(line), *twice = secrets_mask(once);

	assert_string_equal(once, expected);
	assert_string_equal(twice, expected);
	free(once);
	free(twice);
}

static void secrets_are_masked(UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "app --password=hunter2 -v", "app --password=*** -v" },
		{ "app --password hunter2 -v", "app --password *** -v" },
		{ "app --db-password=a&b;c:d@e", "app --db-password=***" },
		{ "java -Ddb.pass=x -DapiKey=y -Dpwd=z Main",
		  "java -Ddb.pass=*** -DapiKey=*** -Dpwd=*** Main" },
		{ "java -Djavax.net.ssl.keyStorePassword=x",
		  "java -Djavax.net.ssl.keyStorePassword=***" },
		{ "env AWS_SECRET_ACCESS_KEY=a/b PGPASSWORD=c psql",
		  "env AWS_SECRET_ACCESS_KEY=*** PGPASSWORD=*** psql" },
		{ "app postgres://bob:p@ss/w@db:5432/shop", "app postgres://bob:***@db:5432/shop" },
		{ "app --broker=redis://:x@cache", "app --broker=redis://:***@cache" },
		{ "app bob:x@tcp(db:3306)/shop", "app bob:***@tcp(db:3306)/shop" },
		{ "app jdbc:mysql://db:3306/s?user=b&password=x&ssl=1",
		  "app jdbc:mysql://db:3306/s?user=b&password=***&ssl=1" },
		{ "app Server=db;Pwd=x;Pooling=no", "app Server=db;Pwd=***;Pooling=no" },
		{ "app {\"user\":\"b\",\"token\":\"x\"}", "app {\"user\":\"b\",\"token\":***" },
		{ "sh -c app --token 'a b' --secret=\"c d\" go",
		  "sh -c app --token *** --secret=*** go" },
		{ "/usr/bin/mysql -uroot -px shop", "/usr/bin/mysql -uroot -p*** shop" },
		{ "redis-cli -p 6379 -a x ping", "redis-cli -p 6379 -a *** ping" },
		{ "redis-server --requirepass x", "redis-server --requirepass ***" },
		{ "sshpass -p x ssh -p 22 web", "sshpass -p *** ssh -p 22 web" },
		{ "curl -u bob:x --user al:y", "curl -u bob:*** --user al:***" },
		{ "curl -H Authorization: Basic eDp5 -H X-Api-Key: z",
		  "curl -H Authorization: Basic *** -H X-Api-Key: ***" },
		{ "app ghp_0123456789abcdef --id=eyJa.eyJb.c", "app *** --id=***" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_masks(cases[i][0], cases[i][1]);
}

static void the_rest_is_left_alone(UNUSED void **state)
{
	static const char *const lines[] = {
		"",
		"java -Xmx2g -XX:+UseG1GC -cp /opt/a.jar:/opt/token.jar:/opt/b.jar  Main",
		"java -cp lib/api-key:lib/app Main",
		"app --password-file /run/pw --token-ttl=5",
		"app --bypass=1 --keyboard us --password --verbose",
		"mysql -p shop -P 3306",
		"mysqld --skip-password --port=3306",
		"ssh -p 22 bob@web",
		"app http://web:8080/users/@bob git@web:shop/app",
		"docker run shop:1.2@sha256:abc",
		"sshd: bob@pts/0",
		"postgres: bob shop 10.0.0.7(5432) idle",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_masks(lines[i], lines[i]);
	assert_null(secrets_mask(NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(secrets_are_masked),
		cmocka_unit_test(the_rest_is_left_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
