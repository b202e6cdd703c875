/*
 * Sends the mappings that a creator's stack points into, since a short-lived process may be gone
 * before user space can read them from /proc. Needs bpf_find_vma() and bpf_loop(), of Linux 5.17.
 */
#pragma once

#include "ring.bpf.h"

#define STACK_WORDS_TRIED 512
#define FIRST_ADDRESSES 3
#define STARTS_KEPT 8
#define PATH_STEPS 40
#define PATH_PART 256

struct search {
	struct abi_process_key process;
	__u64 sp, first[FIRST_ADDRESSES], address;
	__u64 start, end, offset, file;	     /* what the last look-up found */
	__u64 sent[STARTS_KEPT], sent_count; /* the latest starts */

	/* The climb from a file to the root. */
	struct dentry *dentry, *root;
	struct mount *mount;
	bool arrived;
	struct abi_mapping_record record;
};

/*
 * By kernel thread id. In a map, not on the stack, because the verifier goes through a callback
 * again and again for as long as it changes the stack.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 32);
	__type(key, __u32);
	__type(value, struct search);
} searches SEC(".maps");

static struct search blank_search;

static long note_vma(struct task_struct *task, struct vm_area_struct *vma, struct search **held)
{
	struct search *search = *held;

	search->start = vma->vm_start;
	search->end = vma->vm_end;
	search->offset = vma->vm_pgoff;
	search->file = vma->vm_flags & VM_EXEC ? (__u64)vma->vm_file : 0;
	return 0;
}

static long climb(__u32 step, struct search **held)
{
	struct search *search = *held;
	struct abi_mapping_record *record = &search->record;
	struct dentry *dentry = search->dentry;
	struct mount *mount = search->mount;
	__u64 used = record->path_size;

	search->arrived = dentry == search->root;
	if (search->arrived || used > sizeof(record->path) - PATH_PART)
		return 1;
	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		search->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		search->mount = BPF_CORE_READ(mount, mnt_parent);
	} else {
		record->path_size += bpf_probe_read_kernel_str(record->path + used, PATH_PART,
							       BPF_CORE_READ(dentry, d_name.name));
		search->dentry = BPF_CORE_READ(dentry, d_parent);
	}
	search->arrived = search->mount == mount && (search->dentry == dentry ||
						     dentry == BPF_CORE_READ(mount, mnt.mnt_root));
	return search->arrived ? 1 : 0;
}

static __always_inline void send_mapping(struct search *search)
{
	struct abi_mapping_record *record = &search->record;
	struct file *file = (struct file *)search->file;

	ring_head(&record->head, ABI_MAPPING, &search->process, 0, 0);
	record->start = search->start;
	record->end = search->end;
	record->offset = search->offset;
	record->inode = BPF_CORE_READ(file, f_inode, i_ino);
	record->device = BPF_CORE_READ(file, f_inode, i_sb, s_dev);
	record->path_size = 0;
	search->dentry = BPF_CORE_READ(file, f_path.dentry);
	search->root = BPF_CORE_READ(task_current(), fs, root.dentry);
	search->mount = kernel_container(BPF_CORE_READ(file, f_path.mnt), struct mount, mnt);
	bpf_loop(PATH_STEPS, climb, &search, 0);
	if (search->arrived)
		bpf_ringbuf_output(&records, record, sizeof(*record), BPF_RB_NO_WAKEUP);
}

/* The stack's words, after three addresses that need not be among them. */
static long try_word(__u64 index, struct search **held)
{
	struct search *search = *held;

	if (index < FIRST_ADDRESSES)
		search->address = search->first[index];
	else if (bpf_probe_read_user(&search->address, sizeof(__u64),
				     (__u64 *)search->sp + index - FIRST_ADDRESSES))
		return 1;

	__u64 address = search->address;

	if (address < 0x10000 || address >> 48 ||
	    address - search->start < search->end - search->start ||
	    bpf_find_vma(bpf_get_current_task_btf(), address, note_vma, held, 0) || !search->file)
		return 0;
	for (int i = 0; i < STARTS_KEPT; i++)
		if (search->sent[i] == search->start)
			return 0;
	search->sent[search->sent_count++ % STARTS_KEPT] = search->start;
	send_mapping(search);
	return 0;
}

static __always_inline void mappings_send(__u64 start_address)
{
	struct task_struct *task = task_current();
	const struct user_registers *registers = task_registers(task);
	__u32 tid = bpf_get_current_pid_tgid();

	bpf_map_update_elem(&searches, &tid, &blank_search, BPF_ANY);

	struct search *search = bpf_map_lookup_elem(&searches, &tid);

	if (!search)
		return;
	task_process_key(task, UNTYPED, &search->process);
	read_kernel(search->sp, &registers->sp);
	read_kernel(search->first[0], &registers->pc);
	search->first[1] = start_address;
	search->first[2] = BPF_CORE_READ(task, mm, start_code);

	__u64 words = (task_stack_top(task, UNTYPED, search->sp) - search->sp) / sizeof(__u64);

	bpf_loop(FIRST_ADDRESSES + smaller(words, STACK_WORDS_TRIED), try_word, &search, 0);
	bpf_map_delete_elem(&searches, &tid);
}
