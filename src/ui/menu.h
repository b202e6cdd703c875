/* A dialog that offers a list of choices about the view beneath it. The app owns it. */
#pragma once

#include "ui/view.h"

struct menu;

struct menu_ops {
	const char *title, *verb; /* for _(); the verb stands beside Enter */
	enum action opener;	  /* closes it too */
	bool adjusts;		  /* Left and Right choose too, with a step of -1 and 1 */
	/* Calls menu_add() for each choice. It is asked again after each one that is made. */
	void (*list)(struct menu *menu);
	/* Returns whether to close the menu. */
	bool (*choose)(struct menu *menu, int choice, int step);
};

struct menu_item {
	int choice;
	char *label, *detail;
};

struct menu {
	struct view view;
	const struct menu_ops *ops;
	struct view *owner;
	VEC(struct menu_item) items;
	int label_width;
};

void menu_open(struct view *owner, const struct menu_ops *ops, int first_choice);
void menu_add(struct menu *menu, int choice, const char *label, const char *detail);
