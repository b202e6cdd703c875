/* Hands a report to the machine's sendmail: the text tree, with the HTML file attached. */
#pragma once

#include "format/report.h"

bool mail_is_available(void);
/* `to` is one address, or several with commas. Waits for sendmail to accept the message. */
bool mail_send(const struct report *report, const char *to, struct error *err);
