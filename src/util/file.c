#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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
