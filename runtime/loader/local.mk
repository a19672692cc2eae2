noinst_LTLIBRARIES += runtime/loader/libloader.la
runtime_loader_libloader_la_SOURCES = \
	runtime/loader/cache.c \
	runtime/loader/cache.h \
	runtime/loader/loader.c \
	runtime/loader/loader.h
runtime_loader_libloader_la_CPPFLAGS = $(AM_CPPFLAGS) \
	-DSOURCE_HEADERS='"$(abs_srcdir)/runtime/include"' -DINSTALLED_HEADERS='"$(includedir)"'
runtime_loader_libloader_la_LIBADD = $(GLIB_LIBS) -ldl
