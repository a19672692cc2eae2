// The register tile, for narrowed bytes times bytes, with sums of 16 bits.
#include "kernels/integer_vector.h"

#if HAS_SHORT_SUMS
#define RW_FOR_BYTES
#define RW_FOR_SHORT_SUMS
#include "kernels/tile.c" // NOLINT(bugprone-suspicious-include)
#endif
