TESTS += tests/testing/verdicts.sh tests/testing/stock.sh
EXTRA_DIST += tests/testing/verdicts.sh tests/testing/stock.sh \
	$(wildcard $(srcdir)/tests/testing/*.rw $(srcdir)/tests/testing/*.txt)
