/* Has io_uring start a thread, which never runs the program's code. */
#include <linux/io_uring.h>
#include <sys/syscall.h>

#include "park.h"

int main(void)
{
	struct io_uring_params parameters = { .flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 1 };

	say(syscall(SYS_io_uring_setup, 4, &parameters) < 0 ? "refused" : "ready");
	park();
}
