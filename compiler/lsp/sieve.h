// Keeps from JSON-GLib 1.6 what it cannot survive. Half a surrogate pair or an octal escape hangs
// it, `\u0000` cuts a text short, deep nesting overflows its stack, and it would echo U+001F bare.
#pragma once

#include <gio/gio.h>

// The same bytes, but with U+FFFD for such characters and a syntax error for such nesting. Nothing
// changes its length, so the messages' headers stay true.
GInputStream *sieve_stream(GInputStream *input);
