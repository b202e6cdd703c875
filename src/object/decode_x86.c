#include "object/decode.h"

#ifdef __x86_64__
#include <string.h>

#include "bpf/abi.h"

/*
 * What follows each opcode: m a ModRM byte; b, w, z an immediate of 1, 2, or 2 or 4 bytes;
 * B, Z a ModRM byte and such an immediate; p it is a prefix; other letters, see immediate_size().
 */
static const char one_byte[] = "mmmmbz..mmmmbz.."
			       "mmmmbz..mmmmbz.."
			       "mmmmbzp.mmmmbzp."
			       "mmmmbzp.mmmmbzp."
			       "pppppppppppppppp"
			       "................"
			       "...mppppzZbB...."
			       "bbbbbbbbbbbbbbbb"
			       "BZ.Bmmmmmmmmmmmm"
			       "................"
			       "qqqq....bz......"
			       "bbbbbbbbvvvvvvvv"
			       "BBw...BZe.w..b.."
			       "mmmm....mmmmmmmm"
			       "bbbbbbbbdd.b...."
			       "p.pp..TT......mm";
static const char two_bytes[] = "mmmm.........m.B"
				"mmmmmmmmmmmmmmmm"
				"mmmm....mmmmmmmm"
				"................"
				"mmmmmmmmmmmmmmmm"
				"mmmmmmmmmmmmmmmm"
				"mmmmmmmmmmmmmmmm"
				"BBBBmmm.mmmmmmmm"
				"dddddddddddddddd"
				"mmmmmmmmmmmmmmmm"
				"...mBm.....mBmmm"
				"mmmmmmmmmmBmmmmm"
				"mmBmBBBm........"
				"mmmmmmmmmmmmmmmm"
				"mmmmmmmmmmmmmmmm"
				"mmmmmmmmmmmmmmmm";

enum {
	MOST_PREFIXES = 14,
	RSP = 4, /* as instructions number them */
	RBP = 5,
	NO_BASE = 16,
	RIP,
};

struct fields {
	uint8_t rex, map, opcode;
	bool narrow, vector;
	uint8_t mod, reg, rm; /* `rm` is the base register of an operand in memory */
	bool indexed;
	int64_t displacement, immediate;
};

static int64_t take_signed(const uint8_t **code, size_t size)
{
	uint64_t value = 0;
	unsigned int unused = 64 - 8 * size;

	memcpy(&value, *code, size);
	*code += size;
	return size ? (int64_t)(value << unused) >> unused : 0;
}

static void take_opcode(const uint8_t **at, struct fields *fields)
{
	const uint8_t *code = *at;

	for (int i = 0; i < MOST_PREFIXES && one_byte[*code] == 'p'; i++, code++) {
		fields->rex = (*code & 0xf0) == 0x40 ? *code : 0;
		fields->narrow |= *code == 0x66;
	}
	fields->vector = *code == 0xc5 || *code == 0xc4 || *code == 0x62;
	if (fields->vector) {
		fields->map = *code == 0xc5 ? 1 : code[1] & 7;
		code += *code == 0xc5 ? 2 : *code == 0xc4 ? 3 : 4;
	} else if (*code == 0x0f) {
		fields->map = code[1] == 0x38 ? 2 : code[1] == 0x3a ? 3 : 1;
		code += fields->map == 1 ? 1 : 2;
	}
	fields->opcode = *code;
	*at = code + 1;
}

static void take_operand(const uint8_t **code, struct fields *fields)
{
	uint8_t byte = *(*code)++, base = byte & 7;
	bool scaled = byte < 0xc0 && base == RSP;

	fields->mod = byte >> 6;
	fields->reg = (byte >> 3 & 7) | (fields->rex & 4) << 1;
	if (scaled) {
		byte = *(*code)++;
		base = byte & 7;
		fields->indexed = (byte >> 3 & 7) != RSP || (fields->rex & 2);
	}
	fields->rm = base | (fields->rex & 1) << 3;
	if (!fields->mod && base == RBP)
		fields->rm = scaled ? NO_BASE : RIP;
	fields->displacement = take_signed(code, fields->mod == 1			     ? 1
						 : fields->mod == 2 || fields->rm >= NO_BASE ? 4
											     : 0);
}

static size_t immediate_size(char form, const struct fields *fields)
{
	size_t operand = fields->narrow && !(fields->rex & 8) ? 2 : 4;

	/* clang-format off */
	switch (form) {
	case 'b': case 'B': return 1;
	case 'w':           return 2;
	case 'e':           return 3;
	case 'd':           return 4;
	case 'q':           return 8;
	case 'z': case 'Z': return operand;
	case 'v':           return fields->rex & 8 ? 8 : operand;
	case 'T':           return (fields->reg & 7) > 1 ? 0 : fields->opcode & 1 ? operand : 1;
	default:            return 0;
	}
	/* clang-format on */
}

