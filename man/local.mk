dist_man_MANS = \
	man/threadtop-profile.5
