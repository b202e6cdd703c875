#include "model/idle_known.h"

#include "model/pattern.h"
#include "util/macros.h"

#define K(kind) IDLE_KIND(WAIT_##kind)
/* Asleep until another thread says so. */
#define PARKED (K(OTHER) | K(FUTEX) | K(CONDITION) | K(SEMAPHORE) | K(FUTURE) | K(CHANNEL))
#define RESTING (PARKED | K(SLEEP) | K(JOIN))
#define READING (K(REPLY) | K(PIPE_READ))

#define IDLE(kinds_, ...)                                                                          \
	{                                                                                          \
		.kinds = (kinds_), .activity = ACTIVITY_IDLE, __VA_ARGS__                          \
	}
#define REFINE(kinds_, to, ...)                                                                    \
	{                                                                                          \
		.kinds = (kinds_), .kind = WAIT_##to, __VA_ARGS__                                  \
	}
#define KEEP(kinds_, ...)                                                                          \
	{                                                                                          \
		.kinds = (kinds_), __VA_ARGS__                                                     \
	}
#define NAMES(...) .names = PATTERNS(__VA_ARGS__)
#define FILES(...) .files = PATTERNS(__VA_ARGS__)
#define MODULES(...) .modules = PATTERNS(__VA_ARGS__)
#define THREADS(...) .threads = PATTERNS(__VA_ARGS__)
#define DIRECT .conditions = IDLE_DIRECT
#define NO_REQUEST .conditions = IDLE_NO_REQUEST
#define DIRECT_NO_REQUEST .conditions = (IDLE_DIRECT | IDLE_NO_REQUEST)
#define NATIVE .conditions = IDLE_NATIVE
#define DIRECT_NATIVE .conditions = (IDLE_DIRECT | IDLE_NATIVE)
#define OWN_CALL .conditions = IDLE_OWN_CALL

