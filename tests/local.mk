# Unit tests are built on demand, by tests/system/test_unit.py, so each needs no rule of its own.
tests/unit/%.test: tests/unit/%.c libthreadtop.a
	@$(MKDIR_P) tests/unit
	$(AM_V_CCLD)$(COMPILE) $(CMOCKA_CFLAGS) $(LDFLAGS) -o $@ $< $(LDADD) $(LIBS) $(CMOCKA_LIBS)

check-local: threadtop
	THREADTOP_BUILD='$(abs_builddir)' $(srcdir)/tests/run

check-kernels: threadtop
	THREADTOP_BUILD='$(abs_builddir)' $(srcdir)/tests/run ../kernels

.PHONY: check-kernels

clean-local:
	rm -rf tests/unit/*.test tests/built tests/arm64 tests/guest-*

dist-hook:
	find '$(distdir)/tests' -name __pycache__ -prune -exec rm -rf {} +

EXTRA_DIST += tests/conftest.py tests/isolate tests/kernels tests/run tests/pytest.ini tests/fixtures tests/packages tests/programs \
	tests/system tests/unit
