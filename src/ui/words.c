#include "ui/words.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "ui/app.h"
#include "util/clock.h"
#include "util/i18n.h"
#include "util/text.h"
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

static struct words place_of(const struct frame *frame)
{
	if (!frame->file || !frame->line)
		return (struct words){ "" };
	return words_format(" (%s:%u)", text_basename(frame->file), frame->line);
}

struct words words_frame(const struct frame *frame)
{
	return frame ? words_format("%s%s", frame->name, place_of(frame).text) : words_format("-");
}

void words_draw_frame(struct pen *pen, unsigned int style, const struct frame *frame)
{
	struct words place = place_of(frame);
	int room = MAX(pen_room(pen) - pen_measure(place.text), pen_room(pen) / 3);

	pen_cell(pen, MIN(pen_measure(frame->name), room), style, frame->name);
	pen_text(pen, STYLE_PLAIN, place.text);
}

struct words words_threads(uint64_t count)
{
	return words_format(P_("%s thread", "%s threads", count), units_grouped(count).text);
}

struct words words_samples(uint64_t count)
{
	return words_format(P_("%s sample", "%s samples", count), units_grouped(count).text);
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
	return finding->id <= FINDING_LEAK ? STYLE_BAD : STYLE_BOLD;
}

unsigned int words_finding_mark_style(const struct finding *finding)
{
	return STYLE_REVERSE | (finding->id <= FINDING_LEAK ? STYLE_BAD : STYLE_WARNING);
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
	if (table->sight == SIGHT_PROC)
		notes_add(notes, STYLE_ACCENT, "%s",
			  _("Without privilege only net changes are seen, not short-lived threads. "
			    "Run threadtop with sudo for true counts, latency, sites and stacks."));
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
