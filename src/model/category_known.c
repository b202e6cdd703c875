#include "model/category_known.h"

#define WEB(...)                                                                                   \
	{                                                                                          \
		CATEGORY_WEB, .name = __VA_ARGS__                                                  \
	}
#define BACKGROUND(...)                                                                            \
	{                                                                                          \
		CATEGORY_BACKGROUND, .name = __VA_ARGS__                                           \
	}
#define IN(pattern) .file = (pattern)
#define THREAD(which, pattern)                                                                     \
	{                                                                                          \
		which, .thread = (pattern)                                                         \
	}

/*
 * Request handlers come first, since most run on an executor. A rule names a function that is on
 * the stack only while a request is served, so a server's idle workers are not Web Request.
 * Python and Ruby rules go by file and the end of the name: older versions keep no class name.
 */
const struct category_rule category_known[] = {
	/* Servlets, Tomcat, Jetty, Undertow, Netty and what is built on it, the JDK's server */
	WEB("javax.servlet.*.service"),
	WEB("jakarta.servlet.*.service"),
	WEB("org.apache.catalina.connector.CoyoteAdapter.*"),
	WEB("org.apache.coyote.*Processor.service"),
	WEB("org.eclipse.jetty.server.Server.handle*"),
	WEB("org.eclipse.jetty.server.HttpChannel.handle"),
	WEB("org.eclipse.jetty.server.*HandlerInvoker.run"),
	WEB("io.undertow.server.Connectors.executeRootHandler"),
	WEB("io.netty.*.fireChannelRead"),
	WEB("io.netty.*.invokeChannelRead"),
	WEB("io.grpc.stub.ServerCalls*"),
	WEB("org.springframework.web.*.Dispatcher*"),
	WEB("sun.net.httpserver.ServerImpl$Exchange*"),
	WEB("com.sun.net.httpserver.Filter$Chain.doFilter"),

	/* Kestrel. After an await, only the middleware or the endpoint may be left on the stack. */
	WEB("Microsoft.AspNetCore.Server.Kestrel.*ProcessRequest*"),
	WEB("Microsoft.AspNetCore.Hosting.HostingApplication.*"),
	WEB("Microsoft.AspNetCore.*Middleware*"),
	WEB("Microsoft.AspNetCore.Http.RequestDelegateFactory*"),
	WEB("Microsoft.AspNetCore.Mvc.Infrastructure.*"),
	WEB("Microsoft.AspNetCore.SignalR.*Dispatcher*"),
	WEB("Grpc.AspNetCore.Server.*CallHandler*"),

	/* WSGI */
	WEB("*handle_request", IN("*gunicorn/workers/*")),
	WEB("*handle_one_response", IN("*gevent/pywsgi.py")),
	WEB("*handle_one_response", IN("*eventlet/wsgi.py")),
	WEB("*run", IN("*wsgiref/handlers.py")),
	WEB("*service", IN("*waitress/task.py")),
	WEB("*respond", IN("*cheroot/*")),
	WEB("*run_wsgi", IN("*werkzeug/serving.py")),
	WEB("*wsgi_app", IN("*flask/app.py")),
	WEB("*get_response*", IN("*django/core/handlers/*")),
	WEB("*_execute", IN("*tornado/web.py")),
	WEB("do_[A-Z][A-Z][A-Z]*", IN("*.py")),
	WEB("*.do_[A-Z][A-Z][A-Z]*", IN("*.py")),
	WEB("uwsgi_request_wsgi"),
	WEB("wsgi_execute_script"),

	/* ASGI, aiohttp */
	WEB("*run_asgi", IN("*uvicorn/protocols/*")),
	WEB("*_handle", IN("*hypercorn/*/task_group.py")),
	WEB("*__call__", IN("*starlette/middleware/errors.py")),
	WEB("*handle", IN("*django/core/handlers/asgi.py")),
	WEB("*_handle_request", IN("*aiohttp/web_protocol.py")),

	/* Rack */
	WEB("*handle_request", IN("*puma/*")),
	WEB("*call", IN("*puma/configuration.rb")),
	WEB("*process_client", IN("*unicorn/http_server.rb")),
	WEB("*process_client", IN("*pitchfork/http_server.rb")),
	WEB("*process_request", IN("*phusion_passenger/*")),
	WEB("*pre_process", IN("*thin/connection.rb")),
	WEB("*service", IN("*webrick/httpserver.rb")),
	WEB("*call", IN("*/lib/rack/*")),
	WEB("*call", IN("*protocol/rack/adapter/*")),
	WEB("*call", IN("*rails/engine.rb")),
	WEB("*call!", IN("*sinatra/base.rb")),

	/* Go */
	WEB("net/http.serverHandler.ServeHTTP"),
	WEB("net/http.HandlerFunc.ServeHTTP"),
	WEB("*http2*serverConn).runHandler"),
	WEB("google.golang.org/grpc.(\\*Server).handleStream"),
	WEB("github.com/valyala/fasthttp.(\\*Server).serveConn"),

	/* Node: its HTTP parser's callbacks, and the functions that a perf map names */
	WEB("node::*Parser::on_headers_complete"),
	WEB("node::*Parser::on_message_complete"),
	WEB("*parserOnIncoming*"),
	WEB("*parserOnHeadersComplete*"),

	/* Native servers */
	WEB("ngx_http_process_request"),
	WEB("ngx_http_request_handler"),
	WEB("ngx_http_upstream_handler"),
	WEB("ap_process_request"),
	WEB("ap_process_async_request"),
	WEB("http_response_handler"), /* lighttpd */
	WEB("php_execute_script"),
	WEB("evhttp_handle_request"),
	WEB("call_connection_handler"), /* libmicrohttpd */
	WEB("httplib::Server::routing"),
	WEB("Envoy::Http::ConnectionManagerImpl::onData"),
	WEB("grpc::Server::SyncRequest::Run"),
	WEB("hyper::proto::h1::dispatch::Dispatcher*"),
	WEB("actix_http::h1::dispatcher::*"),

	/* Collectors and compilers work for the runtime, whatever they run on. */
	THREAD(CATEGORY_OTHER, "GC Thread#*"),
	THREAD(CATEGORY_OTHER, "C[12] CompilerThre*"),
	THREAD(CATEGORY_OTHER, ".NET *GC"),
	THREAD(CATEGORY_OTHER, ".NET Tiered*"),

	/* Java */
	BACKGROUND("java.util.TimerThread.*"),
	BACKGROUND("java.util.concurrent.ThreadPoolExecutor.runWorker"),
	BACKGROUND("java.util.concurrent.ThreadPoolExecutor$Worker.run"),
	BACKGROUND("java.util.concurrent.ScheduledThreadPoolExecutor$*"),
	BACKGROUND("java.util.concurrent.ForkJoinWorkerThread.run"),
	BACKGROUND("org.quartz.*.run"),
	BACKGROUND("org.springframework.scheduling.*.run"),
	BACKGROUND("io.netty.util.HashedWheelTimer$*"),

	/* .NET */
	BACKGROUND("System.Threading.TimerQueue*"),
	BACKGROUND("System.Threading.ThreadPoolWorkQueue.Dispatch"),
	BACKGROUND("Microsoft.Extensions.Hosting.BackgroundService*"),
	BACKGROUND("*.ExecuteAsync"),
	BACKGROUND("Hangfire.Server.*"),
	BACKGROUND("Quartz.Core.*"),

	/* Python */
	BACKGROUND("*", IN("*celery/app/trace.py")),
	BACKGROUND("*", IN("*celery/worker/*")),
	BACKGROUND("*", IN("*celery/beat.py")),
	BACKGROUND("*", IN("*/rq/worker*")),
	BACKGROUND("*perform", IN("*/rq/job.py")),
	BACKGROUND("*", IN("*dramatiq/worker.py")),
	BACKGROUND("*run_job", IN("*apscheduler/executors/*")),
	BACKGROUND("*_main_loop", IN("*apscheduler/schedulers/*")),
	BACKGROUND("*run", IN("*/sched.py")),
	BACKGROUND("*run", IN("*concurrent/futures/thread.py")),
	BACKGROUND("_process_worker", IN("*concurrent/futures/process.py")),
	BACKGROUND("worker", IN("*multiprocessing/pool.py")),
	BACKGROUND("Timer.run", IN("*/threading.py")),

	/* Ruby */
	BACKGROUND("*", IN("*sidekiq/processor.rb")),
	BACKGROUND("*", IN("*sidekiq/scheduled.rb")),
	BACKGROUND("*", IN("*resque/worker.rb")),
	BACKGROUND("*perform", IN("*resque/job.rb")),
	BACKGROUND("*", IN("*delayed/worker.rb")),
	BACKGROUND("*", IN("*active_job/execution.rb")),
	BACKGROUND("*", IN("*concurrent/timer_task.rb")),
	BACKGROUND("*", IN("*rufus/scheduler*")),

	/* Go, Node, native */
	BACKGROUND("github.com/robfig/cron*"),
	BACKGROUND("github.com/hibiken/asynq.(\\*processor).*"),
	BACKGROUND("node::Environment::RunTimers"),
	BACKGROUND("node::ThreadPoolWork::*"),
	BACKGROUND("*listOnTimeout", IN("node:*")),
	BACKGROUND("*processImmediate", IN("node:*")),
	BACKGROUND("ngx_event_expire_timers"),
	BACKGROUND("ngx_thread_pool_cycle"),
	BACKGROUND("bioProcessBackgroundJobs"), /* Redis */
	BACKGROUND("event_scheduler_thread"),	/* MySQL */
	BACKGROUND("g_thread_pool_thread_proxy"),
	BACKGROUND("timer_sigev_thread"), /* glibc's SIGEV_THREAD timers */

	THREAD(CATEGORY_BACKGROUND, "*[Tt]imer*"),
	THREAD(CATEGORY_BACKGROUND, "*[Ss]cheduler*"),
	THREAD(CATEGORY_BACKGROUND, "sidekiq*"),
};

const size_t category_known_count = ARRAY_SIZE(category_known);
