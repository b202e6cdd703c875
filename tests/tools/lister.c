/*
 * lister NAME...
 *
 * At each line of input, prints what the BPF programs say of the processes of those names and of
 * their threads: one line of JSON for each, then an empty line.
 */
#include <err.h>
#include <stdio.h>

#include "probe/sampler.h"
#include "util/clock.h"
#include "util/vec.h"

struct lister {
	struct spawns *spawns;
	struct sampler *sampler;
	VEC(pid_t) pids;
};

static void print_process(void *context, const struct abi_facts *facts)
{
	struct lister *lister = context;

	vec_push(&lister->pids, facts->key.pid);
	printf("{\"pid\": %u, \"own_pid\": %u, \"pid_namespace\": %u, \"namespace_pids\": %d, "
	       "\"forked\": %llu, \"all_forked\": %lu, \"execs\": %u, \"mmap_locked\": %u, "
	       "\"rss_pages\": %lld}\n",
	       facts->key.pid, facts->own_pid, facts->pid_namespace, facts->namespace_pids,
	       facts->forked, spawns_forked(lister->spawns), facts->execs, facts->mmap_locked,
	       facts->rss_pages);
}

static void print_thread(void *context, const struct abi_thread *listed,
			 const struct abi_detail *detail)
{
	static const char *const statuses[] = { "cpu",	   "queued", "asleep", "uninterruptible",
						"stopped", "traced", "frozen" };
	struct lister *lister = context;
	struct abi_thread found = *listed;

	/* What is printed must come from the second look. */
	found.sleeps = found.queued_ns = found.ran_ns = 0;
	if (lister->sampler->ops->find(lister->sampler, &found))
		printf("{\"tid\": %u, \"status\": \"%s\", \"sleeps\": %llu, \"queued_ns\": %llu, "
		       "\"ran_ns\": %llu, \"now_ns\": %lu, \"kernel_depth\": %u}\n",
		       found.tid, statuses[found.status], found.sleeps, found.queued_ns,
		       found.ran_ns, clock_now(), detail ? detail->kernel_depth : 0);
}

int main(int argc, char **argv)
{
	struct spawns_options options = { 0 };
	struct lister lister = { 0 };
	struct error failure;

	for (int i = 1; i < argc; i++)
		spawns_scope_add_name(&options.scope, argv[i]);
	if (!(lister.spawns = spawns_open(&options, &failure)) ||
	    !(lister.sampler = sampler_open_bpf(lister.spawns, &failure)))
		errx(1, "%s", failure.text);
	puts("ready");
	while (!fflush(stdout) && getchar() == '\n') {
		lister.pids.count = 0;
		spawns_list_processes(lister.spawns, print_process, &lister);
		if (lister.pids.count)
			lister.sampler->ops->list(
				lister.sampler, &(struct sampler_listing){
							lister.pids.at, lister.pids.count,
							ABI_DETAILS_NONE, print_thread, &lister });
		putchar('\n');
	}
	vec_free(&lister.pids);
	sampler_close(lister.sampler);
	spawns_close(lister.spawns);
	return 0;
}
