#include "unit.h"

#include "model/idle.h"
#include "model/origin.h"
#include "stacks.h"

#define SERVLET "jakarta.servlet.http.HttpServlet.service;com.acme.Shop.doGet@Shop.java:21;"
#define PARK "java.util.concurrent.locks.LockSupport.park;!futex_wait@/lib/libc.so.6"
#define SUBSCRIBED "run@/srv/a.rb:3;subscription@/x/gems/lib/redis/subscribe.rb:52;"
#define LOOP "main@/srv/a;g_main_loop_run@/lib/libglib-2.0.so.0;libglib+0x10@/lib/libglib-2.0.so.0;"

static void frames_decide_what_is_idle(UNUSED void **state)
{
	static const struct {
		enum frame_kind language;
		enum wait_kind kind;
		const char *stack;
		enum activity activity;
		enum wait_kind refined;
	} cases[] = {
		{ FRAME_JAVA, WAIT_CONDITION,
		  "java.util.concurrent.ThreadPoolExecutor.getTask;" PARK, ACTIVITY_IDLE,
		  WAIT_CONDITION },
		{ FRAME_JAVA, WAIT_LOCK, "java.util.concurrent.ThreadPoolExecutor.getTask;" PARK,
		  ACTIVITY_LOCK, WAIT_LOCK },
		{ FRAME_JAVA, WAIT_CONDITION, "Mail.run;java.util.concurrent.DelayQueue.take;" PARK,
		  ACTIVITY_IDLE, WAIT_CONDITION },
		{ FRAME_JAVA, WAIT_CONDITION, SERVLET "java.util.concurrent.DelayQueue.take;" PARK,
		  ACTIVITY_WAIT, WAIT_CONDITION },
		{ FRAME_JAVA, WAIT_CONDITION,
		  SERVLET "com.zaxxer.hikari.pool.HikariPool.getConnection;" PARK, ACTIVITY_WAIT,
		  WAIT_POOL },
		{ FRAME_JAVA, WAIT_SLEEP,
		  "java.util.TimerThread.mainLoop;Tick.run;java.lang.Thread.sleep", ACTIVITY_WAIT,
		  WAIT_SLEEP },
		{ FRAME_JAVA, WAIT_EVENTS, SERVLET "sun.nio.ch.EPoll.wait", ACTIVITY_IO,
		  WAIT_EVENTS },
		{ FRAME_JAVA, WAIT_FUTEX, "!run@/jdk/libjvm.so;!futex_wait", ACTIVITY_IDLE,
		  WAIT_FUTEX },
		{ FRAME_JAVA, WAIT_FUTEX, "!run@/jdk/libjvm.so;Job.run;" PARK, ACTIVITY_WAIT,
		  WAIT_FUTEX },
		{ FRAME_PYTHON, WAIT_CHANNEL,
		  "_worker@/usr/lib/python3.9/concurrent/futures/thread.py:78", ACTIVITY_IDLE,
		  WAIT_CHANNEL },
		{ FRAME_PYTHON, WAIT_REPLY,
		  "main@a.py:1;Redis.brpop@/x/site-packages/redis/core.py:9", ACTIVITY_IDLE,
		  WAIT_REPLY },
		{ FRAME_PYTHON, WAIT_REPLY,
		  "main@a.py:1;Redis.get@/x/site-packages/redis/core.py:9", ACTIVITY_IO,
		  WAIT_REPLY },
		{ FRAME_RUBY, WAIT_REPLY, SUBSCRIBED "IO#wait_readable", ACTIVITY_IDLE,
		  WAIT_REPLY },
		{ FRAME_RUBY, WAIT_REPLY, SUBSCRIBED "store@/srv/a.rb:8;IO#wait_readable",
		  ACTIVITY_IO, WAIT_REPLY },
		{ FRAME_JAVA, WAIT_REPLY, "com.acme.Subscriptions.renew;java.net.Socket.read",
		  ACTIVITY_IO, WAIT_REPLY },
		{ FRAME_NATIVE, WAIT_EVENTS, "ExecUpdate;ProcSleep;WaitEventSetWait", ACTIVITY_LOCK,
		  WAIT_LOCK },
		{ FRAME_NATIVE, WAIT_FUTEX,
		  "tokio::runtime::blocking::pool::Inner::run;std::Condvar::wait", ACTIVITY_IDLE,
		  WAIT_FUTEX },
		{ FRAME_NATIVE, WAIT_FUTEX,
		  "tokio::runtime::blocking::pool::Inner::run;shop::pay;std::Mutex::lock",
		  ACTIVITY_WAIT, WAIT_FUTEX },
		{ FRAME_NATIVE, WAIT_CHILD, "main@/usr/bin/bash;wait4", ACTIVITY_IDLE, WAIT_CHILD },
		{ FRAME_NATIVE, WAIT_MUTEX, "worker@/usr/bin/memcached;pthread_mutex_lock",
		  ACTIVITY_LOCK, WAIT_MUTEX },
		{ FRAME_NATIVE, WAIT_REPLY, LOOP "poll@/lib/libc.so.6", ACTIVITY_IDLE,
		  WAIT_EVENTS },
		{ FRAME_NATIVE, WAIT_REPLY, LOOP "a+0x20@/srv/a;poll@/lib/libc.so.6", ACTIVITY_IO,
		  WAIT_REPLY },
	};
	struct idle_rules *rules = idle_rules_new(NULL);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct idle_question question = { wait_activity(cases[i].kind), cases[i].kind, "a",
						  unit_stack(cases[i].language, cases[i].stack) };
		struct idle_answer answer = idle_classify(rules, &question);

		if (answer.activity != cases[i].activity || answer.kind != cases[i].refined)
			fail_msg("%s: %s, %s", cases[i].stack, activity_name(answer.activity),
				 wait_kind_name(answer.kind));
		question.activity = ACTIVITY_CPU;
		assert_int_equal(idle_classify(rules, &question).activity, ACTIVITY_CPU);
	}
	idle_rules_free(rules);
}

