#include "cli/hosts.h"

#include <string.h>
#include <unistd.h>

#include "cli/gather.h"
#include "cli/remote.h"
#include "format/load.h"
#include "model/note.h"
#include "util/i18n.h"

/* Where the gzip data starts, or -1: a login script may have printed something before it. */
static off_t find_profile(int fd)
{
	char start[16 * 1024];
	ssize_t size = pread(fd, start, sizeof(start), 0);
	const char *found = size > 0 ? memmem(start, size, "\x1f\x8b\x08", 3) : NULL;

	return found ? found - start : -1;
}

/* ssh's status is not asked: with a COMMAND it is the command's, and the profile is still good. */
static struct profile *read_host(struct host *host)
{
	off_t start = find_profile(host->output);

	if (start < 0) {
		gather_explain_silence(host, _("it sent no profile"));
		return NULL;
	}

	FILE *stream = fdopen(host->output, "r");

	if (!stream) {
		error_set_errno(&host->failure, _("cannot read its answer"));
		return NULL;
	}
	host->output = -1;
	fseeko(stream, start, SEEK_SET);

	struct profile *profile = load_stream(stream, _("its answer"), &host->failure);

	fclose(stream);
	return profile;
}

/* Returns whether it gave a profile. */
static bool merge_host(struct profile *merged, struct host *host)
{
	struct profile *profile = host->failure.text[0] ? NULL : read_host(host);

	if (!profile) {
		profile_note(merged, note_make(N_("%s: this host failed: %s"), host->name,
					       host->failure.text));
		return false;
	}
	if (!profile->total)
		profile_note(merged, note_make(N_("%s: this host took no samples"), host->name));
	profile_merge(merged, profile, host->name);
	profile_free(profile);
	return true;
}

static struct profile *merge_hosts(struct gathering *gathering, size_t *failed, struct error *err)
{
	struct profile *merged = profile_new();

	vec_each(host, &gathering->hosts)
		*failed += !merge_host(merged, host);
	if (*failed < gathering->hosts.count)
		return merged;
	vec_each(note, &merged->notes)
		error_warn("%s", note_translated(*note));
	profile_free(merged);
	error_set(err, _("no host gave a profile"));
	return NULL;
}

struct hosts_result hosts_record(const struct options *options, uint64_t duration_ns,
				 struct error *err)
{
	struct remote remote;
	struct gathering gathering = { .remote = &remote, .duration_ns = duration_ns };
	struct hosts_result result = { 0 };

	if (remote_prepare(&remote, options, duration_ns, err) &&
	    gather_run(&gathering, options, err))
		result.profile = merge_hosts(&gathering, &result.failed, err);
	result.terminated = gathering.terminated;
	gather_free(&gathering);
	remote_free(&remote);
	return result;
}
