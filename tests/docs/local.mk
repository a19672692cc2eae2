TESTS += tests/docs/examples.sh tests/docs/links.sh
CLEANFILES += tests/docs/*.md
EXTRA_DIST += tests/docs/examples.sh tests/docs/links.sh
