#include "cli/progress.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/i18n.h"
#include "util/macros.h"
#include "util/units.h"

enum {
	BAR_WIDTH = 20,
	LINE_WIDTH = 79,
};

void progress_show(uint64_t elapsed_ns, uint64_t duration_ns)
{
	char bar[BAR_WIDTH + 1] = "", line[256];

	if (!isatty(STDERR_FILENO))
		return;
	if (duration_ns) {
		elapsed_ns = MIN(elapsed_ns, duration_ns);
		memset(bar, '.', BAR_WIDTH);
		memset(bar, '#', (size_t)((double)elapsed_ns / duration_ns * BAR_WIDTH));
		snprintf(line, sizeof(line), _("[%s] %llus of %s; Ctrl-C stops and saves"), bar,
			 (unsigned long long)(elapsed_ns / NS_PER_S),
			 units_duration(duration_ns).text);
	} else {
		snprintf(line, sizeof(line), _("Recording for %llus; Ctrl-C stops and saves"),
			 (unsigned long long)(elapsed_ns / NS_PER_S));
	}
	fprintf(stderr, "\r%s", line);
}

void progress_clear(void)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "\r%*s\r", LINE_WIDTH, "");
}
