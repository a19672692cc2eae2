# Needs an installed rwc: `rwc` on PATH, and pkg-config able to find the library.
CFLAGS ?= -O2 -Wall -Wextra
CPPFLAGS += $(shell pkg-config --cflags rwc)
LDFLAGS += -Wl,-rpath,$(shell pkg-config --variable=libdir rwc)
LDLIBS += $(shell pkg-config --libs rwc) -lm

embed: main.o squash_rules.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

main.o: squash_rules.h

run: embed
	./embed

clean:
	rm -f embed *.o squash_rules.*

.PHONY: run clean

include $(shell pkg-config --variable=makefile rwc)
