EXTRA_DIST += bench/grappler.py bench/rewritten.py
