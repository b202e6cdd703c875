/*
 * Uses up limits. It obeys pairs of words, first its arguments and then its input, and answers
 * each pair with the number of creations that have failed so far.
 */
#include <sys/resource.h>
#include <sys/wait.h>

#include "common.h"

static size_t stack_kilobytes = 64;
static int failed;

static KEEP void start_sleepers(long count)
{
	const pthread_attr_t *attributes = stack_of(stack_kilobytes);

	for (pthread_t thread; count > 0; count--)
		failed += !!pthread_create(&thread, attributes, park, NULL); /* sleeper */
}

static KEEP void start_unjoined(void)
{
	pthread_t thread;

	while (!pthread_create(&thread, stack_of(stack_kilobytes), return_at_once, NULL))
		usleep(100);
	failed++;
}

static void leave_zombies(long count)
{
	for (siginfo_t info; count > 0; count--) {
		pid_t child = fork();

		if (!child)
			_exit(0);
		if (child < 0 || waitid(P_PID, child, &info, WEXITED | WNOWAIT))
			err(1, "fork");
	}
}

static int join_cgroup(const char *procs)
{
	FILE *file = fopen(procs, "w");

	return !file || fputs("0", file) < 0 || fclose(file);
}

static void obey(const char *verb, const char *word)
{
	long number = strtol(word, NULL, 10);
	int refused = 0;

	if (!strcmp(verb, "join"))
		refused = join_cgroup(word);
	else if (!strcmp(verb, "uid"))
		refused = setuid(number);
	else if (!strcmp(verb, "nproc"))
		refused = setrlimit(RLIMIT_NPROC, &(struct rlimit){ number, number });
	else if (!strcmp(verb, "megabytes"))
		refused = setrlimit(RLIMIT_AS, &(struct rlimit){ number << 20, number << 20 });
	else if (!strcmp(verb, "stack"))
		stack_kilobytes = number;
	else if (!strcmp(verb, "zombies"))
		leave_zombies(number);
	else if (!strcmp(verb, "sleepers"))
		start_sleepers(number);
	else if (!strcmp(verb, "unjoined"))
		start_unjoined();
	else
		exit((int)number);
	if (refused)
		err(1, "%s", verb);
	printf("%d\n", failed);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	char verb[16], word[4096];

	for (int i = 1; i + 1 < argc; i += 2)
		obey(argv[i], argv[i + 1]);
	while (scanf("%15s %4095s", verb, word) == 2)
		obey(verb, word);
}
