#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	SPARE_DESCRIPTORS = 16,
};

static ssize_t PRINTF_LIKE(3, 0) read_at(char *out, size_t size, const char *format, va_list args)
{
	char path[PATH_MAX];
	size_t used = 0;
	ssize_t got = 1;

	out[0] = '\0';
	if (vsnprintf(path, sizeof(path), format, args) >= (int)sizeof(path)) {
		errno = ENAMETOOLONG;
		return -1;
	}

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	if (fd < 0)
		return -1;
	while (used + 1 < size && got > 0) {
		got = TEMP_FAILURE_RETRY(read(fd, out + used, size - 1 - used));
		used += MAX(got, 0);
	}

	int cause = errno;

	close(fd);
	errno = cause;
	out[used] = '\0';
	return got < 0 ? -1 : (ssize_t)used;
}

ssize_t file_read(char *out, size_t size, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	ssize_t length = read_at(out, size, format, args);
	va_end(args);
	return length;
}

int64_t file_read_number(const char *format, ...)
{
	char text[32];
	va_list args;

	va_start(args, format);
	ssize_t length = read_at(text, sizeof(text), format, args);
	va_end(args);
	return length > 0 && text[0] >= '0' && text[0] <= '9' ? strtoll(text, NULL, 10) : -1;
}

/* The lowest free number is always taken, so the highest are in use only when few are left. */
bool file_descriptors_are_short(void)
{
	struct pollfd highest[SPARE_DESCRIPTORS];
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur > INT_MAX)
		return false;
	for (int i = 0; i < SPARE_DESCRIPTORS; i++)
		highest[i] = (struct pollfd){ .fd = (int)limit.rlim_cur - 1 - i };
	/* It fails for more entries than the limit. */
	if (poll(highest, SPARE_DESCRIPTORS, 0) < 0)
		return errno == EINVAL;
	for (int i = 0; i < SPARE_DESCRIPTORS; i++)
		if (!(highest[i].revents & POLLNVAL))
			return true;
	return false;
}
