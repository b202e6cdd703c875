#include "stack/expression.h"

#include <dwarf.h>

enum {
	MOST_DEPTH = 32,
	MOST_STEPS = 256,
};

struct machine {
	struct walk *walk;
	uint64_t cfa;
	uint64_t stack[MOST_DEPTH];
	size_t depth;
	bool failed;
};

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth < MOST_DEPTH)
		machine->stack[machine->depth++] = value;
	else
		machine->failed = true;
}

static uint64_t peek(struct machine *machine, uint64_t down)
{
	machine->failed |= down >= machine->depth;
	return machine->failed ? 0 : machine->stack[machine->depth - 1 - down];
}

static uint64_t pop(struct machine *machine)
{
	uint64_t value = peek(machine, 0);

	machine->depth -= !machine->failed;
	return value;
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	const struct walk *walk = machine->walk;

	if (number == ABI_SP)
		push(machine, walk->sp + offset);
	else if (number < ABI_REGISTERS && (walk->known & REGISTER_BIT(number)))
		push(machine, walk->r[number] + offset);
	else if (number == ABI_REGISTERS) /* the PLT's rules depend on the program counter */
		push(machine, walk->pc + offset);
	else
		machine->failed = true;
}

static void dereference(struct machine *machine, uint64_t size)
{
	uint64_t address = pop(machine), value = 0;

	machine->failed = machine->failed || size > sizeof(value) ||
			  !walk_read(machine->walk, address, &value, size);
	push(machine, value);
}

static bool combine(uint8_t atom, uint64_t a, uint64_t b, uint64_t *result)
{
	int64_t left = a, right = b;

	/* clang-format off */
	switch (atom) {
	case DW_OP_plus:  *result = a + b; break;
	case DW_OP_minus: *result = a - b; break;
	case DW_OP_mul:   *result = a * b; break;
	case DW_OP_and:   *result = a & b; break;
	case DW_OP_or:    *result = a | b; break;
	case DW_OP_xor:   *result = a ^ b; break;
	case DW_OP_shl:   *result = b < 64 ? a << b : 0; break;
	case DW_OP_shr:   *result = b < 64 ? a >> b : 0; break;
	case DW_OP_shra:  *result = left >> MIN(b, 63); break;
	case DW_OP_eq:    *result = left == right; break;
	case DW_OP_ne:    *result = left != right; break;
	case DW_OP_lt:    *result = left < right; break;
	case DW_OP_le:    *result = left <= right; break;
	case DW_OP_gt:    *result = left > right; break;
	case DW_OP_ge:    *result = left >= right; break;
	case DW_OP_mod:   *result = b ? a % b : 0; return b;
	case DW_OP_div:   *result = right > 0 ? left / right : 0; return right > 0;
	default:          return false;
	}
	/* clang-format on */
	return true;
}

static void apply_binary(struct machine *machine, uint8_t atom)
{
	uint64_t b = pop(machine), a = pop(machine), result = 0;

	if (atom == DW_OP_swap) {
		push(machine, b);
		result = a;
	} else if (!combine(atom, a, b, &result)) {
		machine->failed = true;
	}
	push(machine, result);
}

static void apply(struct machine *machine, const Dwarf_Op *op)
{
	/* clang-format off */
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:     push(machine, op->atom - DW_OP_lit0); break;
	case DW_OP_const1u ... DW_OP_consts: push(machine, op->number); break;
	case DW_OP_breg0 ... DW_OP_breg31:   push_register(machine, op->atom - DW_OP_breg0, op->number); break;
	case DW_OP_bregx:          push_register(machine, op->number, op->number2); break;
	case DW_OP_regx:           push_register(machine, op->number, 0); break;
	case DW_OP_call_frame_cfa: push(machine, machine->cfa); break;
	case DW_OP_plus_uconst:    push(machine, pop(machine) + op->number); break;
	case DW_OP_neg:            push(machine, -pop(machine)); break;
	case DW_OP_not:            push(machine, ~pop(machine)); break;
	case DW_OP_dup:            push(machine, peek(machine, 0)); break;
	case DW_OP_over:           push(machine, peek(machine, 1)); break;
	case DW_OP_pick:           push(machine, peek(machine, op->number)); break;
	case DW_OP_drop:           pop(machine); break;
	case DW_OP_deref:          dereference(machine, sizeof(uint64_t)); break;
	case DW_OP_deref_size:     dereference(machine, op->number); break;
	case DW_OP_nop:
	case DW_OP_stack_value:    break;
	default:                   apply_binary(machine, op->atom);
	}
	/* clang-format on */
}

/* A branch counts bytes from the end of its own three. Past the last operation is the end. */
static size_t branch_target(const struct expression *expression, const Dwarf_Op *op)
{
	uint64_t offset = op->offset + 3 + (int16_t)op->number;
	size_t index = 0;

	while (index < expression->count && expression->ops[index].offset != offset)
		index++;
	return index;
}

bool expression_compute(struct walk *walk, const struct expression *expression, uint64_t cfa,
			uint64_t *result)
{
	struct machine machine = { .walk = walk, .cfa = cfa };
	size_t next = 0;

	for (int steps = 0; next < expression->count && !machine.failed; steps++) {
		const Dwarf_Op *op = &expression->ops[next++];

		if (steps == MOST_STEPS)
			return false;
		if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
			apply(&machine, op);
		else if (op->atom == DW_OP_skip || pop(&machine))
			next = branch_target(expression, op);
	}
	*result = pop(&machine);
	return !machine.failed;
}

bool expression_fetch(struct walk *walk, const struct expression *expression, uint64_t cfa,
		      uint64_t *value)
{
	if (!expression_compute(walk, expression, cfa, value))
		return false;

	uint8_t last = expression->ops[expression->count - 1].atom;

	return last == DW_OP_stack_value || last == DW_OP_regx ||
	       walk_read(walk, *value, value, sizeof(*value));
}
