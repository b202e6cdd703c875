/* Starts two threads in each of a thousand functions, from task_000 to task_999. */
#include "common.h"

/* clang-format off */
#define TEN(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7) f(n##8) f(n##9)
#define HUNDRED(f, n) \
	TEN(f, n##0) TEN(f, n##1) TEN(f, n##2) TEN(f, n##3) TEN(f, n##4) \
	TEN(f, n##5) TEN(f, n##6) TEN(f, n##7) TEN(f, n##8) TEN(f, n##9)
#define THOUSAND(f) \
	HUNDRED(f, 0) HUNDRED(f, 1) HUNDRED(f, 2) HUNDRED(f, 3) HUNDRED(f, 4) \
	HUNDRED(f, 5) HUNDRED(f, 6) HUNDRED(f, 7) HUNDRED(f, 8) HUNDRED(f, 9)
/* clang-format on */

#define DEFINE(number)                                                                             \
	static KEEP void *task_##number(void *argument)                                            \
	{                                                                                          \
		return argument;                                                                   \
	}
#define NAME(number) task_##number,

THOUSAND(DEFINE)

int main(void)
{
	static void *(*const tasks[])(void *) = { THOUSAND(NAME) };

	for (size_t i = 0; i < 2 * sizeof(tasks) / sizeof(*tasks); i++) {
		pthread_t thread;

		MUST_CREATE(&thread, stack_of(64), tasks[i / 2]);
		pthread_join(thread, NULL);
		usleep(200);
	}
}
