librwc_la_SOURCES += \
	runtime/channels/analysis.c \
	runtime/channels/analysis.h \
	runtime/channels/contraction.c \
	runtime/channels/groups.c \
	runtime/channels/tracks.c \
	runtime/channels/pointwise.c \
	runtime/channels/prune.c \
	runtime/channels/rearrange.c \
	runtime/channels/report.c \
	runtime/channels/surgery.c
runtime/channels/%.lo: CFLAGS += $(cold_flags)
