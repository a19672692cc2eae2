TESTS += tests/docs/examples.sh
CLEANFILES += tests/docs/tutorial.md tests/docs/testing.md tests/docs/proving.md
EXTRA_DIST += tests/docs/examples.sh examples/tutorial/model.pbtxt
