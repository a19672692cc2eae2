check_PROGRAMS += tests/rewrite_test
TESTS += tests/rewrite_test tests/rewrite/commands.sh
tests_rewrite_test_SOURCES = \
	tests/ops/notation.c \
	tests/rewrite/cases.c \
	tests/rewrite/large.c \
	tests/rewrite/listing.h tests/rewrite/listing.c \
	tests/rewrite/random.c \
	tests/rewrite/suite.h tests/rewrite/suite.c
nodist_tests_rewrite_test_SOURCES = tests/rewrite/careless.c
tests_rewrite_test_LDADD = librwc.la $(test_libraries)
tests_rewrite_test_LDFLAGS = $(test_link_flags)
EXTRA_DIST += tests/rewrite/commands.sh tests/rewrite/cases tests/rewrite/careless.rw \
	tests/rewrite/closed.rw tests/rewrite/inexact.rw \
	tests/rewrite/unfolded.pbtxt

CLEANFILES += tests/rewrite/careless.c tests/rewrite/careless.h
tests/rewrite/careless.c: tests/rewrite/careless.rw tests/rewrite/inexact.rw tests/rewrite/closed.rw $(RWC)
	$(AM_V_GEN)$(MKDIR_P) tests/rewrite \
	&& $(RWC) --name=careless -o $@ $(srcdir)/tests/rewrite/careless.rw \
		$(srcdir)/tests/rewrite/inexact.rw $(srcdir)/tests/rewrite/closed.rw
tests/rewrite/cases.$(OBJEXT) tests/rewrite/large.$(OBJEXT): tests/rewrite/careless.c
