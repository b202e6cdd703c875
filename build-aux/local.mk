bashcompletiondir = $(datadir)/bash-completion/completions
bashcompletion_DATA = build-aux/completion/threadtop
dist_zshcompletion_DATA = build-aux/completion/_threadtop
EXTRA_DIST += $(bashcompletion_DATA)

# Installed, and not enabled.
systemdunit_DATA = build-aux/threadtop-record.service
EXTRA_DIST += build-aux/threadtop-record.service.in
CLEANFILES += $(systemdunit_DATA)

build-aux/threadtop-record.service: build-aux/threadtop-record.service.in Makefile
	@$(MKDIR_P) build-aux
	$(AM_V_GEN)sed 's|@bindir[@]|$(bindir)|' $< >$@

# The whole suite needs root and minutes; what distcheck adds to it is the tarball.
AM_DISTCHECK_CONFIGURE_FLAGS = CHECK=check-quick

deb: dist
	$(srcdir)/build-aux/make-deb $(distdir).tar.gz

# Both need root. The first installs and runs the tarball, a clone and the Debian package; the
# second builds with the compilers and libraries of Debian unstable.
check-packages check-toolchains: check-%: threadtop dist
	THREADTOP_BUILD='$(abs_builddir)' $(srcdir)/tests/run ../shipping/test_$*.py $(PYTEST_ARGS)

potfiles:
	$(srcdir)/build-aux/potfiles >$(srcdir)/po/POTFILES.in

.PHONY: deb check-packages check-toolchains potfiles

DISTCLEANFILES = threadtop*.deb
EXTRA_DIST += build-aux/debian build-aux/lint build-aux/make-deb build-aux/potfiles \
	build-aux/python-layouts build-aux/ruby-layouts build-aux/threadtop.spec
