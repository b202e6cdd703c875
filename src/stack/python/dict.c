#include "stack/python/dict.h"

#include <string.h>

enum {
	MOST_KEYS = 1 << 15, /* that are compared by name */
	MOST_PROBES = 64,
	LARGEST_TABLE_BITS = 31,
	TYPE_INLINE_VALUES = 1 << 2,
	TYPE_MANAGED_DICT = 1 << 4,
};

/* A PyDictKeysObject: a hash table of indices, then the entries in order of insertion. */
struct table {
	uint64_t keys, count;
	uint64_t indices, slots, index_size;
	uint64_t entries, entry_size; /* an entry ends in key and value; a hash may come first */
	uint64_t values;	      /* their own array, where instances share the keys */
};

static bool open_table(struct python_heap *heap, uint64_t keys, uint64_t values,
		       struct table *table)
{
	uint64_t shape = python_word(heap, keys, sizeof(uint64_t));
	/* From 3.11: the size's logarithm, another byte, and whether all keys are strings. */
	uint64_t bits = heap->minor >= 11 ? shape & 0xff : (uint64_t)__builtin_ffsll(shape) - 1;
	bool hashless = heap->minor >= 11 && (shape >> 16 & 0xff);

	if (!keys || bits > LARGEST_TABLE_BITS)
		return false;
	*table = (struct table){
		.keys = keys,
		.count = python_word(heap, keys, heap->at.keys_count),
		.indices = keys + heap->at.keys_indices,
		.slots = UINT64_C(1) << bits,
		.index_size = 1 + (bits >= 8) + 2 * (bits >= 16),
		.entry_size = hashless ? 16 : 24,
		.values = values ? values + heap->at.values_items : 0,
	};
	table->entries = table->indices + table->slots * table->index_size;
	return table->count <= table->slots;
}

/* Python 2 has no indices: its entries are themselves the hash table. */
static bool open_old_dict(struct python_heap *heap, uint64_t dict, struct table *table)
{
	uint64_t slots = python_word(heap, dict, heap->at.dict_mask) + 1;
	uint64_t entries = python_word(heap, dict, heap->at.dict_table);

	*table = (struct table){
		.count = slots, .slots = slots, .entries = entries, .entry_size = 24
	};
	return entries && slots >> LARGEST_TABLE_BITS == 0;
}

static bool open_dict(struct python_heap *heap, uint64_t dict, struct table *table)
{
	if (python_kind_of(heap, dict) != PYTHON_DICT)
		return false;
	if (heap->minor == PYTHON_2)
		return open_old_dict(heap, dict, table);
	return open_table(heap, python_word(heap, dict, heap->at.dict_keys),
			  python_word(heap, dict, heap->at.dict_values), table);
}

static uint64_t value_at(struct python_heap *heap, const struct table *table, uint64_t index)
{
	if (table->values)
		return python_word(heap, table->values, index * sizeof(uint64_t));
	return python_word(heap, table->entries, (index + 1) * table->entry_size - 8);
}

static bool has_key_at(struct python_heap *heap, const struct table *table, uint64_t index,
		       const char *name)
{
	uint64_t key = python_word(heap, table->entries, (index + 1) * table->entry_size - 16);
	char text[PYTHON_TEXT_BYTES];

	return python_first_field(heap, key) == strlen(name) && python_text(heap, key, text) &&
	       !strcmp(text, name);
}

static uint64_t find_by_name(struct python_heap *heap, const struct table *table, const char *name,
			     struct python_hint *hint)
{
	if (hint->index < table->count && has_key_at(heap, table, hint->index, name))
		return value_at(heap, table, hint->index);

	/* Keys are only appended: those of a table that was searched in vain need no new look. */
	bool searched = table->keys && hint->missed_keys == table->keys &&
			hint->missed_count <= table->count;

	for (uint64_t i = searched ? hint->missed_count : 0; i < table->count && i < MOST_KEYS;
	     i++) {
		if (has_key_at(heap, table, i, name)) {
			*hint = (struct python_hint){ .index = i };
			return value_at(heap, table, i);
		}
	}
	hint->missed_keys = table->keys;
	hint->missed_count = table->count;
	return 0;
}

uint64_t python_dict_get(struct python_heap *heap, uint64_t dict, const char *key,
			 struct python_hint *hint)
{
	struct table table;

	return open_dict(heap, dict, &table) ? find_by_name(heap, &table, key, hint) : 0;
}

/* The entry that a slot of the hash table leads to; false if the slot was never used. */
static bool read_index(struct python_heap *heap, const struct table *table, uint64_t slot,
		       uint64_t *index)
{
	if (!table->indices) {
		*index = slot;
		return python_word(heap, table->entries, slot * table->entry_size + 8);
	}
	*index = 0;
	return memory_read(heap->memory, table->indices + slot * table->index_size, index,
			   table->index_size) &&
	       *index != (UINT64_C(1) << 8 * table->index_size) - 1;
}

uint64_t python_dict_get_number(struct python_heap *heap, uint64_t dict, uint64_t key)
{
	struct table table;

	if (!open_dict(heap, dict, &table))
		return 0;

	uint64_t slot = key, perturbation = key, index;

	for (int probe = 0; probe < MOST_PROBES; probe++) {
		slot &= table.slots - 1;
		if (!read_index(heap, &table, slot, &index))
			break;

		uint64_t value = index < table.count ? value_at(heap, &table, index) : 0;

		/* In Python 2 a deleted entry keeps its hash. */
		if (value && python_word(heap, table.entries, index * table.entry_size) == key)
			return value;
		/* Python 2 uses the perturbation before it shifts it. */
		slot = slot * 5 + 1 + (heap->minor == PYTHON_2 ? perturbation : perturbation >> 5);
		perturbation >>= 5;
	}
	return 0;
}

/* From 3.11 an instance has only an array of values, until something asks for its dict. */
static bool open_managed(struct python_heap *heap, uint64_t object, uint64_t type,
			 struct table *table)
{
	const struct python_offsets *at = &heap->at;
	uint64_t dict = python_word(heap, object, at->object_dict), values = 0;

	if (heap->minor == 11 && !dict)
		values = python_word(heap, object, at->object_dict - 8);
	else if (heap->minor == 12 && dict & 1)
		values = dict + 1;
	else if (!dict && python_word(heap, type, at->type_flags) & TYPE_INLINE_VALUES)
		values = object + python_word(heap, type, at->type_size);
	return values ? open_table(heap, python_word(heap, type, at->type_keys), values, table)
		      : open_dict(heap, dict, table);
}

uint64_t python_attribute(struct python_heap *heap, uint64_t object, const char *name,
			  struct python_hint *hint)
{
	uint64_t type = python_word(heap, object, heap->at.object_type);
	int64_t offset = python_word(heap, type, heap->at.type_dict_offset);
	struct table table;

	if (heap->minor >= 11 && python_word(heap, type, heap->at.type_flags) & TYPE_MANAGED_DICT)
		return open_managed(heap, object, type, &table)
			       ? find_by_name(heap, &table, name, hint)
			       : 0;
	return offset > 0 ? python_dict_get(heap, python_word(heap, object, offset), name, hint)
			  : 0;
}

uint64_t python_global_get(struct python_heap *heap, uint64_t interp, struct python_global *global)
{
	uint64_t modules = python_word(heap, interp, heap->at.interp_modules);
	uint64_t module = python_dict_get(heap, modules, global->module, &global->module_hint);

	if (python_kind_of(heap, module) != PYTHON_MODULE)
		return 0;
	return python_dict_get(heap, python_first_field(heap, module), global->name,
			       &global->name_hint);
}
