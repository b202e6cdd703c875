#include "format/foreign.h"

#include <fnmatch.h>
#include <stddef.h>

#include "util/i18n.h"
#include "util/macros.h"

static const struct {
	const char *patterns[6]; /* shell wildcards, for the whole of the head */
	const char *text;
} kinds[] = {
	{ { "PERFILE2*" },
	  N_("this is perf's own data; convert it with: perf script | stackcollapse-perf.pl") },
	{ { "goroutine profile: total *", "threadcreate profile: total *",
	    "heap profile: *@ heap/*", "--- mutex:*", "--- contention:*" },
	  N_("this is the text that Go prints with debug=1; fetch the profile again without "
	     "'?debug=1', or convert it with: go tool pprof -proto FILE") },
	{ { "goroutine [0-9]*]:\n*" },
	  N_("this is a dump of goroutines, as Go prints with debug=2; fetch the profile again "
	     "without '?debug=2'") },
	{ { "*Full thread dump *" },
	  N_("this is a thread dump of Java; convert it with stackcollapse-jstack.pl") },
	{ { "FLR" },
	  N_("this is a recording of Java Flight Recorder; convert it with: jfrconv -o "
	     "collapsed") },
	{ { "<!DOCTYPE html>*<title>threadtop<*", "Profile*\nSamples *", "Change in *\nSamples *",
	    "{\"displayTimeUnit\": \"ms\", \"traceEvents\"*" },
	  N_("this is a report that threadtop has written; give the profile that it came from") },
	{ { "threadtop dump  *" },
	  N_("this is a dump, which holds no samples; threadtop profile records those") },
	{ { "* [0-9]*.[0-9][0-9][0-9][0-9][0-9][0-9]*: *:*", "*:*\n\t*[0-9a-f] *(*)\n*" },
	  N_("this is the output of perf script; convert it with stackcollapse-perf.pl, or with: "
	     "perf script report stackcollapse") },
};

const char *foreign_describe(const char *head)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		for (const char *const *pattern = kinds[i].patterns; *pattern; pattern++)
			if (!fnmatch(*pattern, head, 0))
				return _(kinds[i].text);
	return NULL;
}
