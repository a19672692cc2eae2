TESTS += tests/finding/searches.sh
EXTRA_DIST += tests/finding/searches.sh tests/finding/searches.txt tests/finding/graph.pbtxt
