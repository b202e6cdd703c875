#include "ui/words.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "model/detector.h"
#include "model/frame_text.h"
#include "ui/app.h"
#include "ui/layout.h"
#include "ui/names.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/units.h"

enum {
	LOOK_OLD_S = 3, /* threads are looked at every second */
};

struct words words_format(const char *format, ...)
{
	struct words words;
	va_list args;

	va_start(args, format);
	vsnprintf(words.text, sizeof(words.text), format, args);
	va_end(args);
	return words;
}

struct words words_rate(double per_second)
{
	if (per_second < 0)
		return words_format("-");
	return words_format("%.*f", per_second > 0 && per_second < 0.95, per_second);
}

struct words words_percent(double percent)
{
	return percent > 0 && percent < 0.05 ? words_format("<0.1%%")
					     : words_format("%.1f%%", percent);
}

struct words words_elapsed(uint64_t ns)
{
	uint64_t seconds = ns / NS_PER_S, minutes = seconds / 60;

	if (seconds < 100)
		return words_format("%" PRIu64 "s", seconds);
	if (minutes < 60)
		return words_format("%" PRIu64 "m%02" PRIu64 "s", minutes, seconds % 60);
	return words_format("%" PRIu64 "h%02" PRIu64 "m", minutes / 60, minutes % 60);
}

struct words words_offset(uint64_t ns)
{
	uint64_t minutes = ns < 100 * NS_PER_S ? 0 : ns / NS_PER_S / 60;
	uint64_t rest_ms = ns / NS_PER_MS - minutes * 60000;
	double seconds = (double)rest_ms / 1000;

	if (!minutes)
		return words_format("%gs", seconds);
	return words_format("%" PRIu64 "m%s%gs", minutes, seconds < 10 ? "0" : "", seconds);
}

struct words words_range(struct timeline_range range)
{
	return words_format("%s-%s", words_offset(range.from_ns).text,
			    words_offset(range.to_ns).text);
}

struct words words_period(const struct tree_settings *settings)
{
	if (settings->last_ns)
		return words_format(_("last %s"), words_elapsed(settings->last_ns).text);
	if (settings->to_ns)
		return words_range((struct timeline_range){ settings->from_ns, settings->to_ns });
	if (settings->from_ns)
		return words_format(_("from %s on"), words_offset(settings->from_ns).text);
	return (struct words){ "" };
}

struct words words_time(enum time_form form, uint64_t wall_ns)
{
	struct words words = { "-" };
	time_t seconds = wall_ns / NS_PER_S;
	struct tm parts;

	if (!wall_ns || !localtime_r(&seconds, &parts))
		return words;
	if (form == TIME_IN_FILE_NAME)
		strftime(words.text, sizeof(words.text), "%Y%m%d-%H%M%S", &parts);
	else
		strftime(words.text, sizeof(words.text), form == TIME_OF_DAY ? "%T" : "%F %T",
			 &parts);
	return words;
}

struct words words_frame(const struct frame *frame)
{
	char *text = frame ? frame_text(frame) : NULL;
	struct words words = words_format("%s", text ? text : "-");

	free(text);
	return words;
}

void words_draw_frame(struct pen *pen, unsigned int style, const struct frame *frame)
{
	struct words whole = words_frame(frame);
	const char *place = whole.text + MIN(strlen(frame->name), strlen(whole.text));
	int room = MAX(pen_room(pen) - pen_measure(place), pen_room(pen) / 3);

	pen_text(pen, style, names_shorten(frame->name, room).text);
	pen_text(pen, STYLE_PLAIN, place);
}

struct words words_threads(uint64_t count)
{
	return words_format(P_("%s thread", "%s threads", count), units_grouped(count).text);
}

struct words words_samples(uint64_t count)
{
	return words_format(P_("%s sample", "%s samples", count), units_grouped(count).text);
}

struct words words_times(uint64_t count)
{
	return count > 1 ? words_format(" %s%" PRIu64, pen_glyph(GLYPH_TIMES), count)
			 : (struct words){ "" };
}

