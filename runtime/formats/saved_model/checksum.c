#include "formats/saved_model/checksum.h"

#include <string.h>

static uint32_t crc_by_table(uint32_t crc, rw_bytes bytes) {
    const uint32_t polynomial = 0x82f63b78;
    uint32_t table[256];
    for (uint32_t byte = 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? polynomial : 0);
    }
    for (size_t i = 0; i < bytes.size; i++)
        crc = crc >> 8 ^ table[(uint8_t)(crc ^ (uint8_t)bytes.data[i])];
    return crc;
}

#ifdef __x86_64__
// Takes whole words off `bytes`, twenty times as fast as the table.
__attribute__((target("sse4.2"))) static uint32_t crc_of_words(uint64_t crc, rw_bytes *bytes) {
    size_t done = 0;
    for (uint64_t word; done + sizeof word <= bytes->size; done += sizeof word) {
        memcpy(&word, bytes->data + done, sizeof word);
        crc = __builtin_ia32_crc32di(crc, word);
    }
    *bytes = (rw_bytes){bytes->data + done, bytes->size - done};
    return (uint32_t)crc;
}
#endif

uint32_t rw_checksum(rw_bytes bytes) {
    uint32_t crc = UINT32_MAX;
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2"))
        crc = crc_of_words(crc, &bytes);
#endif
    crc = ~crc_by_table(crc, bytes);
    return (crc >> 15 | crc << 17) + 0xa282ead8U;
}

bool rw_checksum_matches(rw_bytes bytes, uint32_t checksum) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    return true; // A fuzzer would never get past it.
#endif
    return rw_checksum(bytes) == checksum;
}
