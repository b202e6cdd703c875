/* Recognizes files that people take for profiles, so that the refusal can say what to do. */
#pragma once

/* What the file is and how to convert it, translated; or NULL. `head` is its first bytes. */
const char *foreign_describe(const char *head);