/* Python and Ruby rules go by file and the end of the name: older versions keep no class name. */
const struct idle_rule idle_known[] = {
	/* Pools of connections. */
	REFINE(PARKED | K(SLEEP), POOL, DIRECT,
	       NAMES("*Pool.borrowObject", "*Pool.borrowConnection", "*Pool.getConnection",
		     "*DataSource.getConnection", "*Pool.getPoolEntryBlocking",
		     "org.apache.hc.*$*.get", "Npgsql.*.Rent*", "Npgsql.PoolingDataSource.Get*",
		     "*DbConnectionPool.TryGetConnection", "MySqlConnector.*Pool.GetSession*",
		     "database/sql.(\\*DB).conn", "apr_reslist_acquire")),
	REFINE(PARKED, POOL, DIRECT, NAMES("*_do_get", "*_get_conn", "*getconn", "*get_connection"),
	       FILES("*sqlalchemy/pool/*", "*urllib3/connectionpool.py", "*psycopg_pool/*",
		     "*redis/connection.py")),
	REFINE(PARKED | K(SLEEP), POOL, DIRECT, NAMES("*checkout", "*acquire_connection"),
	       FILES("*/connection_pool.rb")),

	/* The locks of databases. */
	REFINE(PARKED | K(EVENTS), LOCK, NATIVE,
	       NAMES("lock_wait", "lock_wait_suspend_thread", "MDL_wait::timed_wait",
		     "thr_multi_lock", "ProcSleep", "LWLockAcquire", "LockAcquireExtended")),

	/* InnoDB's own functions are not exported. Under these, only a row lock has a condition. */
	REFINE(K(CONDITION), LOCK, NATIVE,
	       NAMES("handler::ha_index_*", "handler::ha_rnd_*", "handler::ha_*_row")),

	/* An event loop that has a single connection looks as if it read that. */
	REFINE(READING, EVENTS, OWN_CALL,
	       NAMES("g_main_loop_run", "g_main_context_iteration", "event_base_loop"),
	       MODULES("*/libglib-2.0.so*", "*/libevent*")),

	/* Workers that wait for a task, and timers for their time. */
	IDLE(RESTING | K(POOL), DIRECT,
	     NAMES("java.util.concurrent.ThreadPoolExecutor.getTask",
		   "java.util.concurrent.ForkJoinPool.awaitWork",
		   "java.util.concurrent.DelayScheduler.*", "java.util.TimerThread.mainLoop",
		   "java.lang.ref.Reference*", "jdk.internal.ref.CleanerImpl.run",
		   "java.lang.VirtualThread.unblockVirtualThreads",
		   "sun.net.www.http.KeepAliveCache.run", "sun.rmi.transport.*", "sun.misc.GC$*",
		   "org.apache.tomcat.util.threads.TaskQueue.*",
		   "org.apache.catalina.core.StandardServer.await",
		   "org.apache.catalina.startup.Catalina.await",
		   "org.eclipse.jetty.util.thread.*.idleJobPoll",
		   "org.eclipse.jetty.util.thread.*.reservedWait",
		   "org.eclipse.jetty.server.Server.join", "org.eclipse.jetty.*.accept",
		   "org.jboss.threads.EnhancedQueueExecutor$*.park",
		   "io.netty.util.HashedWheelTimer$Worker.waitForNextTick",
		   "io.netty.util.concurrent.*.takeTask", "org.quartz.*Thread.run",
		   "com.lmax.disruptor.*.waitFor", "okio.AsyncTimeout*", "okhttp3.ConnectionPool*",
		   "org.apache.h*.IdleConnectionEvictor*",
		   "org.apache.zookeeper.server.*Expirer*.run",
		   "org.apache.zookeeper.server.SessionTrackerImpl.run",
		   "org.apache.zookeeper.server.ZooKeeperServerMain.runFromConfig",
		   "kotlinx.coroutines.scheduling.*.park")),
	IDLE(PARKED | K(CHILD) | K(PIPE_READ), DIRECT,
	     NAMES("com.mchange.v2.async.*$PoolThread.run", "java.lang.ProcessHandleImpl$1.run",
		   "sun.nio.fs.LinuxWatchService$Poller.run")),
	IDLE(RESTING | K(EVENTS), DIRECT,
	     NAMES("System.Threading.LowLevelLifoSemaphore.*",
		   "*PortableThreadPool*GateThreadStart", "*PortableThreadPool*WaitThreadStart",
		   "System.Threading.TimerQueue.TimerThread", "*Kestrel.*Heartbeat.TimerLoop",
		   "*ConsoleLoggerProcessor.*", "*.WaitForShutdown", "*HostExtensions.Run",
		   "*WebApplication.Run", "System.Diagnostics.Tracing.CounterGroup.PollForValues")),
	IDLE(RESTING | K(PIPE_READ), DIRECT,
	     NAMES("_worker", "worker", "_process_worker", "*_handle_tasks", "*_handle_results",
		   "*_handle_workers", "*_feed", "*workloop", "*wait_result_broken_or_wakeup",
		   "main"),
	     FILES("*concurrent/futures/*", "*multiprocessing/pool.py", "*billiard/pool.py",
		   "*multiprocessing/queues.py", "*multiprocessing/resource_tracker.py")),
	IDLE(RESTING, DIRECT, NAMES("_shutdown", "Timer.run"), FILES("*threading.py")),
	IDLE(RESTING, DIRECT, NAMES("*serve_forever", "*wait_for_termination"),
	     FILES("*multiprocessing/managers.py", "*grpc/_server.py")),
	IDLE(RESTING | K(CHILD), DIRECT_NO_REQUEST,
	     FILES("*gunicorn/arbiter.py", "*apscheduler/schedulers/*", "*/sched.py",
		   "*celery/beat.py", "*/fail2ban/server/*", "*waitress/task.py",
		   "*gevent/threadpool.py", "*/puma/*", "*/sidekiq/*", "*/unicorn/*",
		   "*/concurrent/executor/*", "*/connection_pool/reaper.rb")),
	IDLE(READING, DIRECT_NO_REQUEST, FILES("*/puma/*", "*/unicorn/*")),
	IDLE(RESTING, DIRECT, NAMES("*create_timeout_thread*"), FILES("*/timeout.rb")),

	/* Whoever takes from a queue, outside a request, is a worker too. */
	IDLE(PARKED, NO_REQUEST,
	     NAMES("java.util.concurrent.*Queue.take", "java.util.concurrent.*Queue.poll",
		   "java.util.concurrent.*Deque.take*", "java.util.concurrent.*Deque.poll*",
		   "sun.nio.fs.AbstractWatchService.*", "System.*.BlockingCollection*Take*",
		   "Thread::*Queue#pop", "Thread::*Queue#shift", "Thread::*Queue#deq",
		   "std::sync::mpsc::Receiver*recv*", "std::sync::mpmc::*::recv",
		   "crossbeam_channel::*recv*", "g_async_queue_*pop*", "apr_queue_pop")),
	IDLE(PARKED | READING, NO_REQUEST, NAMES("get", "*Queue.get"),
	     FILES("*queue.py", "*multiprocessing/queues.py")),

	/* Clients that wait for their server to hand them work. Many then call the application. */
	IDLE(RESTING | READING, DIRECT_NO_REQUEST,
	     NAMES("*[.#]b[lr]pop*", "b[lr]pop*", "*[.#]blmove", "*[.#]bzpopm*", "*[.#]xread*",
		   "redis.clients.*PubSub*", "RedisClient::PubSub#*", "*redis*.(\\*PubSub).*",
		   "*.lpop_any", "*.getNotifications", "*wait_for_notify", "Connection.notifies",
		   "com.jcraft.jsch.Session.run", "*.start_consuming", "*.drain_events",
		   "*AMQConnection$MainLoop.run", "*KafkaConsumer.poll", "*BinaryLogClient.listen*",
		   "com.sun.jndi.ldap.Connection.run", "okhttp3.*Reader*.nextFrame",
		   "okhttp3.*.loopReader", "*ClientConn).readLoop", "*http2Client).reader",
		   "*persistConn).readLoop", "*DefaultServerMonitor*", "*Bus.wait")),
	IDLE(RESTING | READING, DIRECT_NO_REQUEST,
	     NAMES("*listen", "*get_message", "*subscription"),
	     FILES("*redis/client.py", "*redis/subscribe.rb")),
	IDLE(READING, FILES("*sidekiq/fetch.rb", "*/mongo/server/push_monitor*",
			    "*pymongo/monitor.py", "*paramiko/packet.py")),
	IDLE(READING, DIRECT_NATIVE,
	     MODULES("*/redis-cli", "*/ssh", "*/pg_receivewal", "*/mariadb-binlog", "*/libsystemd*",
		     "*/libdbus-1*", "*/libxcb*")),

	IDLE(K(PIPE_READ), NATIVE, MODULES("*/mariadb", "*/mysql", "*/psql", "*/sqlite3")),

	/* Native servers, by the symbols that a stripped one still exports. */
	IDLE(K(CONDITION) | READING, NATIVE,
	     NAMES("MYSQL_BIN_LOG::wait_for_update*", "handle_slave_io")),
	KEEP(RESTING, NAMES("dispatch_command", "CNT_Request")),
	IDLE(RESTING | READING, NATIVE,
	     NAMES("bioProcessBackgroundJobs", "background_thread_entry", "ngx_thread_pool_cycle",
		   "ap_queue_pop_something", "ap_queue_info_wait_for_idler", "ap_mpm_pod*_check",
		   "ap_wait_or_timeout", "fcgi_accept_request", "do_command")),
	IDLE(K(FILE_LOCK) | K(MUTEX) | PARKED, NO_REQUEST,
	     NAMES("apr_proc_mutex_lock", "fcgi_accept_request")),
	IDLE(K(MUTEX) | K(FILE_LOCK), NATIVE,
	     NAMES("IOThreadMain", "wsgi_req_accept", "ngx_shmtx_lock")),
	IDLE(RESTING | K(CHILD) | K(PIPE_READ), .conditions = IDLE_NATIVE | IDLE_NO_REQUEST,
	     MODULES("*/mariadbd", "*/mysqld", "*/memcached", "*/nginx", "*/apache2", "*/httpd",
		     "*/php-fpm*", "*/uwsgi*", "*/sshd*", "*/cron", "*/crond", "*/atd",
		     "*/rsyslogd", "*/nscd", "*/monit", "*/libisc-*", "*/slapd", "*/pgbouncer",
		     "*/varnishd", "*/squid", "*/squid/*", "*/threadtop*")),
	IDLE(K(SLEEP), NATIVE, NAMES("*WriterMain", "AutoVacLauncherMain", "CheckpointerMain")),

	/* Shells and wrappers, whose work is their child's. */
	IDLE(K(CHILD) | K(PIPE_READ) | K(SLEEP), NATIVE,
	     MODULES("*/bash", "*/dash", "*/zsh*", "*/ksh*", "*/fish", "*/busybox", "*/sudo",
		     "*/su", "*/runuser", "*/login", "*/unshare", "*/nsenter", "*/timeout",
		     "*/time", "*/flock", "*/xargs", "*/make", "*/tini*", "*/dumb-init",
		     "*/docker-init", "*/sleep", "*/tail", "*/watch", "*/cat", "*/tee", "*/logger",
		     "*/rotatelogs", "*/man")),

	/* The threads of runtimes themselves, and of native pools. */
	IDLE(RESTING | K(PIPE_READ), NATIVE,
	     MODULES("*/libjvm.so", "*/libjli.so", "*/libcoreclr.so", "*/libclrjit.so",
		     "*/libSystem.Native.so", "*/libruby*", "*/libnode.so*", "*/bin/node",
		     "*/lib*openblas*", "*/libjemalloc*", "*/erts-*/bin/*")),
	IDLE(RESTING | K(PIPE_READ), DIRECT_NATIVE,
	     MODULES("*/libuv.so*", "*/libgomp*", "*/libomp*", "*/libtbb*")),
	IDLE(RESTING, DIRECT_NATIVE,
	     NAMES("runtime.stopm", "runtime.sysmon", "runtime.templateThread",
		   "runtime.stoplockedm", "runtime.notetsleepg", "os/signal.*", "tokio::*::park*",
		   "rayon_core::sleep::*", "tokio::runtime::blocking::pool::Inner::run",
		   "boost::asio::*::do_run_one", "g_thread_pool_*", "*PlatformWorkerThread*",
		   "timer_helper_thread")),
	IDLE(RESTING, THREADS("jemalloc_bg_thd", "bio_*", "Signal Dispatcher", "DestroyJavaVM",
			      ".NET Finalizer", ".NET Tiered*")),
	/* gRPC's, as the kernel cuts their names. */
	IDLE(K(FUTEX), THREADS("default-executo", "resolver-execut", "grpc_global_tim",
			       "event_engine", "timer_manager")),

	IDLE(RESTING, NAMES("?io_uring?")),

	/* What any other native futex is. */
	REFINE(K(FUTEX), CONDITION, DIRECT, NAMES("*pthread_cond_*wait*")),
};

const size_t idle_known_count = ARRAY_SIZE(idle_known);
_Static_assert(ARRAY_SIZE(idle_known) <= IDLE_MOST_RULES, "each rule needs a bit");
_Static_assert(WAIT_KIND_COUNT <= 64, "each kind needs a bit");
