/* Finds the other processes behind a long wait. */
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/openers.h"
#include "stack/state.h"
#include "stack/wait.h"

enum {
	MOST_NETWORKS = 32, /* with more, reading the tables of each costs too much */
	MOST_CHILDREN = 4096,
	BY_PIDFD = 3, /* for waitid(), since Linux 5.4 */
};

struct search {
	struct wait_probe *probe;
	struct wait *wait;
	struct openers *openers;
	struct descriptor_info own; /* of the descriptor that is waited on */
	bool overflowed;
};

/* Returns whether there is room for more. */
static bool add_peer(struct search *search, pid_t pid)
{
	struct wait *wait = search->wait;

	for (unsigned int i = 0; i < wait->peer_count; i++)
		if (wait->peer_pids[i] == pid)
			return true;
	if (wait->peer_count == WAIT_MOST_PEERS)
		search->overflowed = true;
	else
		wait->peer_pids[wait->peer_count++] = pid;
	return !search->overflowed;
}

static bool update_openers(const struct search *search)
{
	return openers_update(search->openers,
			      hash_mix(search->probe->reading.wait.id, search->probe->waiter->tid));
}

static void search_openers(struct search *search, const struct descriptor *like, opener_fn *visit)
{
	bool complete = update_openers(search);

	openers_each(search->openers, like, visit, search);
	search->wait->all_peers = complete && search->wait->peer_count && !search->overflowed;
}

static bool is_same_file(const struct search *search, const struct opener *opener,
			 const struct descriptor *descriptor, const struct descriptor_info *info)
{
	const struct descriptor_info *own = &search->own;

	if (descriptor->type != DESCRIPTOR_PATH)
		return true;
	if (own->inode ? info->inode != own->inode
		       : strcmp(descriptor->name, search->probe->descriptor.name) != 0)
		return false;
	if (info->mount_id == own->mount_id)
		return true;

	dev_t device = descriptor_device(opener->tid, info->mount_id);

	return device && device == descriptor_device(search->probe->waiter->tid, own->mount_id);
}

static bool visit_pipe(void *context, const struct opener *opener,
		       const struct descriptor *descriptor)
{
	struct search *search = context;
	struct descriptor_info info;

	if (!descriptor_read_info(opener->tid, opener->fd, &info) ||
	    !(search->probe->reading.wait.kind == WAIT_PIPE_READ ? info.writable : info.readable) ||
	    !is_same_file(search, opener, descriptor, &info))
		return true;
	return add_peer(search, opener->pid);
}

static bool visit_socket(void *context, const struct opener *opener,
			 UNUSED const struct descriptor *descriptor)
{
	return add_peer(context, opener->pid);
}

static bool conflicts(const struct file_lock *wanted, const struct file_lock *held, bool ours)
{
	if ((wanted->style == FILE_LOCK_FLOCK) != (held->style == FILE_LOCK_FLOCK) ||
	    (ours && wanted->style == FILE_LOCK_POSIX && held->style == FILE_LOCK_POSIX))
		return false;
	return (wanted->exclusive || held->exclusive) && wanted->first <= held->last &&
	       held->first <= wanted->last;
}

/* /proc/locks would be shorter, but reading it holds up all locking, and it names dead takers. */
static bool visit_lock(void *context, const struct opener *opener,
		       const struct descriptor *descriptor)
{
	struct search *search = context;
	const struct wait_probe *probe = search->probe;
	bool ours = opener->pid == probe->target->pid;
	struct descriptor_info info;

	if ((ours && opener->fd == probe->descriptor.fd) ||
	    !descriptor_read_info(opener->tid, opener->fd, &info) || !info.lock_count ||
	    !is_same_file(search, opener, descriptor, &info))
		return true;
	for (const struct file_lock *held = info.locks; held < info.locks + info.lock_count;
	     held++) {
		if (!conflicts(&probe->wanted, held, ours))
			continue;
		add_peer(search, opener->pid);
		if (!search->wait->holder_pid || held->taker == opener->pid)
			search->wait->holder_pid = opener->pid;
		search->wait->probable = probe->range_unknown;
	}
	return true;
}

static uint64_t find_other_end(struct search *search)
{
	const struct wait_probe *probe = search->probe;
	struct sockets *sockets = probe->target->walker->sockets;
	pid_t tid = probe->waiter->tid;

	if (probe->socket.protocol == SOCKET_UNIX && probe->reading.wait.kind == WAIT_CONNECT)
		return sockets_find_listener(sockets, tid, probe->reading.peer);
	if (probe->socket.protocol != SOCKET_TCP || !probe->socket.peer.port)
		return probe->socket.peer_inode;

	uint64_t inode = sockets_find_other_end(sockets, tid, &probe->socket, true);

	if (inode)
		return inode;
	update_openers(search);

	const pid_vec *networks = openers_networks(search->openers);

	for (size_t i = 0; !inode && i < networks->count && networks->count <= MOST_NETWORKS; i++)
		inode = sockets_find_other_end(sockets, networks->at[i], &probe->socket, false);
	return inode;
}

