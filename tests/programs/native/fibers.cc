// One thread waits in a fiber of makecontext(), and one in a fiber of Boost's.
#include <boost/context/fiber.hpp>
#include <thread>
#include <ucontext.h>

#include "park.h"

FRAME void in_context()
{
	park();
	sink = 1;
}

FRAME void in_boost()
{
	park();
	sink = 1;
}

int main()
{
	static char stack[1 << 16];
	ucontext_t context;

	std::thread([] {
		boost::context::fiber([](boost::context::fiber &&caller) {
			in_boost();
			return std::move(caller);
		}).resume();
	}).detach();
	getcontext(&context);
	context.uc_stack.ss_sp = stack;
	context.uc_stack.ss_size = sizeof(stack);
	makecontext(&context, in_context, 0);
	say("ready");
	setcontext(&context);
}
