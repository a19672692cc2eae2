# RWC_INIT([MINIMUM_VERSION])
#
# Finds rwc and librwc, and sets RWC, RWC_CFLAGS and RWC_LIBS. Where a Makefile.am says @RWC_RULES@,
# NAME.rw becomes NAME_rules.c and NAME_rules.h.
AC_DEFUN([RWC_INIT], [
  PKG_CHECK_MODULES([RWC], [rwc >= m4_default([$1], [0])])
  AC_ARG_VAR([RWC], [the compiler of graph-rewrite rules])
  AC_PATH_PROG([RWC], [rwc], [`$PKG_CONFIG --variable=rwc rwc`])
  RWC_RULES="include `$PKG_CONFIG --variable=makefile rwc`"
  AC_SUBST([RWC_RULES])
  AM_SUBST_NOTMAKE([RWC_RULES])
])
