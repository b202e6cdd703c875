#include "stack/java/layout.h"

#include <stdio.h>
#include <string.h>

#include "util/macros.h"

enum {
	MOST_ENTRIES = 16384,
	NAME_SIZE = 128,
};

/* A member of the layout, and the names that it has had. A name without "::" is a type's size. */
struct item {
	size_t member;
	size_t substitute; /* a member that may be present instead; itself if none */
	bool optional;
	const char *names[3];
};

/* clang-format off */
#define AT(member) offsetof(struct java_layout, member)
#define NEED(member, ...) { AT(member), AT(member), false, { __VA_ARGS__ } }
#define NEED_OR(member, other, ...) { AT(member), AT(other), false, { __VA_ARGS__ } }
#define WANT(member, ...) { AT(member), AT(member), true, { __VA_ARGS__ } }
#define KNOWN_CLASS(name) \
	"vmClasses::_klasses[static_cast<int>(vmClassID::" name "_klass_knum)]", \
	"SystemDictionary::_well_known_klasses[SystemDictionary::" name "_klass_knum]"
/* NOLINTBEGIN(bugprone-macro-parentheses): `kind` is the name of a member */
#define ZGC(kind, Z) \
	WANT(kind.globals_at, Z "GlobalsForVMStructs::_instance_p"), \
	WANT(kind.offset_mask, Z "GlobalsForVMStructs::_" Z "AddressOffsetMask"), \
	WANT(kind.weak_bad_mask, Z "GlobalsForVMStructs::_" Z "AddressWeakBadMask"), \
	WANT(kind.load_bad_mask, Z "GlobalsForVMStructs::_" Z "PointerLoadBadMask"), \
	WANT(kind.heap, Z "CollectedHeap::_heap"), \
	WANT(kind.heap_size, Z "Heap"), \
	WANT(kind.heap_allocator, Z "Heap::_page_allocator"), \
	WANT(kind.heap_pages, Z "Heap::_page_table"), \
	WANT(kind.heap_table, Z "Heap::_forwarding_table"), \
	WANT(kind.table_map, Z "GranuleMapForForwarding::_map"), \
	WANT(kind.forwarding_size, Z "Forwarding"), \
	WANT(kind.page_start, Z "Forwarding::_virtual"), \
	WANT(kind.alignment, Z "Forwarding::_object_alignment_shift"), \
	WANT(kind.entries, Z "Forwarding::_entries")
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

