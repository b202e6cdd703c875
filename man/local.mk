dist_man_MANS = \
	man/threadtop-findings.7 \
	man/threadtop-history.5 \
	man/threadtop-internals.7 \
	man/threadtop-output.5 \
	man/threadtop-performance.7 \
	man/threadtop-profile.5 \
	man/threadtop-runtimes.7 \
	man/threadtop.8 \
	man/threadtop.conf.5
