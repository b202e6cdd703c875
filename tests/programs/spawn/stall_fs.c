/*
 * stall_fs FROM AT SWITCH
 *
 * ONLY FOR GUESTS. Mounts the files of the folder FROM at AT, read-only, through FUSE. While the
 * file SWITCH exists it takes requests and answers none, so that not even SIGKILL frees a caller.
 * It removes SWITCH itself once a request has waited for five minutes.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "common.h"

enum {
	MOST_NODES = 1024,
	MOST_WAITING = 256,
	MOST_SECONDS = 300,
	READ_BYTES = 128 << 10,
};

struct request {
	struct fuse_in_header head;
	union {
		struct fuse_read_in read;
		char name[FUSE_MIN_READ_BUFFER * 2];
	};
};

static int device;
static int nodes[MOST_NODES]; /* descriptors, by node id */
static struct request waiting[MOST_WAITING];

static void reply(const struct request *request, int error, void *data, size_t size)
{
	struct fuse_out_header head = { sizeof(head) + size, -error, request->head.unique };
	struct iovec parts[] = { { &head, sizeof(head) }, { data, size } };

	if (writev(device, parts, 2) < 0 && errno != ENOENT)
		err(1, "cannot reply");
}

static struct fuse_attr attributes_of(int fd)
{
	struct stat file;

	fstat(fd, &file);
	return (struct fuse_attr){
		.ino = file.st_ino, .size = file.st_size, .mode = file.st_mode, .nlink = 1
	};
}

static void look_up(const struct request *request)
{
	int fd = openat(nodes[FUSE_ROOT_ID], request->name, O_RDONLY);
	struct fuse_entry_out entry = { .nodeid = FUSE_ROOT_ID + 1 };

	if (fd < 0) {
		reply(request, errno, NULL, 0);
		return;
	}
	entry.attr = attributes_of(fd);
	while (nodes[entry.nodeid] && attributes_of(nodes[entry.nodeid]).ino != entry.attr.ino)
		entry.nodeid++;
	if (nodes[entry.nodeid])
		close(fd);
	else
		nodes[entry.nodeid] = fd;
	reply(request, 0, &entry, sizeof(entry));
}

/* No answer may be cached but a file's pages, so every stat() and open() comes here. */
static void serve(const struct request *request)
{
	static char data[READ_BYTES];
	int fd = nodes[request->head.nodeid % MOST_NODES];
	struct fuse_init_out init = { FUSE_KERNEL_VERSION, 27, .max_write = 4096 };
	struct fuse_attr_out status = { .attr = attributes_of(fd) };
	struct fuse_open_out opened = { .open_flags = FOPEN_KEEP_CACHE };

	switch (request->head.opcode) {
	case FUSE_INIT:
		reply(request, 0, &init, sizeof(init));
		break;
	case FUSE_LOOKUP:
		look_up(request);
		break;
	case FUSE_GETATTR:
		reply(request, 0, &status, sizeof(status));
		break;
	case FUSE_OPEN:
		reply(request, 0, &opened, sizeof(opened));
		break;
	case FUSE_READ:
		reply(request, 0, data,
		      pread(fd, data, request->read.size, (off_t)request->read.offset));
		break;
	case FUSE_FLUSH:
	case FUSE_RELEASE:
		reply(request, 0, NULL, 0);
		break;
	case FUSE_FORGET:
	case FUSE_BATCH_FORGET:
	case FUSE_INTERRUPT:
		break;
	default:
		reply(request, ENOSYS, NULL, 0);
	}
}

int main(int argc, char **argv)
{
	char options[128];
	size_t count = 0;
	time_t since = 0;

	device = open("/dev/fuse", O_RDWR);
	nodes[FUSE_ROOT_ID] = open(argv[1], O_RDONLY);
	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other",
		 device);
	if (mount("stall", argv[2], "fuse", MS_RDONLY, options))
		err(1, "cannot mount");
	say("ready");
	for (;;) {
		struct pollfd more = { device, count < MOST_WAITING ? POLLIN : 0 };

		if (count && time(NULL) - since > MOST_SECONDS)
			unlink(argv[3]);

		bool first = !count;

		if (poll(&more, 1, count ? 100 : -1) > 0 &&
		    read(device, &waiting[count++], sizeof(*waiting)) < 0)
			return errno != ENODEV;
		if (first)
			since = time(NULL);
		if (!access(argv[3], F_OK))
			continue;
		for (size_t i = 0; i < count; i++)
			serve(&waiting[i]);
		count = 0;
	}
}
