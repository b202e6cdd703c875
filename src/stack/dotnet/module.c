#include "stack/runtime.h"

static void *attach(UNUSED struct target *target)
{
	return NULL;
}

const struct runtime_ops dotnet_runtime = { .attach = attach };
