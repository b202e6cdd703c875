/* A Ruby extension whose one method calls its block from two C functions down. */

/* Declared here, so that one build serves every version and needs no headers. */
typedef unsigned long VALUE;
VALUE rb_yield(VALUE value);
VALUE rb_define_module(const char *name);
void rb_define_module_function(VALUE module, const char *name, VALUE (*function)(VALUE), int count);

static volatile int calls;

static __attribute__((noinline)) VALUE relay_yield(VALUE self)
{
	VALUE result = rb_yield(self);

	calls++;
	return result;
}

static VALUE relay_pass(VALUE self)
{
	VALUE result = relay_yield(self);

	calls++;
	return result;
}

void Init_relay(void)
{
	rb_define_module_function(rb_define_module("Relay"), "pass", relay_pass, 0);
}
