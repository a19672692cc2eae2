# Needs an installed rwc: `rwc` on PATH, and pkg-config able to find the library.
CFLAGS ?= -O2 -Wall -Wextra
CPPFLAGS += $(shell pkg-config --cflags rwc)
LDFLAGS += -Wl,-rpath,$(shell pkg-config --variable=libdir rwc)
LDLIBS += $(shell pkg-config --libs rwc)

calc: main.o calc_rules.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

main.o: calc_rules.h

run: calc
	./calc '(a * 2 + a * 3) + (b + 4 - 4) * 1'

clean:
	rm -f calc *.o calc_rules.*

.PHONY: run clean

include $(shell pkg-config --variable=makefile rwc)
