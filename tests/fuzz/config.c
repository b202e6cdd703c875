/* A config file. */
#include "cli/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct settings settings = settings_default();
	struct error err;

	config_parse(&settings, "fuzz", (const char *)data, size, &err);
	settings_free(&settings);
	return 0;
}
