/* The native half of Foreign.java. It spoils rbp, so that no frame pointer leads out of it. */
#include <unistd.h>

/* Places in JNI's table of functions, which its specification fixes. */
enum {
	GET_STATIC_METHOD_ID = 113,
	CALL_STATIC_VOID_METHOD = 141,
};

typedef void *find_fn(void ***env, void *class, const char *name, const char *signature);
typedef void call_fn(void ***env, void *class, void *method, ...);

#define SPOIL_FRAME_POINTER() __asm__ volatile("xor %%ebp, %%ebp" ::: "rbp")

void Java_Foreign_callBack(void ***env, void *class)
{
	void *method = ((find_fn *)(*env)[GET_STATIC_METHOD_ID])(env, class, "calledBack", "()V");

	SPOIL_FRAME_POINTER();
	((call_fn *)(*env)[CALL_STATIC_VOID_METHOD])(env, class, method);
	SPOIL_FRAME_POINTER();
}

void Java_Foreign_sleep(void)
{
	for (;;) {
		SPOIL_FRAME_POINTER();
		pause();
	}
}
