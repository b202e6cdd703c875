/* The formats are those of V8's codegen/safepoint-table.h and deoptimizer/. */
#include "stack/v8/deopt.h"

#include "stack/v8/positions.h"

enum {
	MOST_SAFEPOINTS = 1 << 14,
	MOST_OPERATIONS = 1 << 16,
	MOST_TO_CHECK = 1024, /* bytes */
	STUB_BYTES = 4,

	/* Slots of the deoptimisation data. Some are counted from that of the inlined calls. */
	TRANSLATIONS = 0,
	AFTER_INLININGS_STUBS = 1,
	AFTER_INLININGS_ENTRIES = 4,
	ENTRY_SLOTS = 3,
	ENTRY_TRANSLATION = 1,
	ENTRY_STUB = 2,

	/* The first opcodes start a JavaScript frame: two the interpreter's, two a builtin's. */
	INTERPRETED_OPCODES = 2,
	FRAME_OPCODES = 4,
};

/* Offsets are from the start of the code. */
struct safepoint {
	uint32_t return_offset;
	uint32_t entry; /* in the deoptimisation data; UINT32_MAX for none */
};

static uint32_t number_at(const struct v8_heap *heap, uint64_t address, size_t size)
{
	uint32_t value = 0;

	memory_read(heap->memory, address, &value, MIN(size, sizeof(value)));
	return value;
}

/*
 * The table follows the instructions. A row has a call's return address; its entry and the stub
 * that may stand for that address, each plus 1; and some registers. The header has their sizes.
 */
static bool find_safepoint(const struct v8_heap *heap, const struct v8_code *code, uint64_t address,
			   struct safepoint *found)
{
	uint64_t header = code->start + code->size + heap->layout.release->safepoints_length;
	uint32_t count = memory_u32(heap->memory, header);
	uint32_t sizes = memory_u32(heap->memory, header + 4);
	size_t registers = sizes >> 1 & 7, pc = sizes >> 4 & 7, entry = sizes >> 7 & 7;
	uint64_t row = header + (code->maglev ? 12 : 8), offset = address - code->start;

	for (uint32_t i = 0; (sizes & 1) && i < MIN(count, MOST_SAFEPOINTS); i++) {
		*found = (struct safepoint){ number_at(heap, row, pc),
					     number_at(heap, row + pc, entry) - 1 };
		if (found->return_offset == offset ||
		    number_at(heap, row + pc + entry, pc) == offset + 1)
			return true;
		row += 2 * pc + entry + registers + code->maglev;
	}
	return false;
}

static uint32_t stubs_offset(const struct v8_heap *heap, const struct v8_code *code)
{
	uint64_t slot = heap->layout.release->inlinings + AFTER_INLININGS_STUBS;

	return MAX(v8_smi(v8_element(heap, code->data, slot)), 0);
}

uint64_t v8_code_origin(const struct v8_heap *heap, const struct v8_code *code, uint64_t address,
			bool is_return)
{
	uint64_t stubs = stubs_offset(heap, code);
	struct safepoint safepoint;

	if (!stubs || address - code->start < stubs)
		return address - is_return;
	if (!is_return || !find_safepoint(heap, code, address, &safepoint))
		return 0;
	return code->start + safepoint.return_offset - 1;
}

/* One step of a translation: an opcode, and the first of its operands. */
struct operation {
	uint8_t opcode;
	uint64_t operands[3];
};

static struct operation take_operation(const struct v8_layout *layout, const v8_bytes *bytes,
				       size_t *at)
{
	struct operation operation = { .opcode = *at < bytes->count ? bytes->at[(*at)++] : 0 };
	uint32_t count = operation.opcode < layout->opcode_count
				 ? MIN(layout->operand_counts[operation.opcode], UINT8_MAX)
				 : 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t operand = v8_take_varint(bytes, at);

		if (i < ARRAY_SIZE(operation.operands))
			operation.operands[i] = operand;
	}
	return operation;
}

/* A translation may say that its next operations are the same as in an earlier one, its basis. */
struct translation {
	const v8_bytes *bytes;
	size_t at, basis_at;
	uint64_t same; /* how many more are to be taken from the basis */
};

static struct operation next_operation(const struct v8_layout *layout, struct translation *from)
{
	struct operation basis = take_operation(layout, from->bytes, &from->basis_at);

