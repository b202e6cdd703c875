/* From the runtime's record of a method, its MethodDesc, to where its name can be found. */
#pragma once

#include "stack/dotnet/clr.h"
#include "stack/dotnet/pe.h"

struct method {
	/* Interned. Only for a method that was made at run time, which has nothing else. */
	const char *own_name;

	bool imported; /* a P/Invoke: the declaration of a C function */
	struct pe_image image;
	uint32_t type_row, row; /* in TypeDef and MethodDef */
};

/* False if it has no name to be found, as in an assembly that Reflection.Emit has built. */
bool method_read(const struct clr *clr, uint64_t descriptor, struct method *method);
/* The row in TypeDef of a MethodTable, and the image that has that row, which may be empty. */
uint32_t method_type_row(const struct clr *clr, uint64_t type, struct pe_image *image);
