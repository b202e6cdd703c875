/* `record`: keeps history on disk, with no screen. */
#include "cli/commands.h"
#include "cli/history.h"
#include "cli/session.h"
#include "history/recorder.h"
#include "util/clock.h"

static bool add_snapshot(struct recorder *recorder, struct session *session, struct error *err)
{
	const struct table *snapshot = source_snapshot(session_source(session));
	bool added = recorder_add(recorder, snapshot, 0, err);

	table_release(snapshot);
	return added;
}

static bool record_until_over(const struct options *options, struct recorder *recorder,
			      struct session *session, struct error *err)
{
	uint64_t deadline_ns = options->duration_ns ? clock_now() + options->duration_ns : 0;

	for (unsigned int news; !((news = session_wait(session, deadline_ns)) & SESSION_OVER);)
		if (news & SOURCE_REFRESHED && !add_snapshot(recorder, session, err))
			return false;
	session_settle(session);
	return add_snapshot(recorder, session, err);
}

static int record(const struct options *options, struct recorder *recorder, struct error *err)
{
	struct session_needs needs = { .spawns = true, .looks = true, .all_details = true };
	struct session *session = session_open(options, needs, err);

	if (!session)
		return STATUS_FAILURE;

	bool recorded =
		session_start(session, err) && record_until_over(options, recorder, session, err);

	return session_close(session, recorded ? STATUS_OK : STATUS_FAILURE);
}

int command_record(const struct options *options, struct error *err)
{
	struct archive *archive = history_open(options, FOLDER_WRITE, err);

	if (!archive)
		return STATUS_FAILURE;

	struct recorder *recorder =
		recorder_new(archive, &(struct recorder_options){
					      .keep_ns = options->history.keep_ns,
					      .max_bytes = options->history.max_bytes,
					      .period_ns = options->settings.refresh_ns,
					      .shared = true,
				      });
	int status = record(options, recorder, err);

	recorder_free(recorder);
	archive->ops->close(archive);
	return status;
}
