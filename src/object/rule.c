#include "object/rule.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

enum {
	MOST_OPS = 64,
	MOST_OFFSET = (1 << 23) - 1,
};

struct rule rule_at_entry(void)
{
	struct rule rule = { .kind = RULE_PLAIN, .cfa_register = ABI_SP, .kept = CALLEE_SAVED };

#ifdef __x86_64__
	rule.cfa_offset = 8;
	rule.return_offset = -8;
#else
	rule.return_in_register = true;
#endif
	return rule;
}

bool rule_save(struct rule *rule, unsigned int number, int64_t offset)
{
	if (offset < -MOST_OFFSET || offset > MOST_OFFSET || !(rule->kept & REGISTER_BIT(number)))
		return false;
	rule->kept &= ~REGISTER_BIT(number);
	rule->restored |= REGISTER_BIT(number);
	rule->saved[rule->saved_count].number = number;
	rule->saved[rule->saved_count++].offset = offset;
	return true;
}

/* What libdw says of one register. */
struct column {
	Dwarf_Op room[3], *ops;
	size_t count;
};

static bool read_column(Dwarf_Frame *frame, int number, struct column *column)
{
	return !dwarf_frame_register(frame, number, column->room, &column->ops, &column->count);
}

static bool is_undefined(const struct column *column)
{
	return !column->count && column->ops;
}

static bool is_at_offset(const struct column *column, int64_t *offset)
{
	*offset = column->count == 2 ? (int64_t)column->ops[1].number : 0;
	return column->count && column->ops[0].atom == DW_OP_call_frame_cfa &&
	       (column->count == 1 ||
		(column->count == 2 && column->ops[1].atom == DW_OP_plus_uconst));
}

static bool make_plain_return(struct rule *rule, const struct column *column, int number)
{
	int64_t offset;

#ifdef __aarch64__
	if (!column->count)
		return number == ABI_LR;
#endif
	if (number < 0 || !is_at_offset(column, &offset) || offset != (int32_t)offset)
		return false;
	rule->return_in_register = false;
	rule->return_offset = offset;
	return true;
}

/* A callee-saved register with no rule keeps its value, though libdw calls rbx undefined then. */
static bool make_plain_registers(struct rule *rule, Dwarf_Frame *frame)
{
	struct column column;
	int64_t offset;

	if (!read_column(frame, ABI_SP, &column) ||
	    (column.count && column.ops[column.count - 1].atom != DW_OP_stack_value))
		return false;
	for (int number = 0; number < ABI_REGISTERS; number++) {
		if (!(CALLEE_SAVED & REGISTER_BIT(number)))
			continue;
		if (!read_column(frame, number, &column))
			return false;
		if (column.count &&
		    !(is_at_offset(&column, &offset) && rule_save(rule, number, offset)))
			return false;
	}
	return true;
}

static bool make_plain_cfa(struct rule *rule, const Dwarf_Op *ops, size_t count)
{
	if (count != 1 || ops->atom != DW_OP_bregx || ops->number >= ABI_REGISTERS ||
	    (int64_t)ops->number2 != (int32_t)ops->number2)
		return false;
	rule->cfa_register = ops->number;
	rule->cfa_offset = ops->number2;
	return true;
}

static struct expression copy_expression(const Dwarf_Op *ops, size_t count)
{
	/* One that is too long becomes one that fails. */
	static const Dwarf_Op failing = { .atom = DW_OP_drop };

	if (!count)
		return (struct expression){ 0 };
	if (count > MOST_OPS) {
		ops = &failing;
		count = 1;
	}
	return (struct expression){ memcpy(xcalloc(count, sizeof(*ops)), ops, count * sizeof(*ops)),
				    count };
}

static void make_program(struct rule *rule, Dwarf_Frame *frame, struct expression cfa,
			 const struct column *back, int back_number)
{
	struct rule_program *program = xcalloc(1, sizeof(*program));
	Dwarf_Op unmoved = { .atom = DW_OP_regx, .number = back_number };
	struct column column;

	program->cfa = copy_expression(cfa.ops, cfa.count);
	program->return_address = back->count ? copy_expression(back->ops, back->count)
					      : copy_expression(&unmoved, 1);
	for (int number = 0; number < ABI_REGISTERS; number++)
		if (read_column(frame, number, &column))
			program->registers[number] = copy_expression(column.ops, column.count);
	*rule = (struct rule){ .kind = RULE_PROGRAM, .kept = CALLEE_SAVED, .program = program };
}

static bool translate(struct rule *rule, Dwarf_Frame *frame)
{
	bool signal = false;
	int number = dwarf_frame_info(frame, NULL, NULL, &signal);
	struct expression cfa;
	struct column back;

	if (number < 0 || !read_column(frame, number, &back))
		return false;
	if (is_undefined(&back)) {
		*rule = (struct rule){ .kind = RULE_BASE };
		return true;
	}
	if (dwarf_frame_cfa(frame, &cfa.ops, &cfa.count) || !cfa.count)
		return false;
	*rule = rule_at_entry();
	if (signal || !make_plain_cfa(rule, cfa.ops, cfa.count) ||
	    !make_plain_return(rule, &back, number) || !make_plain_registers(rule, frame))
		make_program(rule, frame, cfa, &back, number);
	rule->interrupts = signal;
	return true;
}

bool rule_from_cfi(struct rule *rule, Dwarf_CFI *cfi, uint64_t address)
{
	Dwarf_Frame *frame;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return false;

	bool found = translate(rule, frame);

	free(frame);
	return found;
}

void rule_measure(struct rule *rule)
{
	int32_t lowest = rule->return_offset, highest = lowest;

	for (size_t i = 0; i < rule->saved_count; i++) {
		int32_t offset = rule->saved[i].offset;

		lowest = MIN(lowest, offset);
		highest = MAX(highest, offset);
	}
	if (rule->kind == RULE_PLAIN && !rule->return_in_register && !rule->interrupts &&
	    !rule->inferred && (rule->cfa_register == ABI_SP || rule->cfa_register == ABI_FP) &&
	    highest <= -8)
		rule->reach = -(int64_t)lowest;
}

void rule_free(struct rule *rule)
{
	struct rule_program *program = rule->program;

	if (!program)
		return;
	free(program->cfa.ops);
	free(program->return_address.ops);
	for (int number = 0; number < ABI_REGISTERS; number++)
		free(program->registers[number].ops);
	free(program);
	rule->program = NULL;
}
