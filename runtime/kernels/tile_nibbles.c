// The register tile, for groups of bytes times blocks of 4-bit weights.
#define RW_FOR_NIBBLES
#include "kernels/tile.c" // NOLINT(bugprone-suspicious-include)
