# Each folder's local.mk adds to the lists that start here.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/runtime/include -I$(srcdir)/runtime -Iruntime -I$(srcdir) \
	$(PROTOBUF_C_CFLAGS) $(XXHASH_CFLAGS) $(GLIB_CFLAGS)
AM_CFLAGS = -std=c11 -fvisibility=hidden -pthread -Wall -Wextra
if WERROR
AM_CFLAGS += -Werror
endif

if HAVE_READY_RWC
RWC = $(READY_RWC)
else
RWC = ./rwc$(EXEEXT)
endif

bin_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
TESTS =
noinst_LTLIBRARIES = $(kernel_libraries)
check_LTLIBRARIES =
kernel_libraries =
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES = $(BUILT_SOURCES) $(EXTRA_PROGRAMS)
EXTRA_DIST =

pkginclude_HEADERS =
lib_LTLIBRARIES = librwc.la
librwc_la_SOURCES =
nodist_librwc_la_SOURCES =
librwc_la_LIBADD = $(kernel_libraries) $(PROTOBUF_C_LIBS) -lpthread -lm
librwc_la_LDFLAGS = -version-info 1:0:0 -no-undefined

include dsl/local.mk
include compiler/local.mk
include io/local.mk
include rules/local.mk
include runtime/include/local.mk
include runtime/graph/local.mk
include runtime/terms/local.mk
include runtime/ops/local.mk
include runtime/formats/local.mk
include runtime/rewrite/local.mk
include runtime/testing/local.mk
include runtime/proving/local.mk
include runtime/finding/local.mk
include runtime/kernels/local.mk
include runtime/exec/local.mk
include runtime/channels/local.mk
include runtime/loader/local.mk
include runtime/cli/local.mk
include python/local.mk
include tests/local.mk
include man/local.mk
include bench/local.mk
include packaging/local.mk

# Automake makes BUILT_SOURCES first only for `all`, `check` and `install`.
$(librwc_la_OBJECTS): | $(BUILT_SOURCES)
