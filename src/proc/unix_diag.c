#include "proc/unix_diag.h"

#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <sched.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proc/tasks.h"
#include "util/error.h"

enum {
	REPLY_BYTES = 32768,
};

static int open_socket(void)
{
	return socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
}

/* A socket stays in the namespace in which it was made. Only this thread goes there. */
static int open_socket_beside(pid_t tid)
{
	char path[48];
	int fd = -1;

	if (tasks_namespace(tid, "net") == tasks_namespace(gettid(), "net"))
		return open_socket();
	snprintf(path, sizeof(path), "/proc/%d/ns/net", tid);

	int ours = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
	int theirs = open(path, O_RDONLY | O_CLOEXEC);

	/* Entering our own first shows that there is a way back. */
	if (!setns(ours, CLONE_NEWNET) && !setns(theirs, CLONE_NEWNET)) {
		fd = open_socket();
		if (setns(ours, CLONE_NEWNET))
			error_debug("cannot leave the network namespace of %d", tid);
	}
	if (ours >= 0)
		close(ours);
	if (theirs >= 0)
		close(theirs);
	return fd;
}

static void take_socket(const struct nlmsghdr *header, unix_pair_fn *visit, void *context)
{
	const struct unix_diag_msg *message = NLMSG_DATA(header);
	int left = (int)header->nlmsg_len - (int)NLMSG_LENGTH(sizeof(*message));

	for (const struct rtattr *attribute = (const struct rtattr *)(message + 1);
	     RTA_OK(attribute, left); attribute = RTA_NEXT(attribute, left)) {
		const uint32_t *inodes = RTA_DATA(attribute);

		for (size_t i = 0; i < RTA_PAYLOAD(attribute) / sizeof(*inodes); i++) {
			if (inodes[i] && attribute->rta_type == UNIX_DIAG_PEER)
				visit(context, message->udiag_ino, inodes[i]);
			if (inodes[i] && attribute->rta_type == UNIX_DIAG_ICONS)
				visit(context, inodes[i], message->udiag_ino);
		}
	}
}

/* Returns whether more is to come. */
static bool take_reply(int fd, unix_pair_fn *visit, void *context)
{
	_Alignas(struct nlmsghdr) char reply[REPLY_BYTES];
	ssize_t left = recv(fd, reply, sizeof(reply), MSG_DONTWAIT);

	if (left <= 0)
		return false;
	for (const struct nlmsghdr *header = (const struct nlmsghdr *)reply; NLMSG_OK(header, left);
	     header = NLMSG_NEXT(header, left)) {
		if (header->nlmsg_type != SOCK_DIAG_BY_FAMILY)
			return false;
		take_socket(header, visit, context);
	}
	return true;
}

void unix_diag_each_pair(pid_t tid, unix_pair_fn *visit, void *context)
{
	const struct {
		struct nlmsghdr header;
		struct unix_diag_req body;
	} request = {
		.header = { .nlmsg_len = sizeof(request),
			    .nlmsg_type = SOCK_DIAG_BY_FAMILY,
			    .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },
		.body = { .sdiag_family = AF_UNIX,
			  .udiag_states = UINT32_MAX,
			  .udiag_show = UDIAG_SHOW_PEER | UDIAG_SHOW_ICONS },
	};
	int fd = open_socket_beside(tid);

	if (fd < 0)
		return;
	if (send(fd, &request, sizeof(request), 0) > 0)
		while (take_reply(fd, visit, context))
			continue;
	close(fd);
}
