// The parser that lemon makes of grammar.y. It reads one item, which token 0 ends.
#pragma once

#include "dsl/tree.h"

enum { TOKEN_END_OF_ITEM = 0 };

void *automatonAlloc(void *(*allocate)(size_t), tree_builder *tree);
void automatonFree(void *parser, void (*release)(void *));

// Give it only what it accepts.
void automaton(void *parser, int kind, token *word);
bool automaton_accepts(const void *parser, int kind);
