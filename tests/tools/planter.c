/*
 * planter shared|own: drives the planter by lines of input, and answers each with its status once
 * it is no longer busy. The commands are "on", "off", "cover PID" and "forget PID". At the end of
 * input it closes the planter.
 */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "planter/planter.h"

static void cover(struct planter *planter, pid_t pid)
{
	mapping_vec maps = { 0 };

	if (!maps_read(pid, &maps))
		err(1, "cannot read the mappings");
	planter_cover(planter, &(struct planter_process){ .pid = pid, .maps = &maps });
	vec_free(&maps);
}

int main(int argc, char **argv)
{
	struct error failure;
	struct spawns *spawns = spawns_open(
		&(struct spawns_options){ .counting = true, .probing = true }, &failure);
	char line[64];

	if (!spawns || argc != 2)
		errx(1, "%s", spawns ? "usage: planter shared|own" : failure.text);

	struct planter *planter = planter_new(
		spawns, &(struct planter_options){ .shared = !strcmp(argv[1], "shared") });

	setlinebuf(stdout);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		pid_t pid = (pid_t)strtol(line + strcspn(line, " "), NULL, 10);
		struct planter_status status;

		if (line[0] == 'o')
			planter_turn(planter, line[1] == 'n');
		else if (line[0] == 'c')
			cover(planter, pid);
		else if (line[0] == 'f')
			planter_forget(planter, pid);
		for (; planter_tend(planter), (status = planter_status(planter)).busy;)
			usleep(1000);
		printf("{\"planted\": %d, \"removals\": %u, \"notice\": \"%s\"}\n", status.planted,
		       status.removals, status.notice ? status.notice : "");
	}
	spawns_detach(spawns);
	planter_close(planter);
	planter_free(planter);
	spawns_close(spawns);
	return 0;
}
