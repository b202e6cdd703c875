#include "cli/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "proc/caller.h"
#include "util/i18n.h"

bool stream_open(struct stream *stream, const char *path, struct error *err)
{
	*stream = (struct stream){ .file = stdout, .name = _("standard output") };
	if (!path || !strcmp(path, "-"))
		return true;
	*stream = (struct stream){ .file = caller_open_stream(path, O_WRONLY | O_CREAT | O_TRUNC),
				   .name = path };
	return stream->file || error_set_errno(err, _("cannot write to %s"), path);
}

bool stream_flush(struct stream *stream)
{
	if (!stream->error && (fflush(stream->file) || ferror(stream->file)))
		stream->error = errno ? errno : EIO;
	return !stream->error;
}

bool stream_has_reader(struct stream *stream)
{
	struct pollfd end = { .fd = fileno(stream->file) };

	if (!stream->error && poll(&end, 1, 0) == 1 && end.revents & (POLLERR | POLLHUP))
		stream->error = EPIPE;
	return stream->error != EPIPE;
}

bool stream_close(struct stream *stream, struct error *err)
{
	stream_flush(stream);
	if (stream->file != stdout && fclose(stream->file) && !stream->error)
		stream->error = errno;
	errno = stream->error;
	return !errno || errno == EPIPE ||
	       error_set_errno(err, _("cannot write to %s"), stream->name);
}
