dist_man_MANS = \
	man/threadtop-profile.5 \
	man/threadtop.conf.5