static const struct item items[] = {
	NEED(thread_count_at, "Threads::_number_of_threads"),
	NEED(major_version_at, "Abstract_VM_Version::_vm_major_version"),
	NEED(description_at, "Abstract_VM_Version::_s_internal_vm_info_string"),
	NEED(flags_at, "JVMFlag::flags", "Flag::flags"),
	NEED(flag_count_at, "JVMFlag::numFlags", "Flag::numFlags"),
	NEED(flag_size, "JVMFlag", "Flag"),
	NEED(flag_name, "JVMFlag::_name", "Flag::_name"),
	NEED(flag_address, "JVMFlag::_addr", "Flag::_addr"),

	NEED_OR(heaps_at, heap_at, "CodeCache::_heaps"),
	WANT(heap_at, "CodeCache::_heap"),
	NEED(list_length, "GrowableArrayBase::_len", "GenericGrowableArray::_len"),
	NEED(list_data, "GrowableArray<int>::_data"),
	NEED(heap_memory, "CodeHeap::_memory"),
	NEED(heap_segments, "CodeHeap::_segmap"),
	NEED(heap_shift, "CodeHeap::_log2_segment_size"),
	NEED(space_low, "VirtualSpace::_low_boundary"),
	NEED(space_high, "VirtualSpace::_high_boundary"),
	NEED(block_size, "HeapBlock"),
	NEED(block_used, "HeapBlock::Header::_used"),
	NEED(blob_name, "CodeBlob::_name"),
	NEED(blob_size, "CodeBlob::_size"),
	NEED(blob_frame_size, "CodeBlob::_frame_size"),
	NEED_OR(blob_code, blob_code_offset, "CodeBlob::_code_begin"),
	WANT(blob_code_offset, "CodeBlob::_code_offset"),
	NEED(blob_data_offset, "CodeBlob::_data_offset"),
	WANT(blob_mutable_data, "CodeBlob::_mutable_data"),
	NEED_OR(blob_relocation_size, metadata_offset, "CodeBlob::_relocation_size"),

	NEED(compiled_method, "nmethod::_method", "CompiledMethod::_method"),
	NEED(compiled_id, "nmethod::_compile_id"),
	NEED(compiled_original_pc, "nmethod::_orig_pc_offset"),
	NEED_OR(deopt, deopt_offset, "CompiledMethod::_deopt_handler_begin"),
	WANT(deopt_offset, "nmethod::_deopt_handler_offset", "nmethod::_deoptimize_offset"),
	WANT(deopt_handle, "CompiledMethod::_deopt_mh_handler_begin"),
	WANT(deopt_handle_offset, "nmethod::_deopt_mh_handler_offset",
	     "nmethod::_deoptimize_mh_offset"),
	NEED_OR(immutable_data, dependencies_offset, "nmethod::_immutable_data"),
	NEED_OR(metadata_offset, blob_mutable_data, "nmethod::_metadata_offset"),
	NEED(pcs_offset, "nmethod::_scopes_pcs_offset"),
	WANT(dependencies_offset, "nmethod::_dependencies_offset"),
	NEED_OR(scopes, scopes_offset, "CompiledMethod::_scopes_data_begin"),
	WANT(scopes_offset, "nmethod::_scopes_data_offset"),
	NEED(pc_size, "PcDesc"),
	NEED(pc_offset, "PcDesc::_pc_offset"),
	NEED(pc_scope, "PcDesc::_scope_decode_offset"),

	NEED(interpreter_at, "AbstractInterpreter::_code"),
	NEED(queue_buffer, "StubQueue::_stub_buffer"),
	NEED(queue_end, "StubQueue::_queue_end"),
	NEED(codelet_size, "InterpreterCodelet::_size"),
	NEED(codelet_description, "InterpreterCodelet::_description"),
	NEED(call_return_at, "StubRoutines::_call_stub_return_address"),
	NEED(wrapper_anchor, "JavaCallWrapper::_anchor"),
	NEED(anchor_sp, "JavaFrameAnchor::_last_Java_sp"),
	NEED(anchor_pc, "JavaFrameAnchor::_last_Java_pc"),
	NEED(anchor_fp, "JavaFrameAnchor::_last_Java_fp"),

	NEED(method_body, "Method::_constMethod"),
	NEED(body_size, "ConstMethod"),
	NEED(body_pool, "ConstMethod::_constants"),
	NEED(body_flags, "ConstMethod::_flags", "ConstMethod::_flags._flags"),
	NEED(body_code_size, "ConstMethod::_code_size"),
	NEED(body_name, "ConstMethod::_name_index"),
	NEED(pool_size, "ConstantPool"),
	NEED(pool_holder, "ConstantPool::_pool_holder"),
	NEED(pool_length, "ConstantPool::_length"),
	NEED_OR(pool_source, class_source, "ConstantPool::_source_file_name_index"),
	NEED(symbol_length, "Symbol::_length"),
	NEED(symbol_text, "Symbol::_body"),
	NEED(class_name, "Klass::_name"),
	NEED(class_super, "Klass::_super"),
	NEED(class_layout, "Klass::_layout_helper"),
	NEED(class_pool, "InstanceKlass::_constants"),
	WANT(class_source, "InstanceKlass::_source_file_name_index"),
	NEED_OR(class_fields, class_field_stream, "InstanceKlass::_fields"),
	NEED_OR(class_field_count, class_field_stream, "InstanceKlass::_java_fields_count"),
	WANT(class_field_stream, "InstanceKlass::_fieldinfo_stream"),
	NEED(array_data, "Array<u1>::_data"),
	WANT(class_mirror, "Klass::_java_mirror"),
	WANT(class_loader, "Klass::_class_loader_data"),
	WANT(class_next, "Klass::_next_link"),
	WANT(loader_classes, "ClassLoaderData::_klasses"),

	NEED(oop_base_at, "CompressedOops::_base", "CompressedOops::_narrow_oop._base",
	     "Universe::_narrow_oop._base"),
	NEED(oop_shift_at, "CompressedOops::_shift", "CompressedOops::_narrow_oop._shift",
	     "Universe::_narrow_oop._shift"),
	NEED(class_base_at, "CompressedKlassPointers::_base",
	     "CompressedKlassPointers::_narrow_klass._base", "Universe::_narrow_klass._base"),
	NEED(class_shift_at, "CompressedKlassPointers::_shift",
	     "CompressedKlassPointers::_narrow_klass._shift", "Universe::_narrow_klass._shift"),
	NEED(collector_at, "Universe::_collectedHeap"),
	ZGC(z, "Z"),
	ZGC(x, "X"),
	NEED(string_class_at, KNOWN_CLASS("String")),
	NEED(thread_class_at, KNOWN_CLASS("Thread")),
	WANT(class_class_at, KNOWN_CLASS("Class")),
	WANT(mirror_class_at, "java_lang_Class::_klass_offset"),
	WANT(collection_count, "CollectedHeap::_total_collections"),

	NEED_OR(threads_at, first_thread_at, "ThreadsSMRSupport::_java_thread_list"),
	NEED_OR(threads_length, thread_next, "ThreadsList::_length"),
	NEED_OR(threads_data, thread_next, "ThreadsList::_threads"),
	WANT(first_thread_at, "Threads::_thread_list"),
	WANT(thread_next, "JavaThread::_next"),
	NEED(thread_object, "JavaThread::_threadObj"),
	NEED(thread_os, "JavaThread::_osthread", "Thread::_osthread"),
	NEED(thread_anchor, "JavaThread::_anchor"),
	NEED(os_thread_id, "OSThread::_thread_id"),
	WANT(handle_object, "OopHandle::_obj"),
	WANT(thread_virtual, "JavaThread::_vthread"),
	WANT(thread_stack_base, "JavaThread::_stack_base", "Thread::_stack_base"),
	WANT(thread_stack_size, "JavaThread::_stack_size", "Thread::_stack_size"),

	WANT(thread_entering, "JavaThread::_current_pending_monitor",
	     "Thread::_current_pending_monitor"),
	WANT(thread_waiting, "JavaThread::_current_waiting_monitor",
	     "Thread::_current_waiting_monitor"),
	WANT(thread_owner_id, "JavaThread::_monitor_owner_id"),
	WANT(thread_lock_stack, "JavaThread::_lock_stack"),
	WANT(lock_stack_top, "LockStack::_top"),
	WANT(lock_stack_base, "LockStack::_base[0]"),
	WANT(monitor_object, "ObjectMonitor::_object"),
	WANT(monitor_owner, "ObjectMonitor::_owner"),
	WANT(monitor_stack_locker, "ObjectMonitor::_stack_locker"),
};

