// The register tile, for pairs of 16-bit numbers on both sides.
#define RW_FOR_BYTES
#define RW_FOR_SHORTS
#include "kernels/byte_panels.h"

#if HAS_POINTS
#include "kernels/tile.c" // NOLINT(bugprone-suspicious-include)
#endif
