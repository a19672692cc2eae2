# Needs an installed rwc, GLib and curl. `make run` downloads 90 MB.
CFLAGS ?= -O2 -Wall -Wextra
CPPFLAGS += $(shell pkg-config --cflags rwc glib-2.0)
LDFLAGS += -Wl,-rpath,$(shell pkg-config --variable=libdir rwc)
LDLIBS += $(shell pkg-config --libs rwc glib-2.0) -lm
HUB = https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main

similar: main.o wordpiece.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

main.o wordpiece.o: wordpiece.h

model.onnx: FOLDER = onnx/
model.onnx vocab.txt:
	curl --fail --location --output $@.part $(HUB)/$(FOLDER)$@ && mv $@.part $@

run: similar model.onnx vocab.txt
	./similar model.onnx vocab.txt "How do I make my model run faster?" \
		"Fusing operators speeds up inference." "My bicycle has a flat tyre." "Café au lait, please."

clean:
	rm -f similar *.o

.PHONY: run clean
