#include "ui/ui.h"

#include <langinfo.h>
#include <string.h>

#include "ui/screens.h"
#include "ui/terminal.h"

bool ui_check_terminal(struct error *err)
{
	return terminal_check(err);
}

bool ui_needs_ascii(void)
{
	return strcmp(nl_langinfo(CODESET), "UTF-8") != 0 || terminal_is_basic();
}

bool ui_run_live(struct source *source, const struct ui_live *live, const struct settings *settings,
		 struct error *err)
{
	struct app app;

	if (!app_open(&app, source, settings, err))
		return false;
	app.live = *live;
	app.act = live_act;
	table_screen_open(&app);
	if (live->open_pid)
		process_screen_open_pid(&app, live->open_pid);
	app_run(&app);
	return true;
}

bool ui_run_saved(const struct ui_saved *saved, const struct settings *settings, struct error *err)
{
	struct app app;

	if (!app_open(&app, NULL, settings, err))
		return false;
	saved_screen_open(&app, samples_borrow(saved->profile, saved->baseline), saved->title);
	if (saved->message)
		app_say(&app, "%s", saved->message);
	app_run(&app);
	return true;
}

enum ui_recorded ui_run_recording(struct source *source, const struct settings *settings,
				  struct error *err)
{
	struct app app;
	bool over = false;

	if (!app_open(&app, source, settings, err))
		return UI_RECORDED_ERROR;
	recording_watch(&app, &over);
	app_run(&app);
	return over ? UI_RECORDED_SHOW : UI_RECORDED_QUIT;
}
