#include "unit.h"

#include "model/category.h"
#include "util/intern.h"

#define POOL                                                                                       \
	{                                                                                          \
		.name = "java.util.concurrent.ThreadPoolExecutor.runWorker"                        \
	}
#define GEMS "/usr/share/rubygems-integration/all/gems/"
#define PACKAGES "/usr/lib/python3/dist-packages/"

struct example {
	enum category category;
	const char *thread;
	struct frame frames[2];
};

static const struct example examples[] = {
	{ CATEGORY_BACKGROUND, "pool-1-thread-1", { POOL } },
	{ CATEGORY_WEB,
	  "pool-1-thread-1",
	  { { .name = "sun.net.httpserver.ServerImpl$Exchange.run" }, POOL } },
	{ CATEGORY_WEB, "qtp1-20", { { .name = "org.eclipse.jetty.server.Server.handle" } } },
	{ CATEGORY_OTHER,
	  "http-nio-8080-exec-1",
	  { { .name = "org.apache.tomcat.util.threads.TaskQueue.take" } } },
	{ CATEGORY_OTHER,
	  "nioEventLoopGroup-2-1",
	  { { .name = "io.netty.channel.nio.NioEventLoop.select" } } },
	{ CATEGORY_OTHER,
	  "main",
	  { { .name = "Microsoft.AspNetCore.Builder.WebApplication.Run" } } },
	{ CATEGORY_WEB,
	  "w",
	  { { .name = "handle_request", .file = PACKAGES "gunicorn/workers/gthread.py" },
	    { .name = "run", .file = "/usr/lib/python3.9/concurrent/futures/thread.py" } } },
	{ CATEGORY_OTHER, "w", { { .name = "handle_request", .file = "/srv/app.py" } } },
	{ CATEGORY_WEB, "w", { { .name = "Handler.do_GET", .file = "/srv/app.py" } } },
	{ CATEGORY_OTHER, "w", { { .name = "do_work", .file = "/srv/app.py" } } },
	{ CATEGORY_BACKGROUND,
	  "w",
	  { { .name = "Worker.perform_job", .file = PACKAGES "rq/worker.py" } } },
	{ CATEGORY_WEB,
	  "puma srv tp 001",
	  { { .name = "Puma::Request#handle_request",
	      .file = GEMS "puma-5.6.5/lib/puma/request.rb" } } },
	{ CATEGORY_OTHER,
	  "puma srv tp 001",
	  { { .name = "block in spawn_thread",
	      .file = GEMS "puma-5.6.5/lib/puma/thread_pool.rb" } } },
	{ CATEGORY_WEB, "api", { { .name = "google.golang.org/grpc.(*Server).handleStream" } } },
	{ CATEGORY_BACKGROUND, "Timer-0", { { .name = "wait" } } },
	{ CATEGORY_OTHER, NULL, { { .name = "main" } } },
};

static enum category classify(struct category_rules *rules, const struct example *example,
			      enum category given)
{
	struct sample_labels labels = { .thread = intern(example->thread), .category = given };
	struct profile *profile = profile_new();
	const struct location *at[ARRAY_SIZE(example->frames)];
	size_t depth = 0;

	for (; depth < ARRAY_SIZE(at) && example->frames[depth].name; depth++)
		at[depth] = location_of(0, &example->frames[depth], 1);

	enum category category = category_of(rules, profile_add(profile, &labels, at, depth, 1));

	profile_free(profile);
	return category;
}

static void a_request_outranks_its_executor_and_idle_workers_are_no_request(UNUSED void **state)
{
	struct category_rules *rules = category_rules_new();

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		if (classify(rules, &examples[i], CATEGORY_UNSET) != examples[i].category)
			fail_msg("example %zu, %s", i, examples[i].frames[0].name);
	category_rules_free(rules);
}

static void added_rules_outrank_a_label_which_outranks_known_rules(UNUSED void **state)
{
	struct category_rules *rules = category_rules_new();

	category_rules_add(rules, CATEGORY_WEB, CATEGORY_BY_FILE, "*");
	assert_int_equal(classify(rules, &examples[0], CATEGORY_UNSET), CATEGORY_BACKGROUND);
	assert_int_equal(classify(rules, &examples[0], CATEGORY_OTHER), CATEGORY_OTHER);
	category_rules_add(rules, CATEGORY_WEB, CATEGORY_BY_THREAD, "pool-?-*");
	category_rules_add(rules, CATEGORY_OTHER, CATEGORY_BY_FRAME, "*.runWorker");
	assert_int_equal(classify(rules, &examples[0], CATEGORY_OTHER), CATEGORY_WEB);
	category_rules_free(rules);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_request_outranks_its_executor_and_idle_workers_are_no_request),
		cmocka_unit_test(added_rules_outrank_a_label_which_outranks_known_rules),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
