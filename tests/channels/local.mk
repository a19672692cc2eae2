check_PROGRAMS += tests/channels_test
TESTS += tests/channels_test
tests_channels_test_SOURCES = tests/channels/channels.c tests/ops/notation.c tests/rewrite/listing.c
tests_channels_test_LDADD = librwc.la $(test_libraries)
tests_channels_test_LDFLAGS = $(test_link_flags)
EXTRA_DIST += tests/channels/cases.txt
