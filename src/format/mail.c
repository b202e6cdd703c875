#include "format/mail.h"

#include <string.h>
#include <unistd.h>

#include "format/base64.h"
#include "format/child.h"
#include "format/facts.h"
#include "util/i18n.h"

/* Base64 has no underscore, so no part can contain this. */
#define BOUNDARY "=_threadtop_="

enum {
	LINE_BYTES = 57, /* 76 columns of base64 */
	WORD_BYTES = 39, /* with its marks and "Subject: ", within 76 columns */
	LONGEST_SUBJECT = 200,
	LONGEST_RECIPIENTS = 900, /* a line of a mail has at most 998 bytes */
};

/* The caller frees it. NULL where there is none. */
static char *find_sendmail(void)
{
	const char *path = getenv("PATH");
	char *folders = xasprintf("%s:/usr/sbin:/usr/lib", path ? path : ""), *rest = folders;
	char *found = NULL;

	for (char *folder; !found && (folder = strsep(&rest, ":"));) {
		found = xasprintf("%s/sendmail", folder);
		if (folder[0] != '/' || access(found, X_OK)) {
			free(found);
			found = NULL;
		}
	}
	free(folders);
	return found;
}

bool mail_is_available(void)
{
	char *sendmail = find_sendmail();
	bool found = sendmail;

	free(sendmail);
	return found;
}

static bool check_recipients(const char *to, struct error *err)
{
	bool fit = to[strspn(to, " ,")] && strlen(to) <= LONGEST_RECIPIENTS;

	for (const unsigned char *c = (const unsigned char *)to; *c; c++)
		fit = fit && *c >= ' ' && *c <= '~';
	return fit || error_set(err, _("give one or more mail addresses, in ASCII, with commas "
				       "between them"));
}

static void write_base64(const char *data, size_t size, FILE *out)
{
	char *encoded = base64_encode(data, size);

	fputs(encoded, out);
	free(encoded);
}

/* Always as the encoded words of RFC 2047, in which no character means anything. */
static void write_subject(const struct report *report, FILE *out)
{
	char *title = facts_title(report);

	fputs("Subject:", out);
	for (const char *next = title; *next && next < title + LONGEST_SUBJECT;) {
		size_t size = strnlen(next, WORD_BYTES);

		/* A word holds whole characters. */
		while ((next[size] & 0xc0) == 0x80)
			size--;
		fputs(" =?UTF-8?B?", out);
		write_base64(next, size, out);
		fputs("?=\n", out);
		next += size;
	}
	free(title);
}

static bool write_part(const struct report *report, enum report_format format, const char *headers,
		       FILE *out)
{
	char *body = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&body, &size);

	if (!stream)
		return false;
	report_write(report, format, stream);

	bool whole = !fclose(stream);

	fprintf(out, "\n--" BOUNDARY "\n%sContent-Transfer-Encoding: base64\n\n", headers);
	for (size_t i = 0; whole && i < size; i += LINE_BYTES) {
		write_base64(body + i, MIN(size - i, LINE_BYTES), out);
		putc('\n', out);
	}
	free(body);
	return whole;
}

static bool write_message(const struct report *report, const char *to, FILE *out)
{
	fprintf(out, "To: %s\n", to);
	write_subject(report, out);
	fputs("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"" BOUNDARY "\"\n", out);
	return write_part(report, REPORT_TREE, "Content-Type: text/plain; charset=utf-8\n", out) &&
	       write_part(report, REPORT_HTML,
			  "Content-Type: text/html; charset=utf-8\n"
			  "Content-Disposition: attachment; filename=\"profile.html\"\n",
			  out) &&
	       fputs("\n--" BOUNDARY "--\n", out) >= 0 && !fseek(out, 0, SEEK_SET) && !ferror(out);
}

/* The recipients are taken from the message, so none can be read as an option. */
static bool hand_over(const char *sendmail, int message, struct error *err)
{
	int answer = child_buffer(err);

	if (answer < 0)
		return false;

	pid_t pid = child_start((const char *[]){ sendmail, "-t", "-i", NULL },
				(int[]){ message, answer, answer }, err);
	int status = pid < 0 ? -1 : child_wait(pid);

	if (status > 0) {
		char *words = child_last_words(answer);

		error_set(err, _("sendmail refused the message, with status %d: %s"), status,
			  words);
		free(words);
	}
	close(answer);
	return !status;
}

static bool send_with(const char *sendmail, const struct report *report, const char *to,
		      struct error *err)
{
	int fd = child_buffer(err);
	FILE *message = fd < 0 ? NULL : fdopen(fd, "w");
	bool sent = message && write_message(report, to, message)
			    ? hand_over(sendmail, fd, err)
			    : error_set_errno(err, _("cannot compose the message"));

	if (message)
		fclose(message);
	else if (fd >= 0)
		close(fd);
	return sent;
}

bool mail_send(const struct report *report, const char *to, struct error *err)
{
	char *sendmail = find_sendmail();
	bool sent;

	if (!sendmail)
		return error_set(err, _("there is no sendmail here; save the HTML file instead"));
	sent = check_recipients(to, err) && send_with(sendmail, report, to, err);
	free(sendmail);
	return sent;
}
