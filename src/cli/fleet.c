/*
 * Each host prints its own dump, and only the findings are picked out of that. In the text a
 * finding is a paragraph whose first line is "! NAME PID [ID]: ...". In JSON it has an "id"; quotes
 * within strings are escaped, so no name can pass for one.
 */
#include "cli/fleet.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/dump.h"
#include "cli/gather.h"
#include "cli/remote.h"
#include "format/json_writer.h"
#include "format/output.h"
#include "util/i18n.h"
#include "util/text.h"

struct answer {
	struct host *host;
	char *bytes;
	char *dump; /* within `bytes`, after what a login script printed; NULL if the host failed */
	enum finding_id gravest; /* FINDING_COUNT with none */
};

typedef VEC(struct answer) answer_vec;

static char *read_all(int fd)
{
	struct stat status;
	size_t size = fstat(fd, &status) ? 0 : status.st_size;
	char *bytes = xcalloc(size + 1, 1);

	if (pread(fd, bytes, size, 0) < 0)
		*bytes = '\0';
	return bytes;
}

/* The kind of the finding that starts at this line of text, or FINDING_COUNT. */
static enum finding_id finding_at(const char *line)
{
	const char *end = text_starts_with(line, "! ") ? strchrnul(line, '\n') : line;
	const char *close = memmem(line, end - line, "]: ", 3);
	const char *open = close ? memrchr(line, '[', close - line) : NULL;

	if (!open)
		return FINDING_COUNT;

	char *name = xstrndup(open + 1, close - open - 1);
	enum finding_id id = finding_parse(name);

	free(name);
	return id;
}

static const char *next_paragraph(const char *text)
{
	const char *gap = strstr(text, "\n\n");

	return gap ? gap + 2 : text + strlen(text);
}

static enum finding_id find_gravest(const char *dump, bool json)
{
	enum finding_id gravest = FINDING_COUNT;

	for (const char *at = dump; !json && *at; at = next_paragraph(at))
		gravest = MIN(gravest, finding_at(at));
	for (enum finding_id id = 0; json && id < gravest; id++) {
		char member[64];

		snprintf(member, sizeof(member), "{\"id\": \"%s\"", finding_name(id));
		if (strstr(dump, member))
			gravest = id;
	}
	return gravest;
}

static struct answer read_answer(struct host *host, bool json)
{
	struct answer answer = { .host = host, .gravest = FINDING_COUNT };

	if (host->failure.text[0])
		return answer;
	answer.bytes = read_all(host->output);
	answer.dump = strstr(answer.bytes, json ? "{\"time\": " : "threadtop dump  ");

	char *end = answer.dump && json ? strstr(answer.dump, "]}\n") : NULL;

	if (end)
		end[strlen("]}\n")] = '\0';
	else if (json)
		answer.dump = NULL;
	if (answer.dump)
		answer.gravest = find_gravest(answer.dump, json);
	else
		gather_explain_silence(host, _("it sent no dump"));
	return answer;
}

/* Hosts are in one array, in the order in which they were named. */
static int by_gravity(const void *left, const void *right)
{
	const struct answer *a = left, *b = right;

	if (a->gravest != b->gravest)
		return (int)a->gravest - (int)b->gravest;
	return a->host < b->host ? -1 : a->host > b->host;
}

/* Another machine may send anything, so each line is made safe to print. */
static void write_lines(FILE *out, const char *text, size_t length)
{
	char *copy = xstrndup(text, length), *rest = copy;

	for (char *line; (line = strsep(&rest, "\n")) && (*line || rest);) {
		text_make_printable(line);
		fprintf(out, "%s\n", line);
	}
	free(copy);
}

/* Takes over `line`. */
static void write_line(FILE *out, char *line)
{
	text_make_printable(line);
	fprintf(out, "%s\n", line);
	free(line);
}

static size_t write_findings(FILE *out, const struct answer *answer, enum finding_id id)
{
	size_t count = 0;

	for (const char *at = answer->dump, *next; at && *at; at = next) {
		next = next_paragraph(at);
		if (finding_at(at) != id)
			continue;

		char *text = xasprintf("\n! %s: %.*s", answer->host->name,
				       (int)(next - at - 2 - (*next != '\0')), at + 2);

		write_lines(out, text, strlen(text));
		free(text);
		count++;
	}
	return count;
}

static void write_text(FILE *out, const answer_vec *answers, size_t failed)
{
	size_t found = 0;

	fprintf(out, _("threadtop dump of several hosts: %zu of %zu answered\n"),
		answers->count - failed, answers->count);
	vec_each(answer, answers)
		if (!answer->dump)
			write_line(out, xasprintf(_("%s: this host failed: %s"), answer->host->name,
						  answer->host->failure.text));
	for (enum finding_id id = 0; id < FINDING_COUNT; id++)
		vec_each(answer, answers)
			found += write_findings(out, answer, id);
	if (!found)
		fprintf(out, "\n%s\n", _("No findings on the hosts that answered."));
	vec_each(answer, answers) {
		if (!answer->dump)
			continue;
		fputc('\n', out);
		write_line(out, xasprintf("==== %s ====", answer->host->name));
		for (const char *at = answer->dump; *at; at = next_paragraph(at))
			if (finding_at(at) == FINDING_COUNT)
				write_lines(out, at, next_paragraph(at) - at);
	}
}

/* A line for each host: its own object, with the name by which it was reached in front. */
static void write_json(FILE *out, const answer_vec *answers)
{
	vec_each(answer, answers) {
		struct json_writer json = { .out = out };

		json_open(&json, NULL, '{');
		json_put_string(&json, "remote", answer->host->name);
		if (answer->dump) {
			fputs(", ", out);
			write_lines(out, answer->dump + 1, strlen(answer->dump + 1));
		} else {
			json_put_string(&json, "error", answer->host->failure.text);
			fputs("}\n", out);
		}
	}
}

static int print_answers(struct output *output, const struct options *options,
			 struct gathering *gathering, struct error *err)
{
	answer_vec answers = { 0 };
	size_t failed = 0;
	int status = STATUS_OK;

	vec_each(host, &gathering->hosts)
		vec_push(&answers, read_answer(host, options->json));
	if (answers.count)
		qsort(answers.at, answers.count, sizeof(*answers.at), by_gravity);
	vec_each(answer, &answers) {
		if (options->strict && answer->gravest != FINDING_COUNT)
			status = STATUS_FINDING;
		if (answer->dump)
			continue;
		error_warn(_("%s: this host failed: %s"), answer->host->name,
			   answer->host->failure.text);
		failed++;
	}
	if (failed == answers.count)
		error_set(err, _("no host gave a dump"));
	else if (options->json)
		write_json(output->stream, &answers);
	else
		write_text(output->stream, &answers, failed);

	bool written = failed < answers.count && output_finish(output, err);

	vec_each(answer, &answers)
		free(answer->bytes);
	vec_free(&answers);
	return !written || (failed && !status) ? STATUS_FAILURE : status;
}

int fleet_dump(const struct options *options, struct error *err)
{
	struct remote remote;
	struct gathering gathering = { .remote = &remote,
				       .duration_ns = options->duration_ns ?: DUMP_DEFAULT_NS };
	struct output output = { 0 };
	int status = STATUS_FAILURE;

	if (remote_prepare(&remote, options, 0, err) &&
	    output_open(&output, options->output ?: "-", err) &&
	    gather_run(&gathering, options, err))
		status = print_answers(&output, options, &gathering, err);
	output_abandon(&output);
	gather_free(&gathering);
	remote_free(&remote);
	return status;
}
