// The checksum of TensorFlow's checkpoints: CRC-32C, rotated and offset.
#pragma once

#include <rwc/attr.h>

uint32_t rw_checksum(rw_bytes bytes);
bool rw_checksum_matches(rw_bytes bytes, uint32_t checksum);
