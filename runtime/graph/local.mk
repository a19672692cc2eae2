librwc_la_SOURCES += runtime/graph/error.h runtime/graph/error.c
