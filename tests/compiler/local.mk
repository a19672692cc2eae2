compiler_scripts = tests/compiler/diagnostics.sh tests/compiler/features.sh tests/compiler/limits.sh \
	tests/compiler/globals.sh tests/compiler/namesakes.sh
TESTS += $(compiler_scripts)
EXTRA_DIST += $(compiler_scripts) tests/compiler/diagnostics tests/compiler/features

# A program writes random rules, rwc compiles them, and the test holds their matchers against a
# naive one. The test stands in for the driver, so the matchers' calls to it are renamed.
check_PROGRAMS += tests/compiler/write_rules tests/matcher_test
TESTS += tests/matcher_test
random_patterns = tests/compiler/patterns.h tests/compiler/patterns.c
tests_compiler_write_rules_SOURCES = $(random_patterns) tests/compiler/write_rules.c
tests_compiler_write_rules_LDADD = $(GLIB_LIBS)
tests_matcher_test_SOURCES = $(random_patterns) \
	tests/compiler/naive.h tests/compiler/naive.c tests/compiler/matcher_test.c
nodist_tests_matcher_test_SOURCES = tests/compiler/random_rules.c
tests_matcher_test_CPPFLAGS = $(AM_CPPFLAGS) \
	-Drw_propose=test_propose -Drw_replace_one=test_replace
tests_matcher_test_LDADD = librwc.la $(test_libraries)
tests_matcher_test_LDFLAGS = $(test_link_flags)

CLEANFILES += tests/compiler/random_rules.rw tests/compiler/random_rules.c \
	tests/compiler/random_rules.h
tests/compiler/random_rules.c: tests/compiler/write_rules$(EXEEXT) $(RWC)
	$(AM_V_GEN)tests/compiler/write_rules >tests/compiler/random_rules.rw \
	&& $(RWC) -o $@ tests/compiler/random_rules.rw

# GLib's pools of small blocks would hide them from LeakSanitizer.
AM_TESTS_ENVIRONMENT += export G_SLICE=always-malloc;
check_PROGRAMS += tests/compiler_test
TESTS += tests/compiler_test
tests_compiler_test_SOURCES = tests/compiler/library_test.c
tests_compiler_test_LDADD = compiler/libcompiler.la $(test_libraries)
tests_compiler_test_LDFLAGS = $(test_link_flags) -fsanitize=leak
