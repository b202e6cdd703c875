#include "probe/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/capability.h>
#include <unistd.h>

#include "util/file.h"
#include "util/i18n.h"

enum {
	LOADING_HEAP_BYTES = 32 << 20,
	USUAL_HEAP_BYTES = 1 << 20,
};

static int PRINTF_LIKE(2, 0)
	print_log(enum libbpf_print_level level, const char *format, va_list args)
{
	return error_is_verbose() && level != LIBBPF_DEBUG ? vfprintf(stderr, format, args) : 0;
}

bool loader_has_capability(int capability)
{
	cap_t held = cap_get_proc();
	cap_flag_value_t value = CAP_CLEAR;

	if (held)
		cap_get_flag(held, capability, CAP_EFFECTIVE, &value);
	cap_free(held);
	return value == CAP_SET;
}

bool loader_is_privileged(void)
{
	return loader_has_capability(CAP_SYS_ADMIN) ||
	       (loader_has_capability(CAP_BPF) && loader_has_capability(CAP_PERFMON));
}

bool loader_check(struct error *err)
{
	libbpf_set_print(print_log);
	if (!loader_is_privileged())
		return error_set(err, _("BPF needs privilege: run it with sudo"));
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return error_set(err, _("/sys/kernel/btf/vmlinux is missing: mount /sys, or boot a "
					"kernel built with CONFIG_DEBUG_INFO_BTF"));
	return true;
}

static void set_heap_thresholds(int bytes)
{
	mallopt(M_MMAP_THRESHOLD, bytes);
	mallopt(M_TRIM_THRESHOLD, 2 * bytes);
}

void loader_begin(struct loading *loading, int types_fd)
{
	/* libbpf wants the padding zeroed too. */
	memset(loading, 0, sizeof(*loading));
	snprintf(loading->types_path, sizeof(loading->types_path), "/proc/self/fd/%d", types_fd);
	loading->options.sz = sizeof(loading->options);
	loading->options.btf_custom_path = loading->types_path;
	/* libbpf parses the kernel's types after we have; this lets it reuse the pages. */
	set_heap_thresholds(LOADING_HEAP_BYTES);
}

bool loader_load(struct bpf_object_skeleton *skeleton, struct error *err)
{
	bool loaded = (skeleton && !bpf_object__load_skeleton(skeleton)) || loader_explain(err);

	set_heap_thresholds(USUAL_HEAP_BYTES);
	malloc_trim(0);
	return loaded;
}

static bool is_locked_down(void)
{
	char modes[128];

	return file_read(modes, sizeof(modes), "/sys/kernel/security/lockdown") > 0 &&
	       strstr(modes, "[confidentiality]");
}

bool loader_is_usable(void)
{
	struct error err;

	return loader_check(&err) && !is_locked_down() &&
	       libbpf_probe_bpf_map_type(BPF_MAP_TYPE_ARRAY, NULL) > 0;
}

bool loader_explain(struct error *err)
{
	int cause = errno;

	if (is_locked_down())
		return error_set(err,
				 _("the kernel is locked down for confidentiality, which forbids "
				   "tracing: boot it with lockdown=integrity"));
	switch (cause) {
	case EPERM:
		return error_set(err,
				 _("the kernel refuses BPF here: run it with sudo on the host, or "
				   "in a privileged container"));
	case EMFILE:
	case ENFILE:
		return error_set(err,
				 _("too few file descriptors are left to load BPF: raise the limit "
				   "with ulimit -n"));
	case ENOMEM:
		return error_set(err,
				 _("too little memory is left to load BPF: free some, or raise "
				   "the limit of this cgroup"));
	default:
		return error_set(err,
				 _("this kernel cannot run the BPF programs (%s): they need Linux "
				   "5.10 or later with CONFIG_BPF_EVENTS; --verbose shows the log"),
				 strerror(cause));
	}
}

int loader_run(const struct bpf_program *program, const uint64_t *arguments, size_t count, int cpu)
{
	struct bpf_test_run_opts options = {
		.sz = sizeof(options),
		.ctx_in = arguments,
		.ctx_size_in = count * sizeof(*arguments),
		.flags = cpu < 0 ? 0 : BPF_F_TEST_RUN_ON_CPU,
		.cpu = MAX(cpu, 0),
	};

	return bpf_prog_test_run_opts(bpf_program__fd(program), &options) ? -1
									  : (int)options.retval;
}

bool loader_iterate(const struct bpf_link *iterator, loader_take_fn *take, void *context)
{
	uint64_t buffer[2048];
	char *bytes = (char *)buffer;
	int fd = bpf_iter_create(bpf_link__fd(iterator));
	size_t held = 0;
	ssize_t got;

	if (fd < 0)
		return false;
	while ((got = read(fd, bytes + held, sizeof(buffer) - held))) {
		size_t taken = 0, size;

		/* EAGAIN: a million tasks were visited and none was wanted. */
		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			continue;
		if (got < 0)
			break;
		held += got;
		while ((size = take(context, bytes + taken, held - taken)))
			taken += size;
		held -= taken;
		memmove(bytes, bytes + taken, held);
	}
	close(fd);
	return got == 0;
}
