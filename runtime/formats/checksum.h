// The checksum of TensorFlow's checkpoints: CRC-32C, rotated and offset.
#pragma once

#include <rwc/attr.h>

bool rw_checksum_matches(rw_bytes bytes, uint32_t checksum);
