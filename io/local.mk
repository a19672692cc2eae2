# The compiler and the runtime each compile this, and so neither links the other.
io_sources = io/interrupts.h io/staging.c io/staging.h
rwc_SOURCES += $(io_sources)
librwc_la_SOURCES += $(io_sources)
