/*
 * Asks the kernel for the name of one of its addresses. It reads no kernel structure, so it loads
 * without the kernel's types. Kernels before 5.13 refuse it.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* The result. There is one caller, so it needs no lock. */
char name[512];

SEC("raw_tp")
int name_address(struct bpf_raw_tracepoint_args *context)
{
	static const char format[] = "%ps";
	__u64 address = context->args[0];

	return bpf_snprintf(name, sizeof(name), format, &address, sizeof(address)) > 0;
}
