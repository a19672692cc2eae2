#pragma once

// Prints `text` as a JSON string, or null for NULL. Bytes that are not UTF-8 become U+FFFD.
void print_json_string(const char *text);
