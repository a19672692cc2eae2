librwc_la_SOURCES += runtime/ops/cost.c
