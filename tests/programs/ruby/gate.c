/* A Ruby extension whose one method takes a C mutex, and keeps the GVL while it waits. */
#include <pthread.h>

typedef unsigned long VALUE;
void rb_define_global_function(const char *name, VALUE (*function)(VALUE), int count);

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

static VALUE close_gate(VALUE self)
{
	pthread_mutex_lock(&gate);
	return self;
}

void Init_gate(void)
{
	rb_define_global_function("close_gate", close_gate, 0);
}