static const struct {
	const char *name;
	unsigned int style;
} activities[ACTIVITY_COUNT] = {
	[ACTIVITY_CPU] = { N_("cpu"), STYLE_GOOD },
	[ACTIVITY_QUEUED] = { N_("queued"), STYLE_WARNING },
	[ACTIVITY_LOCK] = { N_("lock"), STYLE_BAD },
	[ACTIVITY_IO] = { N_("io"), STYLE_ACCENT },
	[ACTIVITY_WAIT] = { N_("wait"), STYLE_PLAIN },
	[ACTIVITY_IDLE] = { N_("idle"), STYLE_DIM },
	[ACTIVITY_STOPPED] = { N_("stopped"), STYLE_BAD },
};

const char *words_activity(enum activity activity)
{
	return activity ? _(activities[activity].name) : "-";
}

unsigned int words_activity_style(enum activity activity)
{
	return activities[activity].style;
}

struct words words_no_findings(const struct table *table, const struct process *process)
{
	char *checks = detectors_describe_checks(table, process);
	struct words words = words_format("%s", checks);

	free(checks);
	return words;
}

void words_draw_finding(struct layout *layout, const char *name, pid_t pid,
			const struct finding *finding)
{
	unsigned int style = words_finding_style(finding);
	struct words text = words_finding(finding);
	struct pen pen = layout_line(layout);

	if (name)
		text = words_format("%s %d: %s", name, pid, text.text);
	pen_text(&pen, words_finding_mark_style(finding), "!");
	pen_blank(&pen, 1);
	layout_sentence(layout, pen, style, text.text);
}

struct words words_finding(const struct finding *finding)
{
	struct finding_words all = finding_describe(finding);
	struct words words = words_format("%s", all.text);

	finding_words_free(&all);
	return words;
}

unsigned int words_finding_style(const struct finding *finding)
{
	return finding_is_grave(finding->id) ? STYLE_BAD : STYLE_BOLD;
}

unsigned int words_finding_mark_style(const struct finding *finding)
{
	return STYLE_REVERSE | (finding_is_grave(finding->id) ? STYLE_BAD : STYLE_WARNING);
}

static void note_command(const struct ui_live *live, note_vec *notes)
{
	const char *output = live->command_output ? live->command_output : "-";
	siginfo_t end = { 0 };

	if (waitid(P_PID, live->command_pid, &end, WEXITED | WNOHANG | WNOWAIT) || !end.si_pid)
		notes_add(notes, STYLE_DIM, _("The command's output is in %s"), output);
	else if (end.si_code == CLD_EXITED)
		notes_add(notes, STYLE_BOLD, _("The command ended with status %d. Output: %s"),
			  end.si_status, output);
	else
		notes_add(notes, STYLE_BOLD, _("The command ended by signal %d. Output: %s"),
			  end.si_status, output);
}

void words_note_session(const struct app *app, const struct table *table, note_vec *notes)
{
	if (app_overdue_ns(app))
		notes_add(notes, STYLE_BAD | STYLE_BOLD,
			  _("No refresh for %s: these figures are old."),
			  words_elapsed(app_overdue_ns(app)).text);
	if (table->lost)
		notes_add(notes, STYLE_BAD,
			  P_("%s creation or exit was lost, so the counts are too low.",
			     "%s creations or exits were lost, so the counts are too low.",
			     table->lost),
			  units_grouped(table->lost).text);
	vec_each(notice, &table->notices)
		notes_add(notes, STYLE_ACCENT, "%s", *notice);
	if (app->live.command_pid)
		note_command(&app->live, notes);
}

void words_note_process(const struct table *table, const struct process *process, note_vec *notes)
{
	uint64_t age_ns = table->time_ns - MIN(process->looked_ns, table->time_ns);

	if (!process->alive)
		return;
	if (process->unreadable)
		notes_add(notes, STYLE_BOLD, _("%s cannot be read: %s."), process->comm,
			  process_unreadable_reason(process->unreadable));
	if (process->looked_ns && age_ns >= LOOK_OLD_S * NS_PER_S)
		notes_add(notes, STYLE_ACCENT, _("Its threads were last looked at %s ago."),
			  words_elapsed(age_ns).text);
}