static void added_rules_and_late_names_change_the_answer(UNUSED void **state)
{
	struct location *late = location_new_pending(1, &(struct frame){ .name = "server+0x10" });
	struct idle_question question = { ACTIVITY_WAIT, WAIT_CONDITION, "feeder-1",
					  stack_pool_add(&unit_stacks,
							 &(const struct location *){ late }, 1) };
	struct idle_rules *model = idle_rules_new(NULL), *rules;

	idle_rules_add(model, CATEGORY_BY_FRAME, "await_*");
	rules = idle_rules_new(model);
	assert_int_equal(idle_classify(rules, &question).activity, ACTIVITY_WAIT);
	location_resolve(late, &(struct frame){ .name = "await_job" }, 1);
	assert_int_equal(idle_classify(rules, &question).activity, ACTIVITY_IDLE);
	question.stack = NULL;
	assert_int_equal(idle_classify(rules, &question).activity, ACTIVITY_WAIT);
	idle_rules_add(rules, CATEGORY_BY_THREAD, "feeder-*");
	assert_int_equal(idle_classify(rules, &question).activity, ACTIVITY_IDLE);
	idle_rules_free(rules);
	idle_rules_free(model);
}

static const char *caller(enum frame_kind kind, const char *stack)
{
	const struct frame *frame = origin_caller(unit_stack(kind, stack));

	return frame ? frame->name : "-";
}

static void the_caller_is_the_application(UNUSED void **state)
{
	assert_string_equal(caller(FRAME_JAVA, SERVLET "org.mariadb.jdbc.Driver.read;" PARK),
			    "com.acme.Shop.doGet");
	assert_string_equal(caller(FRAME_JAVA, "org.apache.tomcat.Queue.take;" PARK), "-");
	assert_string_equal(caller(FRAME_DOTNET, "Shop.Pay;Npgsql.Command.Execute;System.Net.Read"),
			    "Shop.Pay");
	assert_string_equal(
		caller(FRAME_PYTHON,
		       "<module>@/usr/bin/gunicorn:8;run@/usr/lib/python3/dist-packages/g.py:1"),
		"-");
	assert_string_equal(caller(FRAME_PYTHON, "pay@shop.py:3;wait@threading.py:9;!lock_acquire"),
			    "pay");
	assert_string_equal(caller(FRAME_RUBY, "pay@/srv/a.rb:3;get@/x/gems/http/a.rb:1;IO#gets"),
			    "pay");
	assert_string_equal(caller(FRAME_RUBY, "run@a.rb:1;pay@a.rb:3;IO#gets@a.rb:3"), "pay");
	assert_string_equal(caller(FRAME_JAVASCRIPT, "pay@/srv/a.js:3;emit@node:events:1"), "pay");
	assert_string_equal(
		caller(FRAME_NATIVE, "main.pay@/a/m.go:3;net/http.Get@/go/src/net/c.go:1"),
		"main.pay");
	assert_string_equal(
		caller(FRAME_NATIVE, "pay@/srv/a;a+0x10@/srv/a;SSL_read@/usr/lib/libssl.so.3"),
		"pay");
}

static void the_user_overrules_the_guess(UNUSED void **state)
{
	const char *stack = "org.apache.ours.Job.run;net.vendor.Client.call;" PARK;

	assert_string_equal(caller(FRAME_JAVA, stack), "net.vendor.Client.call");
	origin_add_library("net.vendor.");
	assert_string_equal(caller(FRAME_JAVA, stack), "-");
	origin_add_application("org.apache.ours.");
	assert_string_equal(caller(FRAME_JAVA, stack), "org.apache.ours.Job.run");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_decide_what_is_idle),
		cmocka_unit_test(added_rules_and_late_names_change_the_answer),
		cmocka_unit_test(the_caller_is_the_application),
		cmocka_unit_test(the_user_overrules_the_guess),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
