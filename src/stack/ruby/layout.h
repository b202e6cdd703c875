/*
 * Where CRuby keeps things, on 64-bit Linux. What differs between versions is in layouts.c, which
 * build-aux/ruby-layouts generates from Ruby's headers; it also checks the constants here.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "bpf/ruby_abi.h"

#define RUBY_RELEASE(major, minor, teeny) ((major)*10000 + (minor)*100 + (teeny))

enum {
	RUBY_OBJECT_CLASS = 8,
	RUBY_TYPE_MASK = 0x1f,
	RUBY_TYPE_CLASS = 0x02,
	RUBY_TYPE_MODULE = 0x03,
	RUBY_TYPE_STRING = 0x05,
	RUBY_TYPE_ARRAY = 0x07,

	/* The interpreter's own objects: a type, and a subtype from bit 12. */
	RUBY_IMEMO_MASK = 0xf01f,
	RUBY_IMEMO_SVAR = 0x201a,
	RUBY_IMEMO_METHOD = 0x601a,
	RUBY_IMEMO_ISEQ = 0x701a,

	RUBY_STRING_ON_HEAP = 1 << 13,
	RUBY_STRING_LENGTH = 16,
	RUBY_STRING_POINTER = 24,
	RUBY_ARRAY_IS_EMBEDDED = 1 << 13,
	RUBY_ARRAY_LENGTH_SHIFT = 15,
	RUBY_ARRAY_EMBEDDED = 16,
	RUBY_ARRAY_LENGTH = 16,
	RUBY_ARRAY_POINTER = 32,
	RUBY_TABLE_ENTRIES_END = 40,
	RUBY_TABLE_ENTRIES = 48,
	RUBY_ID_SERIAL_SHIFT = 4,
	RUBY_SYMBOL_TAG = 0x0c,	 /* the low byte of a symbol that is its ID, shifted */
	RUBY_SYMBOL_STRING = 24, /* in any other */
	RUBY_DATA_POINTER = 32,

	RUBY_VM_SELF = 0,
	RUBY_THREAD_NEXT = 0,
	RUBY_THREAD_PREVIOUS = 8,
	RUBY_JOINER_NEXT = 0,
	RUBY_JOINER_THREAD = 8,

	RUBY_SVAR_METHOD = 8,
	RUBY_METHOD_DEFINITION = 16,
	RUBY_METHOD_OWNER = 32,
	RUBY_DEFINITION_BODY = 8, /* its iseq, or its C function */
	RUBY_DEFINITION_ID = 32,

	RUBY_ISEQ_BODY = 16,
	RUBY_BODY_TYPE = 0,
	RUBY_BODY_WORDS = 4,
	RUBY_BODY_CODE = 8,
	RUBY_BODY_PATH = 64,
	RUBY_BODY_LABEL = 80,
	RUBY_ISEQ_METHOD = 1,
	RUBY_ISEQ_RESCUE = 4,
	RUBY_ISEQ_ENSURE = 5,
	RUBY_ISEQ_EVAL = 6,
};

enum ruby_status {
	RUBY_STATUS_RUNNABLE = 0,
	RUBY_STATUS_STOPPED = 1,
	RUBY_STATUS_STOPPED_FOREVER = 2, /* until another thread wakes it */
	RUBY_STATUS_KILLED = 3,
};

/* What a thread has asked the timer thread to watch a descriptor for. */
enum {
	RUBY_WATCH_READ = 0x02,
	RUBY_WATCH_WRITE = 0x08,
};

/* Offsets in bytes, but for masks and sizes. What a version lacks is 0. */
struct ruby_layout {
	uint32_t release; /* the first that it is known to describe */

	uint32_t string_embedded;
	uint32_t string_length_mask, string_length_shift; /* where the flags hold the length */
	uint32_t array_length_mask;
	uint32_t last_operator_id;

	uint32_t vm_main_thread, ec_thread;
	uint32_t thread_vm, thread_ec, thread_name, thread_queue_node, thread_status;
	uint32_t thread_locking, thread_mutexes, thread_joiners;
	uint32_t thread_watch, thread_watched_fd; /* from 3.3 */
	uint32_t thread_native, pthread;	  /* as in struct ruby_plan */
	/*
	 * From the head of a ractor's list of threads, since what precedes that often changes;
	 * before Ruby 3, from the start of the VM. The word at `gvl_taken` is 0 while the GVL is
	 * free.
	 */
	uint32_t gvl_holder, gvl_taken, gvl_queue, gvl_end;
	uint32_t frame_size;

	uint32_t body_lines, body_line_count, body_line_index, line_size, line_number;
	uint32_t body_parent, body_local;
	uint32_t body_attributes, attribute_like_c;

	uint32_t singleton_flag;
	/* A class's name, and a singleton class's object: hidden variables before 3.3. */
	uint32_t class_path, class_attached;
	uint32_t class_extension, extension_variables;		 /* until 3.1: in a table */
	uint32_t class_variables, vm_shapes, shape_size;	 /* 3.2: in an array, */
	uint32_t shape_name, shape_variable_count, shape_parent; /* which shapes describe */
};

/* In order of release. */
extern const struct ruby_layout ruby_layouts[];
extern const size_t ruby_layout_count;
