pkginclude_HEADERS += runtime/include/rwc/base.h
