// Runs through much inlined library code, so that samples fall on many addresses.
#include <algorithm>
#include <map>
#include <sstream>
#include <thread>
#include <vector>

#include "park.h"

// It takes many seconds to compile.
#ifdef WITH_REGEX
#include <regex>

static bool matches(const std::string &text)
{
	return std::regex_search(text, std::regex("([a-f]+|[0-9]{2,})+x?"));
}
#else
static bool matches(const std::string &text)
{
	return text.find('a') != std::string::npos;
}
#endif

static void churn()
{
	for (unsigned round = 0;; round++) {
		std::map<std::string, unsigned> counts;
		std::vector<std::string> words;

		for (unsigned i = 0; i < 20; i++) {
			std::ostringstream text;

			text << std::hex << i * round;
			words.push_back(text.str());
			counts[text.str()] += matches(text.str());
		}
		std::stable_sort(words.begin(), words.end());
		sink = counts[words[0]];
	}
}

int main()
{
	std::thread(churn).detach();
	say("ready");
	return getchar();
}
