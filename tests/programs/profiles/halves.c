/* Spends 2 s in one function and then 2 s in another, and prints when each began. */
#include <stdio.h>
#include <time.h>

static void say_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	printf("%ld%09ld\n", (long)now.tv_sec, now.tv_nsec);
	fflush(stdout);
}

__attribute__((noipa)) static void first_half(void)
{
	say_time();
	nanosleep(&(struct timespec){ 2, 0 }, NULL);
	__asm__ volatile(""); /* keeps the frame, as the call is no longer the last thing */
}

__attribute__((noipa)) static void second_half(void)
{
	say_time();
	nanosleep(&(struct timespec){ 2, 0 }, NULL);
	__asm__ volatile("");
}

int main(void)
{
	first_half();
	second_half();
	return 0;
}
