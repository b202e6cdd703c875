/*
 * Sends the mappings that a creator's stack points into, since a short-lived process may be gone
 * before user space can read them from /proc. Needs bpf_find_vma() and bpf_loop(), of Linux 5.17.
 */
#pragma once

#include "ring.bpf.h"

#define STACK_WORDS_TRIED 512
#define PATH_STEPS 40
#define PATH_PART 256

struct search {
	struct abi_process_key process;
	__u64 sp, pc, start_address;
	__u64 start, end, offset, file; /* what the last look-up found */
	__u64 sent[ABI_MAPPINGS];	/* the latest starts */
};

struct climb {
	struct abi_mapping_record *record;
	struct dentry *dentry, *root;
	struct mount *mount;
	__u64 done;
};

static long note_vma(struct task_struct *task, struct vm_area_struct *vma, struct search *search)
{
	search->start = BPF_CORE_READ(vma, vm_start);
	search->end = BPF_CORE_READ(vma, vm_end);
	search->offset = BPF_CORE_READ(vma, vm_pgoff);
	search->file =
		BPF_CORE_READ(vma, vm_flags) & VM_EXEC ? (__u64)BPF_CORE_READ(vma, vm_file) : 0;
	return 0;
}

static long climb_one(__u32 step, struct climb *climb)
{
	struct abi_mapping_record *record = climb->record;
	struct dentry *dentry = climb->dentry;
	struct mount *mount = climb->mount;
	struct dentry *parent = BPF_CORE_READ(dentry, d_parent);

	if (dentry == climb->root)
		goto done;
	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		climb->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		climb->mount = BPF_CORE_READ(mount, mnt_parent);
		if (climb->mount == mount)
			goto done;
		return 0;
	}

	__u64 used = record->path_size;

	if (used > sizeof(record->path) - PATH_PART)
		return 1;
	record->path_size += bpf_probe_read_kernel_str(record->path + used, PATH_PART,
						       BPF_CORE_READ(dentry, d_name.name));
	climb->dentry = parent;
	if (parent != dentry)
		return 0;
done:
	climb->done = 1;
	return 1;
}

static __always_inline void send_mapping(const struct search *search)
{
	struct abi_mapping_record *record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);
	struct file *file = (struct file *)search->file;

	if (!record)
		return;

	struct climb climb = {
		.record = record,
		.dentry = BPF_CORE_READ(file, f_path.dentry),
		.root = BPF_CORE_READ(task_current(), fs, root.dentry),
		.mount = kernel_container(BPF_CORE_READ(file, f_path.mnt), struct mount, mnt),
	};

	ring_head(&record->head, ABI_MAPPING, &search->process, 0, 0);
	record->start = search->start;
	record->end = search->end;
	record->offset = search->offset;
	record->inode = BPF_CORE_READ(file, f_inode, i_ino);
	record->device = BPF_CORE_READ(file, f_inode, i_sb, s_dev);
	record->path_size = 0;
	bpf_loop(PATH_STEPS, climb_one, &climb, 0);
	if (!climb.done)
		record->path_size = 0;
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

static __noinline int try_address(struct search *search, __u64 address)
{
	if (address < 0x10000 || address >> 48 ||
	    address - search->start < search->end - search->start)
		return 0;
	if (bpf_find_vma(bpf_get_current_task_btf(), address, note_vma, search, 0) || !search->file)
		return 0;
	for (int i = 0; i < ABI_MAPPINGS; i++)
		if (search->sent[i] == search->start)
			return 0;
	for (int i = ABI_MAPPINGS - 1; i > 0; i--)
		search->sent[i] = search->sent[i - 1];
	search->sent[0] = search->start;
	send_mapping(search);
	return 0;
}

/* The stack's words, after three addresses that need not be among them. */
static long try_word(__u32 index, struct search *search)
{
	__u64 address;

	if (index == 0)
		address = search->pc;
	else if (index == 1)
		address = search->start_address;
	else if (index == 2)
		address = BPF_CORE_READ(task_current(), mm, start_code);
	else if (bpf_probe_read_user(&address, sizeof(address), (__u64 *)search->sp + index - 3))
		return 1;
	return try_address(search, address);
}

static __always_inline void mappings_send(struct search *search, __u64 stack_used)
{
	bpf_loop(3 + smaller(stack_used / 8, STACK_WORDS_TRIED), try_word, search, 0);
}
