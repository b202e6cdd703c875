#include "stack/v8/layout.h"

#include <stdio.h>

#include "util/macros.h"

#define INLINE_CODE .code_data = 16, .code_positions = 24, .code_flags = 48, .code_size = 40
#define CODE_11                                                                                    \
	.code_data = 16, .code_positions = 24, .code_stream = 32, .code_start = 40,                \
	.code_flags = 48, .code_size = 56
#define CODE_12(flags)                                                                             \
	.code_data = 8, .code_positions = 16, .code_stream = 32, .code_start = 40,                 \
	.code_flags = (flags), .code_size = (flags) + 4
#define SLOTS(first) .literals = (first), .function = (first) + 4, .inlinings = (first) + 5

const struct v8_release v8_releases[] = {
	{ 10, 2, 18, INLINE_CODE, .bytecode_positions = 32, SLOTS(2) },
	{ 11, 3, 20, CODE_11, .bytecode_positions = 32, SLOTS(2) },
	{ 12, 4, 22, CODE_12(48), .bytecode_positions = 24, SLOTS(2) },
	{ 13, 6, 24, CODE_12(52), .bytecode_positions = 24, SLOTS(3), .safepoints_length = 4,
	  .wraps_function = true },
	{ 14, 1, 25, CODE_12(52), .bytecode_positions = 24, SLOTS(3), .safepoints_length = 4,
	  .wraps_function = true, .flags_offsets = true },
	{ 14, 6, 26, CODE_12(52), .bytecode_positions = 24, SLOTS(3), .safepoints_length = 4,
	  .wraps_function = true, .flags_offsets = true },
};

const size_t v8_release_count = ARRAY_SIZE(v8_releases);

const struct v8_release *v8_release_find(uint32_t major, uint32_t minor)
{
	for (size_t i = 0; i < v8_release_count; i++)
		if (v8_releases[i].major == major && v8_releases[i].minor == minor)
			return &v8_releases[i];
	return NULL;
}

bool v8_layout_read(struct v8_layout *layout, const struct v8_release *release, v8_symbol_fn *read,
		    void *context)
{
	uint32_t tagged_size;
	/* A symbol's name includes the field's type, so it changes. The newest comes first. */
	const struct {
		uint32_t *value;
		const char *names[3];
	} wanted[] = {
		{ &tagged_size, { "TaggedSize" } },
		{ &layout->bytecode_type, { "type_BytecodeArray__BYTECODE_ARRAY_TYPE" } },
		{ &layout->code_type, { "type_Code__CODE_TYPE" } },
		{ &layout->stream_type,
		  { "type_InstructionStream__INSTRUCTION_STREAM_TYPE", "type_Code__CODE_TYPE" } },
		{ &layout->shared_type, { "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE" } },
		{ &layout->scope_type, { "type_ScopeInfo__SCOPE_INFO_TYPE" } },
		{ &layout->script_type, { "type_Script__SCRIPT_TYPE" } },
		{ &layout->baseline_kind, { "CodeKindBaseline" } },
		{ &layout->function_shared, { "class_JSFunction__shared__SharedFunctionInfo" } },
		{ &layout->shared_name,
		  { "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_",
		    "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_",
		    "class_SharedFunctionInfo__name_or_scope_info__Object" } },
		{ &layout->shared_script,
		  { "class_SharedFunctionInfo__script__Tagged_HeapObject_",
		    "class_SharedFunctionInfo__script_or_debug_info__HeapObject" } },
		{ &layout->bytecode_data, { "class_BytecodeArray__data__uintptr_t" } },
		{ &layout->scope_variables, { "scopeinfo_idx_first_vars" } },
	};

	*layout = (struct v8_layout){ .release = release };
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		bool found = false;

		for (size_t j = 0; !found && j < ARRAY_SIZE(wanted->names) && wanted[i].names[j];
		     j++) {
			char name[128];

			snprintf(name, sizeof(name), "v8dbg_%s", wanted[i].names[j]);
			found = read(context, name, wanted[i].value, sizeof(uint32_t)) ==
				sizeof(uint32_t);
		}
		if (!found)
			return false;
	}

	size_t size = read(context, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE",
			   layout->bytecode_sizes, sizeof(layout->bytecode_sizes));

	layout->bytecode_count = size <= sizeof(layout->bytecode_sizes) ? size / 3 : 0;
	size = read(
		context,
		"_ZZN2v88internal29TranslationOpcodeOperandCountENS0_17TranslationOpcodeEE6counts",
		layout->operand_counts, sizeof(layout->operand_counts));
	layout->opcode_count = size <= sizeof(layout->operand_counts) ? size / sizeof(uint32_t) : 0;
	return tagged_size == sizeof(uint64_t);
}