	if (!from->same) {
		struct operation own = take_operation(layout, from->bytes, &from->at);

		/* The last opcode says so. Beyond the last, the opcode is the number itself. */
		if (own.opcode < layout->opcode_count - 1)
			return own;
		from->same = own.opcode < layout->opcode_count ? own.operands[0]
							       : own.opcode - layout->opcode_count;
	}
	from->same--;
	return basis;
}

/* Operands that may be negative have their sign in the lowest bit. */
static uint64_t or_zero(uint64_t operand)
{
	return operand & 1 ? 0 : operand >> 1;
}

static size_t translate(const struct v8_heap *heap, const struct v8_code *code,
			const v8_bytes *bytes, size_t start, struct v8_resume *frames, size_t most)
{
	const struct v8_layout *layout = &heap->layout;
	uint64_t literals = v8_element(heap, code->data, layout->release->literals);
	struct translation translation = { .bytes = bytes, .at = start };
	/* It has the distance to the basis, the count of frames, and how many are JavaScript's. */
	struct operation first = take_operation(layout, bytes, &translation.at);
	uint64_t left = or_zero(first.operands[2]);
	size_t count = 0;

	translation.basis_at = start - first.operands[0];
	take_operation(layout, bytes, &translation.basis_at);
	for (size_t i = 0; left && count < most && i < MOST_OPERATIONS; i++) {
		struct operation operation = next_operation(layout, &translation);

		left -= operation.opcode < FRAME_OPCODES;
		if (operation.opcode >= INTERPRETED_OPCODES)
			continue;
		frames[count].offset = or_zero(operation.operands[0]);
		frames[count].shared = v8_element(heap, literals, or_zero(operation.operands[1]));
		if (v8_type(heap, frames[count++].shared) != layout->shared_type)
			return 0;
	}
	return !left && count && frames[0].shared == code->shared ? count : 0;
}

static uint32_t entry_field(const struct v8_heap *heap, const struct v8_code *code, uint32_t entry,
			    int field)
{
	uint64_t first = heap->layout.release->inlinings + AFTER_INLININGS_ENTRIES;

	return v8_smi(v8_element(heap, code->data, first + (uint64_t)ENTRY_SLOTS * entry + field));
}

static size_t frames_of_entry(const struct v8_heap *heap, const struct v8_code *code,
			      uint32_t entry, struct v8_resume frames[V8_MOST_INLINED])
{
	v8_bytes bytes = { 0 };

	if (entry == UINT32_MAX)
		return 0;
	v8_read_byte_array(heap, v8_element(heap, code->data, TRANSLATIONS), &bytes);

	uint32_t start = entry_field(heap, code, entry, ENTRY_TRANSLATION);
	size_t count = start < bytes.count
			       ? translate(heap, code, &bytes, start, frames, V8_MOST_INLINED)
			       : 0;

	vec_free(&bytes);
	return count;
}

/* The entry of the nearest check: a conditional jump to the stub that the entry names. */
static uint32_t nearest_check(const struct v8_heap *heap, const struct v8_code *code,
			      uint64_t offset, int direction)
{
	uint64_t stubs = stubs_offset(heap, code);

	for (int i = 0; i < MOST_TO_CHECK && offset < stubs; i++, offset += direction) {
		if ((number_at(heap, code->start + offset, 2) & 0xf0ff) != 0x800f)
			continue;

		uint32_t target = offset + 6 + memory_u32(heap->memory, code->start + offset + 2);
		uint32_t entry = (target - stubs) / STUB_BYTES;

		if (target >= stubs && entry_field(heap, code, entry, ENTRY_STUB) == target)
			return entry;
	}
	return UINT32_MAX;
}

size_t v8_deopt_frames(const struct v8_heap *heap, const struct v8_code *code, uint64_t address,
		       struct v8_resume frames[V8_MOST_INLINED])
{
	struct v8_resume others[V8_MOST_INLINED];
	uint64_t offset = address - code->start;
	struct safepoint safepoint;
	size_t count = 0;

	if (!heap->layout.opcode_count)
		return 0;
	if (find_safepoint(heap, code, address + 1, &safepoint))
		return frames_of_entry(heap, code, safepoint.entry, frames);

	size_t before = frames_of_entry(heap, code, nearest_check(heap, code, offset, -1), frames);
	size_t after = frames_of_entry(heap, code, nearest_check(heap, code, offset, 1), others);

	while (count < MIN(before, after) && frames[count].shared == others[count].shared) {
		bool agree = frames[count].offset == others[count].offset;

		if (!agree)
			frames[count].offset = V8_NO_OFFSET;
		count++;
		if (!agree)
			break;
	}
	return count;
}
