/* threadtop snoop: one line for each thread created. */
#include "format/snoop.h"

#include "cli/commands.h"
#include "cli/session.h"
#include "cli/stream.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/units.h"

enum {
	EVENTS_AT_ONCE = 256,
};

struct snoop {
	const struct options *options;
	struct session *session;
	struct stream stream;
	struct snoop_style style;
	uint64_t created, failed, lost, shown;
	bool has_explained_addresses;
};

static bool is_wanted(const struct options *options, const struct spawn_event *event)
{
	if (options->only_failed && !event->error)
		return false;
	return !options->min_latency_ns || event->latency_ns >= (int64_t)options->min_latency_ns;
}

static void explain_address(struct snoop *snoop, const struct spawn_event *event)
{
	if (event->origin.start || !event->start_address || snoop->has_explained_addresses)
		return;
	snoop->has_explained_addresses = true;
	if (stream_flush(&snoop->stream))
		error_warn("%s", _("some start functions are shown as addresses: their process has "
				   "too many sites, or their stacks were lost"));
}

static void print_event(struct snoop *snoop, const struct spawn_event *event)
{
	struct snoop_line line;

	if (snoop->options->json) {
		snoop_json(snoop->stream.file, &snoop->style, event);
		return;
	}
	explain_address(snoop, event);
	snoop_text(&snoop->style, event, &line);
	if (!event->lost)
		fprintf(snoop->stream.file, "%s\n", line.text);
	else if (stream_flush(&snoop->stream))
		error_warn("%s", line.text);
}

static void take_event(struct snoop *snoop, const struct spawn_event *event)
{
	if (event->lost) {
		snoop->lost += event->lost;
	} else {
		*(event->error ? &snoop->failed : &snoop->created) += 1;
		if (!is_wanted(snoop->options, event))
			return;
		if (!snoop->shown++)
			snoop->style.origin_ns = event->time_ns;
	}
	print_event(snoop, event);
}

/* Stops at what happened after the call began, or a flood would keep it from ever returning. */
static bool print_waiting(struct snoop *snoop, bool *more)
{
	struct source *source = session_source(snoop->session);
	struct spawn_event events[EVENTS_AT_ONCE];
	uint64_t began_ns = clock_now();

	do {
		size_t count = source->ops->take_events(source, events, ARRAY_SIZE(events));

		for (size_t i = 0; i < count; i++)
			take_event(snoop, &events[i]);
		*more = count == ARRAY_SIZE(events);
		if (!stream_flush(&snoop->stream))
			return false;
	} while (*more && events[ARRAY_SIZE(events) - 1].time_ns <= began_ns);
	return true;
}

static void print_until_over(struct snoop *snoop)
{
	uint64_t duration_ns = snoop->options->duration_ns;
	uint64_t deadline_ns = duration_ns ? clock_now() + duration_ns : UINT64_MAX / 2;
	bool more = false, last = false;

	while (!last) {
		unsigned int news = session_wait(snoop->session, more ? 1 : deadline_ns);

		last = news & (SESSION_INTERRUPTED | SESSION_ENDED) || clock_now() >= deadline_ns;
		if (last)
			session_settle(snoop->session);
		if (news & SOURCE_REFRESHED && !stream_has_reader(&snoop->stream))
			return;
		if (!print_waiting(snoop, &more))
			return;
	}
}

static void print_totals(const struct snoop *snoop, uint64_t elapsed_ns)
{
	const struct table *table = source_snapshot(session_source(snoop->session));
	bool sees_failures = table->sight == SIGHT_LATENCY;

	table_release(table);
	error_warn(_("in %s: %s created, %s failed, %s shown, %s lost"),
		   units_duration((int64_t)elapsed_ns).text, units_grouped(snoop->created).text,
		   sees_failures ? units_grouped(snoop->failed).text : "-",
		   units_grouped(snoop->shown).text, units_grouped(snoop->lost).text);
}

static bool run(struct snoop *snoop, struct error *err)
{
	uint64_t began_ns = clock_now();
	struct source *source = session_source(snoop->session);
	struct snoop_line heading;

	if (!stream_open(&snoop->stream, snoop->options->output, err))
		return false;
	session_await_probes(snoop->session);
	source->ops->want_events(source, true);
	error_debug("waiting for events");
	if (!snoop->options->json) {
		snoop_heading(&snoop->style, &heading);
		fprintf(snoop->stream.file, "%s\n", heading.text);
	}

	bool flushed = stream_flush(&snoop->stream);
	bool started = !flushed || session_start(snoop->session, err);

	if (flushed && started)
		print_until_over(snoop);
	if (started && !snoop->stream.error)
		print_totals(snoop, clock_now() - began_ns);
	return stream_close(&snoop->stream, err) && started;
}

int command_snoop(const struct options *options, struct error *err)
{
	struct session_needs needs = { .spawns = true, .events = true, .needs_bpf = true };
	struct snoop snoop = {
		.options = options,
		.session = session_open(options, needs, err),
		.style = { .wall_clock = options->wall_clock, .wide = options->wide },
	};

	if (!snoop.session)
		return STATUS_FAILURE;
	return session_close(snoop.session, run(&snoop, err) ? STATUS_OK : STATUS_FAILURE);
}
