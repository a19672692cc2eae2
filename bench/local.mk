EXTRA_DIST += bench/grappler.py bench/rewritten.py bench/rewriting.py
EXTRA_DIST += \
	bench/networks.py \
	bench/network_parts/__init__.py \
	bench/network_parts/contenders.py \
	bench/network_parts/convert.py \
	bench/network_parts/job.py \
	bench/network_parts/keras_networks.py \
	bench/network_parts/peers.py \
	bench/network_parts/report.py \
	bench/network_parts/vino.py
EXTRA_DIST += bench/pruning.py bench/python_call.py bench/simplifiers.py
EXTRA_DIST += bench/transformers_for_ort.py
EXTRA_DIST += bench/deployed.py bench/export_models.py
EXTRA_DIST += bench/compiler.sh bench/lsp.py

EXTRA_PROGRAMS += bench/kernels
bench_kernels_SOURCES = bench/kernels.c
bench_kernels_LDADD = librwc.la $(GLIB_LIBS)
bench_kernels_LDFLAGS = $(test_link_flags)

EXTRA_DIST += bench/scaling.py
EXTRA_PROGRAMS += bench/calls
bench_calls_SOURCES = bench/calls.c
bench_calls_LDADD = librwc.la $(GLIB_LIBS)
bench_calls_LDFLAGS = $(test_link_flags)