static void find_socket_peers(struct search *search)
{
	struct descriptor other = { .type = DESCRIPTOR_SOCKET, .inode = find_other_end(search) };

	if (other.inode)
		search_openers(search, &other, visit_socket);
}

/* Which children a wait is for, by the ids that the waiter knows. Zeroes stand for any. */
struct child_filter {
	pid_t own_pid, own_group;
};

static pid_t own_group_of(pid_t tid)
{
	struct task_ids ids;

	tasks_read_ids(tid, &ids);
	return ids.own_group;
}

static struct child_filter filter_of(const struct waiter *waiter)
{
	int first = (int)waiter->registers->arguments[0];
	pid_t id = (pid_t)waiter->registers->arguments[1];

	if (waiter->registers->syscall == SYS_waitid && first == P_PID)
		return (struct child_filter){ .own_pid = id };
	if (waiter->registers->syscall == SYS_waitid && first == P_PGID)
		return (struct child_filter){ .own_group = id ?: own_group_of(waiter->tid) };
	if (waiter->registers->syscall != SYS_wait4 || first == -1 || first == INT32_MIN)
		return (struct child_filter){ 0 };
	if (first > 0)
		return (struct child_filter){ .own_pid = first };
	return (struct child_filter){ .own_group = -first ?: own_group_of(waiter->tid) };
}

static void add_children(struct search *search, struct child_filter filter)
{
	pid_vec children = { 0 };
	struct task_ids ids;

	tasks_list_children(search->probe->target->pid, &children);
	search->overflowed = children.count > MOST_CHILDREN;
	for (size_t i = 0; !search->overflowed && i < children.count; i++)
		if (tasks_read_ids(children.at[i], &ids) &&
		    (!filter.own_pid || ids.own_tid == filter.own_pid) &&
		    (!filter.own_group || ids.own_group == filter.own_group))
			add_peer(search, ids.pid);
	vec_free(&children);
}

static void find_children(struct search *search)
{
	const struct waiter *waiter = search->probe->waiter;
	const __u64 *arguments = search->probe->arguments;
	struct child_filter filter = filter_of(waiter);
	struct descriptor_info info;

	if (waiter->registers->syscall == SYS_waitid && arguments[0] == BY_PIDFD) {
		if (descriptor_read_info(waiter->tid, (int)arguments[1], &info) && info.pid > 0)
			add_peer(search, info.pid);
	} else if (filter.own_pid && waiter->tid == waiter->own_tid &&
		   tasks_namespace(waiter->tid, "pid") == tasks_namespace(getpid(), "pid")) {
		add_peer(search, filter.own_pid);
	} else {
		add_children(search, filter);
	}
	search->wait->all_peers = search->wait->peer_count && !search->overflowed;
}

static bool maps_same_memory(pid_t pid, const struct mapping *shared)
{
	mapping_vec maps = { 0 };
	bool found = false;

	maps_read(pid, &maps);
	vec_each(mapping, &maps)
		found |= mapping->inode == shared->inode && mapping->device == shared->device;
	vec_free(&maps);
	return found;
}

static void find_shared_owner(struct search *search)
{
	const struct wait_probe *probe = search->probe;
	const struct mapping *mapping = maps_find(&probe->target->maps, probe->arguments[0]);
	struct wait *wait = search->wait;
	struct task_ids ids;

	if (!tasks_find_own(probe->waiter->tid, probe->shared_owner, &ids) || ids.ended) {
		wait->holder_gone = true;
	} else if (mapping && maps_same_memory(ids.pid, mapping)) {
		wait->holder_pid = ids.pid;
		wait->holder_tid = ids.tid;
	}
}

void target_find_peers(struct target *target, const struct waiter *waiter,
		       struct wait_reading *reading)
{
	struct wait *wait = &reading->wait;
	struct wait_probe probe = { .target = target, .waiter = waiter, .urgent = true };
	struct search search = { &probe, wait, .openers = target->walker->openers };
	const struct wait *read = &probe.reading.wait;

	if (wait->fd_events) {
		probe.reading = *reading;
		wait_on_polled(&probe, wait->fd, wait->fd_events);
	} else {
		wait_read(&probe);
	}
	/* The socket may have been too new for the tables. */
	if (wait->kind == WAIT_OTHER && probe.descriptor.type == DESCRIPTOR_SOCKET)
		*reading = probe.reading;
	if (wait->kind != read->kind && wait->id != read->id)
		return;
	wait->peer_count = 0;
	if (probe.descriptor.type == DESCRIPTOR_PATH)
		descriptor_read_info(waiter->tid, probe.descriptor.fd, &search.own);
	if (probe.shared_owner) {
		find_shared_owner(&search);
	} else if (read->kind == WAIT_CHILD) {
		find_children(&search);
	} else if (read->kind == WAIT_FILE_LOCK) {
		wait->holder_pid = 0;
		search_openers(&search, &probe.descriptor, visit_lock);
	} else if (probe.descriptor.type == DESCRIPTOR_SOCKET) {
		find_socket_peers(&search);
	} else if (read->kind == WAIT_PIPE_READ || read->kind == WAIT_PIPE_WRITE) {
		search_openers(&search, &probe.descriptor, visit_pipe);
	}
}
