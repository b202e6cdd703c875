/* Waits for files: by path, for their locks, and in page faults. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "stack/state.h"
#include "stack/wait.h"
#include "util/file.h"
#include "util/text.h"

/* Of a long path, the end says the most. */
static void set_path(struct wait_reading *reading, const char *path)
{
	static const char gap[] = "...";
	size_t length = strlen(path), room = sizeof(reading->object) - sizeof(gap);

	if (length < sizeof(reading->object))
		text_copy(reading->object, sizeof(reading->object), path);
	else
		snprintf(reading->object, sizeof(reading->object), "%s%s", gap,
			 path + length - room);
}

/* Containers mount a file in different places, and its device is not to be had cheaply. */
void wait_name_file(struct wait_probe *probe)
{
	const struct descriptor *descriptor = &probe->descriptor;
	struct wait *wait = &probe->reading.wait;
	struct descriptor_info info;

	descriptor_read_info(probe->waiter->tid, descriptor->fd, &info);

	const char *name = info.inode ? text_basename(descriptor->name) : descriptor->name;

	set_path(&probe->reading, descriptor->name);
	wait->id = hash_mix(hash_bytes(name, strlen(name)), info.inode);
	wait->shared = true;
}

void wait_on_path(struct wait_probe *probe, uint64_t path)
{
	struct wait *wait = &probe->reading.wait;
	char text[sizeof(probe->descriptor.name)];

	if (memory_string(probe->target->memory, path, text, sizeof(text)))
		set_path(&probe->reading, text);
	/* Opening a FIFO waits for its other end. */
	if (probe->waiter->uninterruptible ||
	    !(wait_channel_has(probe, "partner") || wait_channel_has(probe, "fifo")))
		wait->kind = WAIT_FILE;
	else if (probe->arguments[path == probe->arguments[0] ? 1 : 2] & O_WRONLY)
		wait->kind = WAIT_PIPE_WRITE;
	else
		wait->kind = WAIT_PIPE_READ;
}

static bool wait_for_lock(struct wait_probe *probe)
{
	struct wait *wait = &probe->reading.wait;

	wait->kind = WAIT_FILE_LOCK;
	wait->endless = true;
	if (!descriptor_read(probe->waiter->tid, (int)probe->arguments[0], &probe->descriptor))
		return false;
	wait_name_file(probe);
	return true;
}

void wait_in_flock(struct wait_probe *probe)
{
	probe->wanted = (struct file_lock){ .style = FILE_LOCK_FLOCK,
					    .exclusive = probe->arguments[1] & LOCK_EX,
					    .last = UINT64_MAX };
	wait_for_lock(probe);
}

void wait_in_fcntl(struct wait_probe *probe)
{
	int command = (int)probe->arguments[1];
	struct file_lock *wanted = &probe->wanted;
	struct descriptor_info info = { 0 };
	struct flock range;

	if (command != F_SETLKW && command != F_OFD_SETLKW) {
		wait_on_descriptor(probe, (int)probe->arguments[0], DIRECTION_IN);
		return;
	}
	if (!wait_for_lock(probe))
		return;
	*wanted =
		(struct file_lock){ .style = command == F_SETLKW ? FILE_LOCK_POSIX : FILE_LOCK_OFD,
				    .exclusive = true,
				    .last = UINT64_MAX };
	/* The size of the file is not known, so any holder of a part of it may be the one. */
	if (!memory_read_now(probe->target->memory, probe->arguments[2], &range, sizeof(range)) ||
	    range.l_whence == SEEK_END) {
		probe->range_unknown = true;
		return;
	}
	if (range.l_whence == SEEK_CUR)
		descriptor_read_info(probe->waiter->tid, probe->descriptor.fd, &info);

	uint64_t start = info.position + range.l_start;

	wanted->exclusive = range.l_type == F_WRLCK;
	wanted->first = range.l_len < 0 ? start + range.l_len : start;
	if (range.l_len)
		wanted->last = start + MAX(range.l_len, 0) - 1;
	/* Waiters for different parts of a file are not in one queue. */
	if (wanted->first)
		probe->reading.wait.id = hash_mix(probe->reading.wait.id, wanted->first);
}

/* Unlike reading the page, this does not wait for it. */
static bool is_absent(pid_t tid, uint64_t address)
{
	enum {
		PRESENT_OR_SWAPPED_SHIFT = 62
	};
	char path[40];
	uint64_t entry;

	snprintf(path, sizeof(path), "/proc/%d/pagemap", tid);

	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;

	ssize_t got = pread(fd, &entry, sizeof(entry), (off_t)(address / getpagesize() * 8));

	close(fd);
	return got == sizeof(entry) && !(entry >> PRESENT_OR_SWAPPED_SHIFT);
}

static bool is_data_file(const struct target *target, const struct mapping *mapping)
{
	vec_each(other, &target->maps)
		if (other->executable && other->inode == mapping->inode)
			return false;
	return true;
}

static bool has_swapped(pid_t tid)
{
	static const char field[] = "\nVmSwap:";
	char status[8192];

	file_read(status, sizeof(status), "/proc/%d/status", tid);

	const char *line = strstr(status, field);

	return !line || strtoull(line + strlen(field), NULL, 10);
}

/*
 * The kernel does not tell the address of a fault. But it is that of the instruction, or else a
 * register points into the same mapping. With memory in swap, such a register may be an idle one.
 */
static const struct mapping *find_faulting(const struct wait_probe *probe)
{
	const struct target *target = probe->target;
	const struct abi_registers *registers = probe->waiter->registers;
	const struct mapping *found = maps_find(&target->maps, registers->pc);
	pid_t tid = probe->waiter->tid;

	if (found && found->inode && is_absent(tid, registers->pc))
		return found;
	found = NULL;

	bool swapped = has_swapped(tid);

	for (int i = 0; i < ABI_REGISTERS; i++) {
		const struct mapping *mapping = maps_find(&target->maps, registers->r[i]);

		if (!mapping || !mapping->inode || !is_data_file(target, mapping) ||
		    (swapped && !is_absent(tid, registers->r[i])))
			continue;
		if (found && found->inode != mapping->inode)
			return NULL;
		found = mapping;
	}
	return found;
}

void wait_in_fault(struct wait_probe *probe)
{
	struct wait *wait = &probe->reading.wait;

	/* It waits for the lock on the mappings, as we would if we read on; or it is frozen. */
	if (wait_channel_has(probe, "rwsem") || wait_channel_has(probe, "lock_mm") ||
	    wait_channel_has(probe, "refrigerator"))
		return;
	wait->kind = WAIT_FILE;
	target_look_again(probe->target);

	const struct mapping *mapping = find_faulting(probe);

	if (mapping) {
		char path[sizeof(probe->descriptor.name)];

		if (maps_read_path(probe->waiter->tid, mapping, path, sizeof(path)))
			set_path(&probe->reading, path);
		wait->id = hash_mix(mapping->device, mapping->inode);
		wait->shared = true;
	}
}
