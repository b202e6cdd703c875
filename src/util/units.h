/* Quantities as people read and type them. The results are values, so they can stand in a call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct units_text {
	char text[32];
};

/* Spell the micro sign as "u". */
void units_use_ascii(bool on);

/* At most 5 columns: "11µs", "2.1ms", "1.3s", "12m", "3.5h", "41d". Negative gives "-". */
struct units_text units_duration(int64_t ns);
/* At most 5 columns, in powers of 1024: "512B", "64K", "8.0M", "4.2G". Negative gives "-". */
struct units_text units_bytes(int64_t bytes);
/* "70,712" */
struct units_text units_grouped(uint64_t count);

/* Reads "30", "0.5", "30s", "2m", "1min", "100ms" or "1m30s", the same in every locale. */
bool units_parse_time(const char *text, uint64_t *ns);
/* Reads "500M", "2G" or "1.5GiB", in powers of 1024. The unit is required. */
bool units_parse_bytes(const char *text, uint64_t *bytes);
