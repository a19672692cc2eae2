// The register tile, for bytes times bytes.
#define RW_FOR_BYTES
#include "kernels/tile.c" // NOLINT(bugprone-suspicious-include)
