TESTS += tests/terms/functions.sh
EXTRA_DIST += tests/terms/functions.sh tests/terms/functions.rw
