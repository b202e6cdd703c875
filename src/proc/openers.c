#include "proc/openers.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "proc/allowance.h"
#include "proc/maps.h"
#include "util/hash.h"
#include "util/text.h"

#define SHARED_NS NS_PER_S
#define TRUSTED_NS (60 * NS_PER_S)
#define IDLE_NS (30 * NS_PER_S)

enum {
	MOST_DESCRIPTORS = 1 << 19,
	MOST_QUESTIONS = 1 << 16,
};

struct entry {
	struct opener opener;
	const struct entry *next; /* with the same key */
};

struct openers {
	struct hash by_key;
	struct arena storage;
	size_t count;
	pid_vec networks;
	bool complete;
	bool outdated; /* a descriptor was found to have been closed since */
	uint64_t searched_ns, used_ns;

	struct hash asked_ns; /* when each question was first put */
	struct allowance allowance;
};

struct openers *openers_new(void)
{
	struct openers *openers = xcalloc(1, sizeof(*openers));

	openers->allowance = (struct allowance){ .share = 200, .burst_ns = 200 * NS_PER_MS };
	return openers;
}

static void forget(struct openers *openers)
{
	hash_free(&openers->by_key, NULL);
	arena_free(&openers->storage);
	vec_free(&openers->networks);
	openers->count = openers->searched_ns = 0;
	openers->complete = openers->outdated = false;
}

void openers_trim(struct openers *openers, uint64_t now_ns)
{
	if (openers->used_ns + IDLE_NS >= now_ns)
		return;
	forget(openers);
	hash_free(&openers->asked_ns, NULL);
}

void openers_free(struct openers *openers)
{
	openers_trim(openers, UINT64_MAX);
	free(openers);
}

/* 0 for what no other process is ever waited for through. */
static uint64_t key_of(const struct descriptor *descriptor)
{
	const char *name = text_basename(descriptor->name);

	if (descriptor->type == DESCRIPTOR_PATH)
		return hash_bytes(name, strlen(name));
	return descriptor->inode ? hash_mix(descriptor->type, descriptor->inode) : 0;
}

/* Returns whether it has a socket. */
static bool search_process(struct openers *openers, pid_t pid, pid_t tid)
{
	struct descriptor descriptor;
	bool has_socket = false;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/fd", tid);

	DIR *folder = opendir(path);

	if (!folder) {
		openers->complete &= errno == ENOENT || errno == ESRCH;
		return false;
	}
	for (const struct dirent *file;
	     openers->count < MOST_DESCRIPTORS && (file = readdir(folder));) {
		if (file->d_name[0] == '.')
			continue;
		openers->count++;
		if (!descriptor_read_at(dirfd(folder), file->d_name, &descriptor))
			openers->complete &= errno != EACCES;
		if (!key_of(&descriptor))
			continue;

		struct entry *entry = arena_alloc(&openers->storage, sizeof(*entry));

		entry->opener = (struct opener){ pid, tid, descriptor.fd };
		entry->next = hash_put(&openers->by_key, key_of(&descriptor), entry);
		has_socket |= descriptor.type == DESCRIPTOR_SOCKET;
	}
	closedir(folder);
	return has_socket;
}

static void search(struct openers *openers)
{
	struct hash networks = { 0 };
	pid_vec pids = { 0 };

	forget(openers);
	openers->complete = true;
	tasks_list_processes(&pids);
	vec_each(pid, &pids) {
		size_t before = openers->count;
		pid_t tid = *pid;
		bool has_socket = search_process(openers, *pid, tid);

		/* A main thread that has exited shows none. */
		if (openers->count == before && (tid = maps_live_thread(*pid)) && tid != *pid)
			has_socket = search_process(openers, *pid, tid);
		if (has_socket && !hash_put(&networks, tasks_namespace(tid, "net"), pid))
			vec_push(&openers->networks, tid);
	}
	openers->complete &= openers->count < MOST_DESCRIPTORS;
	openers->searched_ns = clock_now();
	hash_free(&networks, NULL);
	vec_free(&pids);
}

bool openers_update(struct openers *openers, uint64_t question)
{
	uint64_t now = clock_now();
	uint64_t asked_ns = (uintptr_t)hash_get(&openers->asked_ns, question);

	openers->used_ns = now;
	if (!asked_ns) {
		if (openers->asked_ns.count >= MOST_QUESTIONS)
			hash_free(&openers->asked_ns, NULL);
		hash_put(&openers->asked_ns, question, (void *)(uintptr_t)(asked_ns = now));
	}

	bool stale = openers->searched_ns + SHARED_NS < asked_ns ||
		     openers->searched_ns + TRUSTED_NS < now ||
		     (openers->outdated && openers->searched_ns + SHARED_NS < now);

	if (stale && allowance_has_room(&openers->allowance)) {
		allowance_begin(&openers->allowance);
		search(openers);
		allowance_end(&openers->allowance);
	}
	return openers->complete && openers->searched_ns + SHARED_NS >= asked_ns;
}

void openers_each(struct openers *openers, const struct descriptor *like, opener_fn *visit,
		  void *context)
{
	uint64_t key = key_of(like);
	struct descriptor now;

	for (const struct entry *entry = hash_get(&openers->by_key, key); entry;
	     entry = entry->next) {
		descriptor_read(entry->opener.tid, entry->opener.fd, &now);
		if (key_of(&now) != key)
			openers->outdated = true;
		else if (!visit(context, &entry->opener, &now))
			return;
	}
}

const pid_vec *openers_networks(const struct openers *openers)
{
	return &openers->networks;
}
