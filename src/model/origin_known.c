#include "model/origin_known.h"

#include "model/pattern.h"

#define KIND(kind) (1U << (kind))
#define NATIVE KIND(FRAME_NATIVE)
#define JAVA KIND(FRAME_JAVA)
#define DOTNET KIND(FRAME_DOTNET)
#define PYTHON KIND(FRAME_PYTHON)
#define RUBY KIND(FRAME_RUBY)
/* JavaScript, whether V8's own tables or a perf map named it. */
#define SCRIPT (~(NATIVE | JAVA | DOTNET | PYTHON | RUBY))

/* Every list that a rule has must fit. */
struct rule {
	unsigned int kinds;
	enum standing standing;
	const char *const *names, *const *files, *const *modules;
};

/* The first that fits decides. */
static const struct rule rules[] = {
	{ NATIVE, STANDING_RUNTIME,
	  .modules = PATTERNS("*/libc.so*", "*/libc-[0-9]*.so", "*/libpthread[.-]*", "*/ld-musl-*",
			      "*/ld-linux*", "*/libstdc++.so*", "*/libc++.so*", "*/libstd-*.so",
			      "*/libboost_thread*", "*/libgomp*", "*/libglib-2.0.so*",
			      "*/libQt?Core.so*", "*/libjvm.so", "*/libjli.so", "*/bin/java",
			      "*/libcoreclr.so", "*/libclrjit.so", "*/libhostpolicy.so",
			      "*/libhostfxr.so", "*/libSystem.Native.so", "*/dotnet",
			      "*/libpython[23]*", "*/bin/python[23]*", "*/libruby*", "*/bin/ruby*",
			      "*/libgcc_s.so*", "*/lib[at]san.so*", "*vdso*") },
	{ NATIVE, STANDING_RUNTIME,
	  .names = PATTERNS("pthread_*", "__pthread_*", "___pthread_*", "create_thread",
			    "start_thread", "clone", "clone3", "__clone*", "thrd_create",
			    "__gthread_*", "execute_native_thread_routine*", "std::*", "<std::*",
			    "core::*", "<core::*", "alloc::*", "<alloc::*", "__gnu_cxx::*",
			    "boost::thread*", "runtime.*", "runtime/*", "_cgo_*", "x_cgo_*",
			    "threadentry", "uv_thread_create*", "apr_thread_create", "dummy_worker",
			    "pfs_spawn_thread*", "my_thread_create", "inline_mysql_thread_create",
			    "__interceptor_*", "___interceptor_*", "__[at]san*", "__sanitizer*") },
	/* A C library that was linked statically. */
	{ NATIVE, STANDING_RUNTIME,
	  .names = PATTERNS("_start", "__libc_*", "__GI_*", "__futex*", "futex_wait*", "__lll_*",
			    "lll_*", "__syscall*", "__internal_syscall*", "syscall", "__cp_*",
			    "__timedwait*", "__new_sem_*", "sem_wait", "sem_timedwait",
			    "*clock_nanosleep", "nanosleep", "__nanosleep", "sleep", "usleep",
			    "pause", "read", "write", "poll", "ppoll", "select", "epoll_wait",
			    "epoll_pwait", "accept", "accept4", "connect", "recv", "recvfrom",
			    "recvmsg", "send", "wait4", "waitpid", "flock", "fsync", "fdatasync") },
	{ NATIVE, STANDING_RUNTIME,
	  .files = PATTERNS("*/include/c++/*", "/usr/include/*", "/rustc/*", "*/sysdeps/*") },
	/* Go's standard library. */
	{ NATIVE, STANDING_RUNTIME,
	  .names = PATTERNS("internal/*", "sync[./]*", "syscall.*", "os[./]*", "io[./]*",
			    "net[./]*", "time.*", "bufio.*", "bytes.*", "strings.*", "strconv.*",
			    "fmt.*", "context.*", "crypto[./]*", "hash[./]*", "encoding[./]*",
			    "compress/*", "database/sql*", "reflect.*", "regexp[./]*", "sort.*",
			    "slices.*", "maps.*", "math[./]*", "log[./]*", "text/*", "html[./]*",
			    "unicode[./]*", "container/*", "vendor/*"),
	  .files = PATTERNS("*.go", "*.s") },
	{ NATIVE, STANDING_LIBRARY,
	  .files = PATTERNS("*@v[0-9]*.go", "*/vendor/*", "/usr/share/gocode/*", "*/.cargo/*",
			    "*/cargo/registry/*", "*/third_party/*") },
	{ NATIVE, STANDING_LIBRARY,
	  .names = PATTERNS("tokio::*", "<tokio::*", "mio::*", "parking_lot*", "crossbeam*",
			    "rayon*", "boost::*", "absl::*", "folly::*", "grpc*::*", "tbb::*",
			    "v8::*", "Builtins_*", "uv_*", "uv__*") },
	{ NATIVE, STANDING_LIBRARY,
	  .modules = PATTERNS("/usr/lib*/lib*.so*", "/lib*/lib*.so*", "*/libnode.so*", "*/bin/node",
			      "*/site-packages/*", "*/dist-packages/*", "*/lib-dynload/*",
			      "*/gems/*") },

	{ JAVA, STANDING_RUNTIME,
	  .names = PATTERNS("java.*", "javax.*", "jdk.*", "sun.*", "com.sun.*", "kotlin.*",
			    "scala.*", "clojure.lang.*", "groovy.*", "*$$Lambda*") },
	{ JAVA, STANDING_LIBRARY,
	  .names = PATTERNS(
		  "jakarta.*", "kotlinx.*", "org.apache.*", "org.eclipse.*",
		  "org.springframework.*", "org.hibernate.*", "org.jboss.*", "org.wildfly.*",
		  "org.xnio.*", "org.glassfish.*", "org.slf4j.*", "org.quartz.*",
		  "org.postgresql.*", "org.mariadb.*", "org.h2.*", "org.sqlite.*", "org.jooq.*",
		  "org.mybatis.*", "org.redisson.*", "org.codehaus.*", "org.aspectj.*",
		  "org.bouncycastle.*", "com.mysql.*", "com.microsoft.sqlserver.*", "com.mongodb.*",
		  "com.zaxxer.*", "com.mchange.*", "com.alibaba.druid.*", "com.fasterxml.*",
		  "com.google.common.*", "com.google.gson.*", "com.google.protobuf.*",
		  "com.google.inject.*", "com.github.benmanes.*", "com.github.shyiko.*",
		  "com.rabbitmq.*", "com.datastax.*", "com.amazonaws.*", "com.lmax.*",
		  "com.jcraft.*", "software.amazon.*", "oracle.*", "redis.clients.*", "ch.qos.*",
		  "io.netty.*", "io.undertow.*", "io.grpc.*", "io.vertx.*", "io.quarkus.*",
		  "io.micronaut.*", "io.micrometer.*", "io.opentelemetry.*", "io.lettuce.*",
		  "io.reactivex.*", "io.agroal.*", "reactor.*", "akka.*", "okhttp3.*", "okio.*",
		  "retrofit2.*", "feign.*", "datadog.*", "net.bytebuddy.*", "*$$*CGLIB$$*") },

	{ DOTNET, STANDING_RUNTIME,
	  .names = PATTERNS("System.*", "Microsoft.*", "Interop*", "Internal.*", "?unnamed?") },
	{ DOTNET, STANDING_LIBRARY,
	  .names =
		  PATTERNS("Npgsql.*", "MySqlConnector.*", "MySql.*", "StackExchange.*", "Dapper.*",
			   "Newtonsoft.*", "Serilog.*", "NLog.*", "Grpc.*", "Polly.*", "Hangfire.*",
			   "Quartz.*", "RabbitMQ.*", "MongoDB.*", "Azure.*", "Amazon.*") },

	{ PYTHON, STANDING_LIBRARY, .files = PATTERNS("*/site-packages/*", "*/dist-packages/*") },
	{ PYTHON, STANDING_RUNTIME, .files = PATTERNS("*/lib*/python[23].*/*", "<frozen *") },
	/* A frozen program, such as PyInstaller makes, keeps no folder for the standard library. */
	{ PYTHON, STANDING_RUNTIME,
	  .files = PATTERNS("threading.py", "queue.py", "socket.py", "socketserver.py", "ssl.py",
			    "selectors.py", "subprocess.py", "concurrent/futures/*", "asyncio/*",
			    "multiprocessing/*", "logging/*", "contextlib.py", "runpy.py",
			    "urllib/*", "PyInstaller/*", "pyimod0*", "pyi_rth_*", "http/client.py",
			    "http/server.py") },

	{ RUBY, STANDING_RUNTIME,
	  .names = PATTERNS("Thread.*", "Thread#*", "Timeout.*", "Timeout#*") },
	{ RUBY, STANDING_LIBRARY, .files = PATTERNS("*/gems/*", "*/vendor_ruby/*") },
	{ RUBY, STANDING_RUNTIME, .files = PATTERNS("*/lib*/ruby/*", "<internal:*") },

	/* The script that a package installs to start its server. */
	{ PYTHON | RUBY, STANDING_LIBRARY, .names = PATTERNS("<module>", "<main>", "<top *"),
	  .files = PATTERNS("*/bin/*") },

	{ SCRIPT, STANDING_RUNTIME, .files = PATTERNS("node:*", "internal/*") },
	{ SCRIPT, STANDING_RUNTIME,
	  .names = PATTERNS("* node:*", "Builtin:*", "BytecodeHandler:*") },
	{ SCRIPT, STANDING_LIBRARY, .files = PATTERNS("*/node_modules/*", "/usr/share/nodejs/*") },
};

enum standing origin_known_standing(const struct frame *frame)
{
	/* A method that the interpreter implements in C has no file. */
	if (frame->kind >= FRAME_PYTHON && !frame->file)
		return STANDING_RUNTIME;
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++)
		if ((rule->kinds & KIND(frame->kind)) &&
		    pattern_any_fits(rule->names, frame->name) &&
		    pattern_any_fits(rule->files, frame->file) &&
		    pattern_any_fits(rule->modules, frame->module))
			return rule->standing;
	return STANDING_APPLICATION;
}
