# Asked for when a test is built, since it may have been installed after configure ran.
CMOCKA_CFLAGS = $(shell $(PKG_CONFIG) --cflags cmocka)
CMOCKA_LIBS = $(shell $(PKG_CONFIG) --libs cmocka)

# Unit tests, tools and fuzzers are built on demand, so each needs no rule of its own.
# Some unit tests read their own DWARF.
tests/unit/%.test: tests/unit/%.c libthreadtop.a
	@$(MKDIR_P) tests/unit
	$(AM_V_CCLD)$(COMPILE) -g $(CMOCKA_CFLAGS) $(AM_LDFLAGS) $(LDFLAGS) -o $@ $< $(LDADD) $(LIBS) \
		$(CMOCKA_LIBS)

tests/tools/%.tool: tests/tools/%.c libthreadtop.a
	@$(MKDIR_P) tests/tools
	$(AM_V_CCLD)$(COMPILE) $(AM_LDFLAGS) $(LDFLAGS) -o $@ $< $(LDADD) $(LIBS)

tests/fuzz/%.fuzz: tests/fuzz/%.c libthreadtop.a
	@$(MKDIR_P) tests/fuzz
	$(AM_V_CCLD)$(COMPILE) -Wno-missing-prototypes -fsanitize=fuzzer $(AM_LDFLAGS) $(LDFLAGS) \
		-o $@ $< $(LDADD) $(LIBS)

test_stems = $(patsubst $(srcdir)/tests/$(1)/%.c,%,$(wildcard $(srcdir)/tests/$(1)/*.c))
unit_tests = $(patsubst %,tests/unit/%.test,$(call test_stems,unit))

check-local: $(CHECK)

# An ordinary user gets the tests that need no privilege.
check-all: threadtop $(unit_tests)
	THREADTOP_BUILD='$(abs_builddir)' $(srcdir)/tests/run \
		$$([ "$$(id -u)" = 0 ] || echo --unprivileged) $(PYTEST_ARGS)

check-quick: threadtop $(unit_tests)
	$(srcdir)/tests/smoke ./threadtop $(unit_tests)

check-kernels: threadtop
	THREADTOP_BUILD='$(abs_builddir)' $(srcdir)/tests/run ../kernels

bench: threadtop
	THREADTOP_BUILD='$(abs_builddir)' $(srcdir)/tests/bench/run $(BENCH)

installcheck-local:
	$(srcdir)/tests/smoke '$(DESTDIR)$(bindir)/threadtop'

# One build with ASan and UBSan serves both the suite and libFuzzer.
SANITIZED = tests/sanitized
SANITIZED_CC = $(CLANG)
FUZZERS = $(call test_stems,fuzz)
FUZZ_SECONDS = 300
fuzz_programs = $(FUZZERS:%=tests/fuzz/%.fuzz)

$(SANITIZED)/Makefile:
	$(MKDIR_P) $(SANITIZED)
	cd $(SANITIZED) && '$(abs_srcdir)/configure' --quiet --enable-sanitizers \
		CC='$(SANITIZED_CC)' CFLAGS='-O1 -gline-tables-only -fsanitize=fuzzer-no-link'

check-sanitized: $(SANITIZED)/Makefile
	$(MAKE) -C $(SANITIZED) check-all

# ThreadSanitizer cannot share a build with ASan.
THREAD_SANITIZED = tests/thread-sanitized

$(THREAD_SANITIZED)/Makefile:
	$(MKDIR_P) $(THREAD_SANITIZED)
	cd $(THREAD_SANITIZED) && '$(abs_srcdir)/configure' --quiet --enable-sanitizers=thread \
		CC='$(SANITIZED_CC)' CFLAGS='-O1 -gline-tables-only'

# A part of the suite under each, and every fuzzer on its seeds.
check-sanitizers: $(SANITIZED)/Makefile $(THREAD_SANITIZED)/Makefile
	$(MAKE) -C $(THREAD_SANITIZED) threadtop
	$(MAKE) -C $(SANITIZED) threadtop
	$(MAKE) fuzz FUZZ_SECONDS=0
	$(srcdir)/tests/sanitize $(THREAD_SANITIZED)
	$(srcdir)/tests/sanitize $(SANITIZED)

fuzz: $(SANITIZED)/Makefile
	$(MAKE) -C $(SANITIZED) $(fuzz_programs)
	$(srcdir)/tests/fuzz/run $(FUZZ_SECONDS) $(fuzz_programs:%=$(SANITIZED)/%)

.PHONY: bench check-all check-quick check-kernels check-sanitized check-sanitizers fuzz

clean-local:
	rm -rf tests/unit/*.test tests/tools/*.tool tests/built tests/arm64 tests/guest-* \
		tests/toolchains $(SANITIZED) $(THREAD_SANITIZED)

dist-hook:
	find '$(distdir)/tests' -name __pycache__ -prune -exec rm -rf {} +

EXTRA_DIST += tests/bench tests/conftest.py tests/fixtures tests/fuzz tests/isolate tests/kernels \
	tests/packages tests/programs tests/pytest.ini tests/run tests/sanitize tests/shipping \
	tests/smoke tests/system tests/tools tests/unit
