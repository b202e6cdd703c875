dist_man_MANS = \
	man/threadtop-performance.7 \
	man/threadtop-profile.5 \
	man/threadtop-runtimes.7 \
	man/threadtop.8 \
	man/threadtop.conf.5
