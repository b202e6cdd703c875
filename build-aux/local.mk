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

# One file that needs nothing on the machine: the objects of the ordinary build, linked statically
# with portable.c. The static libdw and libelf need bzip2 and zstd too.
PORTABLE_CTYPE = /usr/lib/locale/C.utf8/LC_CTYPE
PORTABLE_LIBS = $(DEPS_LIBS) -lbz2 -lzstd $(LIBS)
portable_wraps = $(shell sed -n 's/^WRAP(\(.*\));$$/-Wl,--wrap=\1/p' $(srcdir)/build-aux/portable.c)

portable: $(BUILT_SOURCES)
	@$(MAKE) $(AM_MAKEFLAGS) threadtop-portable

# `threadtop check` probes its own pthread_create, so that one name is kept.
threadtop-portable: build-aux/portable.c build-aux/embedded/LC_CTYPE $(threadtop_OBJECTS) \
		libthreadtop.a
	$(AM_V_CCLD)$(COMPILE) $(filter-out -pie,$(AM_LDFLAGS)) $(LDFLAGS) -static-pie -s \
		-Wl,--export-dynamic-symbol=pthread_create $(portable_wraps) \
		-o $@ $< $(threadtop_OBJECTS) libthreadtop.a $(PORTABLE_LIBS)

build-aux/embedded/LC_CTYPE: $(PORTABLE_CTYPE)
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)for type in linux screen-256color vt100 xterm-256color; do \
		infocmp -x $$type >$(@D)/source && tic -x -o $(@D) $(@D)/source || exit; \
	done; cp $< $@

CLEANFILES += threadtop-portable build-aux/embedded/LC_CTYPE build-aux/embedded/source \
	build-aux/embedded/?/*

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

.PHONY: deb check-packages check-toolchains portable potfiles

DISTCLEANFILES = threadtop*.deb
EXTRA_DIST += build-aux/debian build-aux/lint build-aux/make-deb build-aux/portable.c \
	build-aux/potfiles build-aux/python-layouts build-aux/ruby-layouts build-aux/threadtop.spec
