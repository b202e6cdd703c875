/*
 * hazards KIND
 *
 * Does something that a careless probe would break, round after round, with a thread created in
 * each. It prints "running" after the first; at the end of its input, "intact" if all went well.
 */
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <map>
#include <poll.h>
#include <stdexcept>
#include <string>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>

#include "common.h"

static char **arguments;

static void expect(bool holds)
{
	check(holds ? 0 : EINVAL, arguments[1]);
}

static KEEP void spawn_and_throw()
{
	std::thread([] {}).join(); /* std::thread is made */
	throw std::runtime_error("thrown");
}

static void exceptions()
{
	try {
		spawn_and_throw();
		expect(false);
	} catch (const std::runtime_error &) {
		STAY();
	}
}

static std::atomic<int> unwound;

static void *create_until_cancelled(void *)
{
	struct Guard {
		~Guard()
		{
			unwound++;
		}
	} guard;

	for (;;) {
		pthread_t thread;

		check(pthread_create(
			      &thread, nullptr, [](void *) -> void * { return nullptr; }, nullptr),
		      "create");
		pthread_detach(thread);
		usleep(100);
	}
}

static void cancel()
{
	pthread_t thread;
	void *result;

	unwound = 0;
	check(pthread_create(&thread, nullptr, create_until_cancelled, nullptr), "create");
	pthread_cancel(thread);
	pthread_join(thread, &result);
	expect(result == PTHREAD_CANCELED && unwound == 1);
}

static void vfork_child()
{
	std::thread([] {
		int status;
		pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork): it is
				       // the hazard

		if (!child)
			_exit(7);
		expect(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7);
	}).join();
}

/* Dies of any system call that a container's default filter would not know. */
static void filtered()
{
	static sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, __NR_rseq, 0, 2),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, __NR_pidfd_send_signal, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	if (!prctl(PR_GET_SECCOMP))
		expect(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
		       !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	std::thread([] {}).join();
}

static void exec_from_thread()
{
	std::thread([] {
		execl("/proc/self/exe", arguments[0], arguments[1], "again", nullptr);
		expect(false);
	}).join();
}

static bool input_has_ended()
{
	pollfd input = { 0, POLLIN, 0 };

	return poll(&input, 1, 1) > 0;
}

int main(int argc, char **argv) // NOLINT(bugprone-exception-escape): an escape is a failed test
{
	const std::map<std::string, void (*)()> kinds = {
		{ "exceptions", exceptions }, { "cancel", cancel },
		{ "vfork", vfork_child },     { "seccomp", filtered },
		{ "exec", exec_from_thread },
	};

	arguments = argv;
	if (argc < 3)
		say("running");
	while (!input_has_ended())
		kinds.at(argv[1])();
	say("intact");
	return 0;
}