struct tables {
	struct java_layout *layout;
	struct memory *memory;
	java_symbol_fn *symbol;
	void *context;
};

static uint64_t exported(const struct tables *tables, const char *name)
{
	uint64_t address = tables->symbol(tables->context, name);

	return address ? memory_u64(tables->memory, address) : 0;
}

static bool name_at(const struct tables *tables, uint64_t pointer, char out[NAME_SIZE])
{
	uint64_t text = memory_u64(tables->memory, pointer);

	return text && memory_string(tables->memory, text, out, NAME_SIZE);
}

static void offer(struct java_layout *layout, const char *name, uint64_t value)
{
	for (const struct item *item = items; item < items + ARRAY_SIZE(items); item++)
		for (size_t i = 0; i < ARRAY_SIZE(item->names) && item->names[i]; i++)
			if (item->names[i][0] == name[0] && !strcmp(item->names[i], name))
				memcpy((char *)layout + item->member, &value, sizeof(value));
}

static size_t read_fields(const struct tables *tables)
{
	uint64_t entry = exported(tables, "gHotSpotVMStructs");
	uint64_t stride = exported(tables, "gHotSpotVMStructEntryArrayStride");
	uint64_t type_at = exported(tables, "gHotSpotVMStructEntryTypeNameOffset");
	uint64_t field_at = exported(tables, "gHotSpotVMStructEntryFieldNameOffset");
	uint64_t is_static_at = exported(tables, "gHotSpotVMStructEntryIsStaticOffset");
	uint64_t offset_at = exported(tables, "gHotSpotVMStructEntryOffsetOffset");
	uint64_t address_at = exported(tables, "gHotSpotVMStructEntryAddressOffset");
	char type[NAME_SIZE], field[NAME_SIZE], name[2 * NAME_SIZE + 2];
	size_t count = 0;

	for (; stride && count < MOST_ENTRIES; count++, entry += stride) {
		if (!name_at(tables, entry + type_at, type) ||
		    !name_at(tables, entry + field_at, field))
			break;

		bool is_static = memory_u32(tables->memory, entry + is_static_at);

		snprintf(name, sizeof(name), "%s::%s", type, field);
		offer(tables->layout, name,
		      memory_u64(tables->memory, entry + (is_static ? address_at : offset_at)));
	}
	return count;
}

static void read_sizes(const struct tables *tables)
{
	uint64_t entry = exported(tables, "gHotSpotVMTypes");
	uint64_t stride = exported(tables, "gHotSpotVMTypeEntryArrayStride");
	uint64_t type_at = exported(tables, "gHotSpotVMTypeEntryTypeNameOffset");
	uint64_t size_at = exported(tables, "gHotSpotVMTypeEntrySizeOffset");
	char type[NAME_SIZE];

	for (size_t count = 0; stride && count < MOST_ENTRIES; count++, entry += stride) {
		if (!name_at(tables, entry + type_at, type))
			break;
		offer(tables->layout, type, memory_u64(tables->memory, entry + size_at));
	}
}

bool java_layout_read(struct java_layout *layout, struct memory *memory, java_symbol_fn *symbol,
		      void *context)
{
	struct tables tables = { layout, memory, symbol, context };

	memset(layout, 0xff, sizeof(*layout));
	if (!read_fields(&tables))
		return false;
	read_sizes(&tables);
	return true;
}

static bool has_member(const struct java_layout *layout, size_t member)
{
	uint64_t value;

	memcpy(&value, (const char *)layout + member, sizeof(value));
	return java_has(value);
}

const char *java_layout_lack(const struct java_layout *layout)
{
	for (const struct item *item = items; item < items + ARRAY_SIZE(items); item++)
		if (!item->optional && !has_member(layout, item->member) &&
		    !has_member(layout, item->substitute))
			return item->names[0];
	return NULL;
}
