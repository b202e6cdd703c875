/* Base64, as in RFC 4648. */
#pragma once

#include <stddef.h>

/* One line, padded. The caller frees it. */
char *base64_encode(const void *data, size_t size);
