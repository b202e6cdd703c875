/* Spells what an assembly's metadata names, as .NET's own stack traces do. Strings are interned. */
#pragma once

#include "stack/dotnet/metadata.h"

/* "Shop.Cart.Add", from rows of TypeDef and MethodDef; NULL unless the method is that type's. */
const char *names_method(const struct metadata *metadata, uint32_t type, uint32_t method);
/* "Shop.Cart", which is copied and not interned; or "". */
void names_type(const struct metadata *metadata, uint32_t type, char *out, size_t size);
/* "Shop.dll", or "". */
const char *names_module(const struct metadata *metadata);
/* The GUID that tells this build of the assembly from any other. */
bool names_build(const struct metadata *metadata, uint8_t out[METADATA_GUID_SIZE]);
