AC_PREREQ([2.69])
AC_INIT([threadtop], [0.1.0])
AC_CONFIG_SRCDIR([bpf/abi.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

AM_GNU_GETTEXT_VERSION([0.19.8])
AM_GNU_GETTEXT([external])

AS_CASE([$host_cpu],
	[x86_64], [BPF_ARCH=x86 BRANCH_PROTECTION=-fcf-protection],
	[aarch64], [BPF_ARCH=arm64 BRANCH_PROTECTION=-mbranch-protection=standard],
	[AC_MSG_ERROR([threadtop runs on x86-64 and aarch64, not on $host_cpu])])
AC_SUBST([BPF_ARCH])

AC_DEFUN([NEED_PROGRAM], [
	AC_ARG_VAR([$1], [the $2 program])
	AC_PATH_PROG([$1], [$2], [], [$PATH:/usr/sbin:/sbin])
	AS_IF([test -z "$$1"], [AC_MSG_ERROR([$2 is missing; ./bootstrap packages lists what to install])])])
NEED_PROGRAM([CLANG], [clang])
NEED_PROGRAM([BPFTOOL], [bpftool])
NEED_PROGRAM([PROTOC_C], [protoc-c])

# clang -target bpf does not search Debian's asm/ headers, and new clangs lack -print-multiarch.
multiarch=$host_cpu-linux-gnu
BPF_INCLUDES="-idirafter /usr/include/$multiarch -idirafter /usr/$multiarch/include"
AC_SUBST([BPF_INCLUDES])

PKG_CHECK_MODULES([DEPS],
	[libbpf >= 1.1 libelf libdw ncursesw libprotobuf-c zlib liblzma inih libcap])
PKG_CHECK_MODULES([LIBBPF], [libbpf])
# Its header only: the library is loaded when DEBUGINFOD_URLS is set, since it brings in libcurl.
AC_CHECK_HEADERS([elfutils/debuginfod.h libiberty/demangle.h])
AC_SEARCH_LIBS([cplus_demangle], [iberty], [],
	[AC_MSG_ERROR([libiberty is missing; ./bootstrap packages lists what to install])])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([log2], [m])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

# TRY_FLAGS(VARIABLE, FLAGS) adds to VARIABLE each flag that compiles and links without a warning.
AC_DEFUN([TRY_FLAGS], [
	saved_CFLAGS=$CFLAGS
	for flag in $2; do
		AC_MSG_CHECKING([whether $CC takes $flag])
		CFLAGS="$saved_CFLAGS -Werror $flag"
		AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <string.h>]])],
			[$1="$$1 $flag"; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
	done
	CFLAGS=$saved_CFLAGS])

# Flags that the builder gives come after these, and so have the last word.
AC_ARG_ENABLE([hardening],
	[AS_HELP_STRING([--disable-hardening], [leave out PIE, RELRO, stack and fortify checks])])
AS_IF([test "$enable_hardening" != no], [
	SAFETY_CFLAGS="-fPIE -fstack-protector-strong"
	SAFETY_LDFLAGS="-pie -Wl,-z,relro,-z,now,-z,noexecstack"
	TRY_FLAGS([SAFETY_CFLAGS], [-fstack-clash-protection $BRANCH_PROTECTION])
	# It needs optimisation, and a distribution's compiler or flags may have chosen a level.
	AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[
		#if defined _FORTIFY_SOURCE || !defined __OPTIMIZE__
		#error
		#endif]])], [fortify=yes])])

AC_ARG_ENABLE([sanitizers],
	[AS_HELP_STRING([--enable-sanitizers@<:@=LIST@:>@],
		[build with ASan and UBSan, or with those, for testing])])
AS_IF([test "$enable_sanitizers" = yes], [enable_sanitizers=address,undefined])
AS_IF([test "${enable_sanitizers:-no}" != no],
	[SAFETY_CFLAGS="$SAFETY_CFLAGS -fsanitize=$enable_sanitizers -fno-sanitize-recover=all"
	 SAFETY_CFLAGS="$SAFETY_CFLAGS -fno-omit-frame-pointer"],
	[test "$fortify" = yes], [SAFETY_CFLAGS="$SAFETY_CFLAGS -D_FORTIFY_SOURCE=2"])
AC_SUBST([SAFETY_CFLAGS])
AC_SUBST([SAFETY_LDFLAGS])

AC_ARG_WITH([zsh-completion-dir],
	[AS_HELP_STRING([--with-zsh-completion-dir=DIR], [default: DATADIR/zsh/site-functions])],
	[], [with_zsh_completion_dir='${datadir}/zsh/site-functions'])
AC_SUBST([zshcompletiondir], [$with_zsh_completion_dir])

AC_ARG_WITH([systemd-unit-dir],
	[AS_HELP_STRING([--with-systemd-unit-dir=DIR], [default: PREFIX/lib/systemd/system])],
	[], [with_systemd_unit_dir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdunitdir], [$with_systemd_unit_dir])

AC_ARG_VAR([CHECK], [what make check runs: check-all (the default) or check-quick])
: ${CHECK:=check-all}

AC_CONFIG_FILES([Makefile po/Makefile.in build-aux/threadtop.spec])
AC_OUTPUT
