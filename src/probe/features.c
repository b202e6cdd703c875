#include "probe/features.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/macros.h"

bool features_maps_can_grow(void)
{
	/* Trying it would taint an older kernel with a warning. This map type came in the same
	 * release. */
	return libbpf_probe_bpf_map_type(BPF_MAP_TYPE_USER_RINGBUF, NULL) > 0;
}

bool features_has_typed_current_task(void)
{
	return libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, BPF_FUNC_get_current_task_btf, NULL) >
	       0;
}

bool features_can_find_mappings(void)
{
	return libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, BPF_FUNC_loop, NULL) > 0;
}

bool features_copy_can_deadlock(const char *release, const char *version)
{
	/* Debian's releases all end in ".0"; the true one is in the version. */
	const char *debian = strstr(version, " Debian ");
	char *rest;
	long major = strtol(debian ? debian + strlen(" Debian ") : release, &rest, 10);
	long minor = *rest == '.' ? strtol(rest + 1, &rest, 10) : 0;
	long patch = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;

	if (major != 6)
		return major == 5 && minor == 19;
	return minor == 0 || (minor == 1 && patch < 36) || minor == 2 || (minor == 3 && patch < 10);
}

bool features_must_avoid_vmalloc(void)
{
	struct utsname kernel;

	return getenv("THREADTOP_SAFE_COPY") || uname(&kernel) ||
	       features_copy_can_deadlock(kernel.release, kernel.version);
}

#ifdef __x86_64__

/*
 * From 6.11 a return probe enters the kernel by a system call of its own, and until a fix in 6.14
 * seccomp filters applied to it. Called from anywhere else, that system call raises SIGILL.
 */
enum {
	NR_URETPROBE = 335,
	FILTERED_ERRNO = EDOM,
};

static volatile sig_atomic_t reached_kernel;

static void note_illegal(UNUSED int signal)
{
	reached_kernel = 1;
}

static bool call_gets_past_filter(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NR_URETPROBE, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | FILTERED_ERRNO),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { ARRAY_SIZE(rules), rules };

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) || syscall(NR_URETPROBE) != -1 ||
	       errno != FILTERED_ERRNO;
}

static bool version_is_safe(void)
{
	struct utsname kernel;
	char *rest;

	if (uname(&kernel) || strtol(kernel.release, &rest, 10) != 6)
		return true;

	long minor = strtol(rest + 1, NULL, 10);

	return minor < 11 || minor >= 14;
}

static bool try_in_child(void)
{
	/* A filter that is already on us may hide the system call. */
	bool filtered = prctl(PR_GET_SECCOMP);
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	sigaction(SIGILL, &(struct sigaction){ .sa_handler = note_illegal }, NULL);
	syscall(NR_URETPROBE);
	if (!reached_kernel)
		return !filtered || version_is_safe();
	return call_gets_past_filter();
}

bool features_return_probes_are_safe(void)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(!try_in_child());
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 || !WIFEXITED(status))
		return version_is_safe();
	return !WEXITSTATUS(status);
}

#else

bool features_return_probes_are_safe(void)
{
	return true;
}

#endif
