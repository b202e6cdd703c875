#include "format/snoop.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "format/field.h"
#include "format/json_writer.h"
#include "model/finding.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/text.h"
#include "util/units.h"

enum {
	TIME_WIDTH = 11,
	CLOCK_WIDTH = 15,
	ID_WIDTH = 7,
	COMM_WIDTH = 16,
	FUNCTION_WIDTH = 29,
	LONGEST_FUNCTION = 400,
	LATENCY_WIDTH = 7,
	STACK_WIDTH = 6,
};

/* The words of one line, be it the heading or an event. */
struct words {
	const char *time, *pid, *tid, *creator, *comm, *function, *latency, *stack, *place, *error;
};

struct short_text {
	char text[40];
};

static size_t append(struct snoop_line *line, size_t at, const char *text)
{
	text_copy(line->text + at, sizeof(line->text) - at, text);
	return at + strlen(line->text + at);
}

/* A word that is too long shifts the rest of the line rather than lose its end. */
static size_t append_padded(struct snoop_line *line, size_t at, const char *word, int width)
{
	size_t start = at;

	text_copy(line->text + at, MIN(sizeof(line->text) - at, LONGEST_FUNCTION), word);
	text_make_printable(line->text + at);
	at += strlen(line->text + at);
	for (int blanks = MAX(width - field_width(line->text + start), 0) + 1; blanks; blanks--)
		at = append(line, at, " ");
	return at;
}

static size_t append_right(struct snoop_line *line, size_t at, const char *word, int width)
{
	for (int blanks = width - field_width(word); blanks > 0; blanks--)
		at = append(line, at, " ");
	return append(line, at, word);
}

static void lay_out(const struct snoop_style *style, const struct words *words,
		    struct snoop_line *line)
{
	size_t at =
		append_padded(line, 0, words->time, style->wall_clock ? CLOCK_WIDTH : TIME_WIDTH);

	at = append_padded(line, at, words->pid, ID_WIDTH);
	if (style->wide) {
		at = append_padded(line, at, words->tid, ID_WIDTH);
		at = append_padded(line, at, words->creator, ID_WIDTH);
	}
	at = append_padded(line, at, words->comm, COMM_WIDTH);
	at = append_padded(line, at, words->function, FUNCTION_WIDTH);
	at = append_right(line, at, words->latency, LATENCY_WIDTH);
	if (style->wide) {
		at = append_right(line, append(line, at, " "), words->stack, STACK_WIDTH);
		at = append_padded(line, append(line, at, " "), words->place, 0) - 1;
		line->text[at] = '\0';
	}
	if (words->error)
		append(line, append(line, at, " "), words->error);
}

/* Scripts match on these words, so they are not translated. */
void snoop_heading(const struct snoop_style *style, struct snoop_line *line)
{
	struct words words = {
		.time = style->wall_clock ? "TIME" : "TIME(ms)",
		.pid = "PID",
		.tid = "TID",
		.creator = "CREATOR",
		.comm = "COMM",
		.function = "START_FUNC",
		.latency = "LAT(us)",
		.stack = "STACK",
		.place = "FILE:LINE",
	};

	lay_out(style, &words, line);
}

/* Events come in the order in which they end, so one may have begun before the first. */
static uint64_t elapsed_ns(const struct snoop_style *style, const struct spawn_event *event)
{
	return event->time_ns > style->origin_ns ? event->time_ns - style->origin_ns : 0;
}

static struct short_text spell_time(const struct snoop_style *style,
				    const struct spawn_event *event)
{
	struct short_text out;

	if (!style->wall_clock) {
		uint64_t us = elapsed_ns(style, event) / NS_PER_US;

		snprintf(out.text, sizeof(out.text), "%" PRIu64 ".%03" PRIu64, us / 1000,
			 us % 1000);
		return out;
	}

	uint64_t wall_ns = clock_to_wall(event->time_ns);
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct tm local = { 0 };

	localtime_r(&seconds, &local);
	snprintf(out.text, sizeof(out.text), "%02d:%02d:%02d.%06d", local.tm_hour % 100,
		 local.tm_min % 100, local.tm_sec % 100, (int)(wall_ns % NS_PER_S / NS_PER_US));
	return out;
}

static struct short_text spell_number(int64_t number, bool known)
{
	struct short_text out = { "-" };

	if (known)
		snprintf(out.text, sizeof(out.text), "%" PRId64, number);
	return out;
}

struct snoop_cell snoop_address(const struct spawn_event *event)
{
	struct snoop_cell out = { "-" };

	if (event->start_address)
		snprintf(out.text, sizeof(out.text), "0x%" PRIx64, event->start_address);
	return out;
}

struct snoop_cell snoop_place(const struct frame *caller)
{
	struct snoop_cell out = { "-" };

	if (caller && caller->file && caller->line)
		snprintf(out.text, sizeof(out.text), "%.200s:%u", text_basename(caller->file),
			 caller->line);
	return out;
}

void snoop_text(const struct snoop_style *style, const struct spawn_event *event,
		struct snoop_line *line)
{
	if (event->lost) {
		snprintf(line->text, sizeof(line->text),
			 P_("lost %llu event", "lost %llu events", event->lost),
			 (unsigned long long)event->lost);
		return;
	}

	const struct frame *start = event->origin.start, *caller = event->origin.caller;
	struct short_text time = spell_time(style, event), pid = spell_number(event->pid, true);
	struct short_text tid = spell_number(event->tid, style->wide && event->tid);
	struct short_text creator =
		spell_number(event->parent_tid, style->wide && event->parent_tid);
	struct short_text latency =
		spell_number((event->latency_ns + 500) / 1000, event->latency_ns >= 0);
	struct units_text stack = units_bytes(style->wide ? event->stack_size : -1);
	struct snoop_cell place = snoop_place(style->wide ? caller : NULL), address;

	if (!start)
		address = snoop_address(event);

	struct words words = {
		.time = time.text,
		.pid = pid.text,
		.tid = tid.text,
		.creator = creator.text,
		.comm = event->comm,
		.function = start ? start->name : address.text,
		.latency = latency.text,
		.stack = stack.text,
		.place = place.text,
		.error = finding_error_name(event->error),
	};

	lay_out(style, &words, line);
}

void snoop_json(FILE *out, const struct snoop_style *style, const struct spawn_event *event)
{
	struct json_writer json = { .out = out };

	json_open(&json, NULL, '{');
	if (event->lost) {
		json_put_count(&json, "lost", (int64_t)event->lost);
	} else {
		json_put_real(&json, "time_ms", (double)elapsed_ns(style, event) / NS_PER_MS, 3);
		if (style->wall_clock)
			json_put_time(&json, "time", clock_to_wall(event->time_ns), true);
		json_put_count(&json, "pid", event->pid);
		json_put_count(&json, "parent_tid", event->parent_tid ? event->parent_tid : -1);
		json_put_count(&json, "tid", event->tid ? event->tid : -1);
		json_put_string(&json, "comm", event->comm);
		json_put_string(&json, "start_addr",
				event->start_address ? snoop_address(event).text : NULL);
		json_put_origin(&json, &event->origin);
		json_put_microseconds(&json, "latency_us", event->latency_ns);
		json_put_count(&json, "stack_size", event->stack_size);
		json_put_string(&json, "error", finding_error_name(event->error));
	}
	json_close(&json, '}');
	putc_unlocked('\n', out);
}
