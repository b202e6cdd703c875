ACLOCAL_AMFLAGS = -I build-aux/m4
SUBDIRS = . po

AM_CPPFLAGS = -include config.h -I$(srcdir)/src -Isrc -I$(srcdir) -isystem bpf \
	-DLOCALEDIR='"$(localedir)"' $(DEPS_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wwrite-strings -Wvla $(WERROR) $(SAFETY_CFLAGS)
AM_LDFLAGS = $(SAFETY_LDFLAGS)
ARFLAGS = cr

# Everything but main() goes in one archive, which the tests link too.
noinst_LIBRARIES = libthreadtop.a
libthreadtop_a_SOURCES =
nodist_libthreadtop_a_SOURCES =
LDADD = libthreadtop.a $(DEPS_LIBS) $(LIBINTL)

bin_PROGRAMS = threadtop
threadtop_SOURCES = src/cli/main.c

check_PROGRAMS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = bootstrap

# Each folder uses only those before it.
include bpf/local.mk
include src/util/local.mk
include src/model/local.mk
include src/proc/local.mk
include src/probe/local.mk
include src/object/local.mk
include src/planter/local.mk
include src/stack/local.mk
include src/reader/local.mk
include src/monitor/local.mk
include src/format/local.mk
include src/history/local.mk
include src/ui/local.mk
include src/cli/local.mk
include man/local.mk
include tests/local.mk
include build-aux/local.mk