static size_t take_fields(const uint8_t *start, struct fields *fields)
{
	const uint8_t *code = start;
	char form;

	take_opcode(&code, fields);
	if (fields->map > 1)
		form = fields->map == 3 ? 'B' : 'm';
	else
		form = (fields->map ? two_bytes : one_byte)[fields->opcode];
	if (form == 'm' || form == 'B' || form == 'Z' || form == 'T')
		take_operand(&code, fields);
	fields->immediate = take_signed(&code, immediate_size(form, fields));
	return code - start;
}

static enum flow flow_of(const struct fields *fields, bool *direct)
{
	uint8_t opcode = fields->opcode;

	*direct = true;
	if (fields->map ? fields->map == 1 && (opcode & 0xf0) == 0x80
			: (opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0)
		return FLOW_BRANCH;
	if (!fields->map && (opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb))
		return opcode == 0xe8 ? FLOW_CALL : FLOW_JUMP;
	*direct = false;
	if (fields->map == 1)
		return opcode == 0x1f ? FLOW_PADDING : opcode == 0x0b ? FLOW_STOP : FLOW_NEXT;
	if (fields->map)
		return FLOW_NEXT;
	if (opcode == 0xff && ((fields->reg & 7) == 2 || (fields->reg & 7) == 4))
		return (fields->reg & 7) == 2 ? FLOW_CALL : FLOW_JUMP;
	if (opcode == 0xc3 || opcode == 0xc2 || opcode == 0xf4 || opcode == 0xcc)
		return FLOW_STOP;
	return opcode == 0x90 && !fields->rex ? FLOW_PADDING : FLOW_NEXT;
}

static void push_or_pop(struct instruction *out, const struct fields *fields)
{
	static const uint8_t dwarf[16] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };

	out->stores = fields->opcode < 0x58;
	out->amount = out->stores ? -8 : 8;
	out->slot = out->stores ? -8 : 0;
	out->moved[out->moved_count++] = dwarf[(fields->opcode & 7) | (fields->rex & 1) << 3];
}

/* to = from + amount */
static void copy_register(struct instruction *out, int to, int from, int64_t amount)
{
	if (to == RSP)
		out->effect = from == RSP   ? EFFECT_ADD
			      : from == RBP ? EFFECT_SP_FROM_FP
					    : EFFECT_SP_LOST;
	else if (to == RBP && from == RSP)
		out->effect = EFFECT_FP_FROM_SP;
	else
		return;
	out->amount = amount;
}

static void note_arithmetic(struct instruction *out, const struct fields *fields)
{
	enum {
		ADD = 0,
		SUB = 5,
		CMP = 7
	};
	uint8_t opcode = fields->opcode, operation = fields->reg & 7;
	bool to_rm = fields->mod == 3 && fields->rm == RSP;

	if (opcode == 0x8d)
		copy_register(out, fields->reg, fields->indexed ? NO_BASE : fields->rm,
			      fields->displacement);
	else if (opcode == 0x89 && fields->mod == 3)
		copy_register(out, fields->rm, fields->reg, 0);
	else if (opcode == 0x8b)
		copy_register(out, fields->reg, fields->mod == 3 ? fields->rm : NO_BASE, 0);
	else if ((opcode == 0x81 || opcode == 0x83) && to_rm && operation != CMP)
		copy_register(out, RSP, operation == ADD || operation == SUB ? RSP : NO_BASE,
			      operation == SUB ? -fields->immediate : fields->immediate);
	else if (opcode < 0x38 && (opcode & 5) == 1 && (opcode & 2 ? fields->reg == RSP : to_rm))
		out->effect = EFFECT_SP_LOST;
}

static void note_stack(struct instruction *out, const struct fields *fields)
{
	uint8_t opcode = fields->opcode;

	if ((opcode & 0xf0) == 0x50)
		push_or_pop(out, fields);
	else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
		 (opcode == 0xff && (fields->reg & 7) == 6))
		out->amount = -8;
	else if (opcode == 0x8f || opcode == 0x9d)
		out->amount = 8;
	else if (opcode == 0xc9) /* leave */
		*out = (struct instruction){ .length = out->length,
					     .effect = EFFECT_SP_FROM_FP,
					     .amount = 8,
					     .moved = { ABI_FP },
					     .moved_count = 1 };
	else if (opcode == 0xb4 && fields->rex == 0x40) /* mov $0,%spl aligns to 256 */
		out->effect = EFFECT_SP_LOST;
	else if (fields->rex & 8)
		note_arithmetic(out, fields);
}

struct instruction decode(const uint8_t *code, uint64_t address)
{
	struct fields fields = { 0 };
	struct instruction out = { .length = take_fields(code, &fields) };
	bool direct;

	if (fields.vector)
		return out;
	out.flow = flow_of(&fields, &direct);
	if (direct)
		out.target = address + out.length + fields.immediate;
	else if (!fields.map && fields.opcode == 0x8d && fields.rm == RIP)
		out.target = address + out.length + fields.displacement;
	else if (!fields.map)
		note_stack(&out, &fields);
	return out;
}
#endif
