/*
 * Known states for the screens. It prints "ready" at the start and after each command.
 *
 *   office hang     two threads deadlock, 12 queue behind one, 3 await a reply, and 8 are idle
 *   office service  three workers; "hire" forks a fourth, and "storm" short-lived ones without end
 *   office shifts   idle, but for a second and a half after "morning" or "evening"
 */
#include <arpa/inet.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, stock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;
static struct sockaddr_in mute = { .sin_family = AF_INET };
static volatile int forever = 1;

static void check(int worked)
{
	if (!worked)
		exit(1);
}

static APART void *pay(void *unused)
{
	pthread_mutex_lock(&accounts);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(&stock); // pay waits
	return unused;
}

static APART void *ship(void *unused)
{
	pthread_mutex_lock(&stock);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(&accounts); // ship waits
	return unused;
}

static APART void *report(void *unused)
{
	pthread_mutex_lock(&accounts); // report waits
	return unused;
}

static APART void *send_mail(void *unused)
{
	int connection = socket(AF_INET, SOCK_STREAM, 0);
	char reply;

	check(!connect(connection, (struct sockaddr *)&mute, sizeof(mute)));
	check(read(connection, &reply, 1) < 0);
	return unused;
}

static APART void await_work(int descriptor)
{
	int events = epoll_create1(0);
	struct epoll_event event = { .events = EPOLLIN };

	check(descriptor < 0 || !epoll_ctl(events, EPOLL_CTL_ADD, descriptor, &event));
	epoll_wait(events, &event, 1, -1);
	close(events);
}

static APART void *stand_by(void *unused)
{
	while (forever)
		await_work(-1);
	return unused;
}

static void start(void *(*function)(void *), const char *prefix, int first, int count)
{
	for (int i = first; i < first + count; i++) {
		pthread_t thread;
		char name[32];

		check(!pthread_create(&thread, NULL, function, NULL));
		snprintf(name, sizeof(name), count > 1 ? "%s-%d" : "%s", prefix, i);
		pthread_setname_np(thread, name);
	}
}

static void hang(void)
{
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(mute);

	mute.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	check(!bind(listener, (struct sockaddr *)&mute, size) && !listen(listener, 8) &&
	      !getsockname(listener, (struct sockaddr *)&mute, &size));
	pthread_barrier_init(&both_hold, NULL, 3);
	start(stand_by, "pool", 13, 8);
	start(send_mail, "mail", 1, 3);
	start(pay, "payments", 0, 1);
	start(ship, "shipping", 0, 1);
	pthread_barrier_wait(&both_hold);
	start(report, "pool", 1, 12);
}

static APART void serve(void)
{
	while (forever)
		sleep(1000);
}

static APART void learn(void)
{
	while (forever)
		sleep(1000);
}

static void fork_worker(void (*work)(void))
{
	if (fork())
		return;
	if (work)
		work();
	_exit(0);
}

static APART void spin(void)
{
	struct timespec start, now;

	clock_gettime(CLOCK_MONOTONIC, &start);
	do
		clock_gettime(CLOCK_MONOTONIC, &now);
	while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < 1500);
}

static APART void morning(void)
{
	spin();
	forever = 1;
}

static APART void evening(void)
{
	spin();
	forever = 2;
}

static void obey(const char *command)
{
	if (!strcmp(command, "morning\n"))
		morning();
	else if (!strcmp(command, "evening\n"))
		evening();
	else if (!strcmp(command, "hire\n"))
		fork_worker(learn);
	while (!strcmp(command, "storm\n") && !usleep(25000))
		fork_worker(NULL);
}

int main(int count, char **arguments)
{
	char command[32] = "";

	check(count > 1);
	signal(SIGCHLD, SIG_IGN);
	if (!strcmp(arguments[1], "hang"))
		hang();
	for (int i = 0; i < 3 && !strcmp(arguments[1], "service"); i++)
		fork_worker(serve);
	do {
		obey(command);
		puts("ready");
		fflush(stdout);
		await_work(STDIN_FILENO);
	} while (fgets(command, sizeof(command), stdin));
	return 0;
}
