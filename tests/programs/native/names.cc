// Parks under C++ functions of every kind of name.
#include <string>
#include <thread>

#include "park.h"

namespace shop
{
namespace
{
inline __attribute__((always_inline)) void hidden(int)
{
	say("ready");
	park();
	sink++;
}
} // namespace

template <typename T> struct Cart {
	__attribute__((noinline)) std::string add(T item, const char *)
	{
		hidden(item);
		return "";
	}
};
} // namespace shop

int main(int count, char **)
{
	std::thread([count] { shop::Cart<int>().add(count, ""); }).join();
}
