/*
 * Two threads that deadlock, three that queue behind them, and two idle ones in accept().
 * Prints "ready" and the thread ids of the two.
 */
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, stock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;
static pid_t payments, shipping;

__attribute__((noipa)) static void *pay(void *unused)
{
	payments = gettid();
	pthread_mutex_lock(&accounts);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(&stock); /* pay waits */
	return unused;
}

__attribute__((noipa)) static void *ship(void *unused)
{
	shipping = gettid();
	pthread_mutex_lock(&stock);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(&accounts);
	return unused;
}

__attribute__((noipa)) static void *audit(void *unused)
{
	pthread_mutex_lock(&accounts);
	return unused;
}

__attribute__((noipa)) static void *await_client(void *unused)
{
	int listener = socket(AF_UNIX, SOCK_STREAM, 0);

	if (!bind(listener, &(struct sockaddr){ .sa_family = AF_UNIX }, sizeof(sa_family_t)) &&
	    !listen(listener, 1))
		accept(listener, NULL, NULL);
	return unused;
}

static void start(void *(*run)(void *), const char *name)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run, NULL);
	pthread_setname_np(thread, name);
}

int main(void)
{
	pthread_barrier_init(&both_hold, NULL, 3);
	start(pay, "payments");
	start(ship, "shipping");
	pthread_barrier_wait(&both_hold);
	start(audit, "audit-1");
	start(audit, "audit-2");
	start(audit, "audit-3");
	start(await_client, "door-1");
	start(await_client, "door-2");
	printf("ready\n%d %d\n", payments, shipping);
	fflush(stdout);
	await_client(NULL);
	return 0;
}
