#pragma once

static __always_inline void ruby_capture(const struct abi_plan *plan,
					 const struct interp_thread *thread,
					 struct interp_copy *copy)
{
}
