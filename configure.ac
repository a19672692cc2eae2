AC_INIT([rwc], [0.1.0])
AC_CONFIG_SRCDIR([runtime/include/rwc/base.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT

AC_DEFUN([NEED_PROGRAM], [
  AC_CHECK_PROG([$1], [$2], [$2])
  AS_IF([test -z "$$1"], [AC_MSG_ERROR([$2 is missing; ./quickstart installs it])])
])
NEED_PROGRAM([RE2C], [re2c])
NEED_PROGRAM([LEMON], [lemon])
NEED_PROGRAM([PROTOC_C], [protoc-c])

PKG_CHECK_MODULES([PROTOBUF_C], [libprotobuf-c])
PKG_CHECK_MODULES([XXHASH], [libxxhash >= 0.8])
PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.68])
PKG_CHECK_MODULES([JSONRPC], [jsonrpc-glib-1.0 gio-unix-2.0])
PKG_CHECK_MODULES([MINIZIP], [minizip])
PKG_CHECK_MODULES([CHECK], [check], [], [AC_MSG_WARN([make check needs libcheck])])
PKG_INSTALLDIR

# The rules' tables are full of pointers. Packed, their relocations take 10 kB instead of 450.
AC_CHECK_DECL([DT_RELR], [LDFLAGS="-Wl,-z,pack-relative-relocs $LDFLAGS"], [], [#include <elf.h>])

# Calls inside the library are direct, and what nothing calls is left out. No exception passes
# through it, so its tables for unwinding come only with -g.
CFLAGS="-fno-semantic-interposition -fno-asynchronous-unwind-tables $CFLAGS"
LDFLAGS="-Wl,--gc-sections,-Bsymbolic-functions $LDFLAGS"

AC_ARG_WITH([rwc],
  [AS_HELP_STRING([--with-rwc=PROGRAM], [compile rules with a ready rwc, as a cross build must])],
  [READY_RWC=$withval])
AS_IF([test "$cross_compiling" = yes && test -z "$READY_RWC"],
  [AC_MSG_ERROR([a cross build needs --with-rwc])])
AC_SUBST([READY_RWC])
AM_CONDITIONAL([HAVE_READY_RWC], [test -n "$READY_RWC"])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AM_CONDITIONAL([WERROR], [test "$enable_werror" = yes])

AC_ARG_ENABLE([trap-checks],
  [AS_HELP_STRING([--enable-trap-checks], [make rwgraph abort at an allocation that cannot unwind])])
AM_CONDITIONAL([TRAP_CHECKS], [test "$enable_trap_checks" = yes])

AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])
AM_CONDITIONAL([AARCH64], [test "$host_cpu" = aarch64])

AC_CONFIG_FILES([Makefile packaging/rwc.pc])
AC_OUTPUT
