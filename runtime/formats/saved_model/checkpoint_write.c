// A checkpoint whose one tensor is a string: a graph of objects that has only its root. The format
// is described in checkpoint_read.c.
#include "formats/saved_model/checksum.h"
#include "formats/saved_model/saved_model.h"

#define OBJECTS_KEY "_CHECKPOINTABLE_OBJECT_GRAPH"

static const char root_only[] = {TF_OBJECT_GRAPH_NODES << 3 | RW_DELIMITED, 0};

// A string is its length, a checksum of that, and its bytes. Checksums take the length as 32 bits.
static rw_bytes encode_string(rw_arena *arena, rw_wire_type length_type) {
    uint32_t length = sizeof root_only;
    rw_encoder encoder = {.arena = arena};
    rw_put_bare(&encoder, length_type, length);
    rw_put_bare(&encoder, RW_FIXED32,
                rw_checksum((rw_bytes){(const char *)&length, sizeof length}));
    rw_put_raw(&encoder, (rw_bytes){root_only, sizeof root_only});
    return rw_encoder_take(&encoder);
}

static void put_entry(rw_encoder *block, const char *key, rw_bytes value) {
    rw_put_bare(block, RW_VARINT, 0);
    rw_put_bare(block, RW_VARINT, strlen(key));
    rw_put_bare(block, RW_VARINT, value.size);
    rw_put_raw(block, rw_bytes_of(key));
    rw_put_raw(block, value);
}

// Moves the entries from `block` to the table, and returns the handle of where they went.
static rw_bytes put_block(rw_encoder *table, rw_encoder *block) {
    rw_put_bare(block, RW_FIXED32, 0);
    rw_put_bare(block, RW_FIXED32, 1);
    rw_encoder handle = {.arena = table->arena};
    rw_put_bare(&handle, RW_VARINT, rw_encoder_size(table));
    rw_put_bare(&handle, RW_VARINT, rw_encoder_size(block));
    rw_put_bare(block, RW_VARINT, 0); // It is not compressed.
    rw_bytes bytes = rw_encoder_take(block);
    rw_put_raw(table, bytes);
    rw_put_bare(table, RW_FIXED32, rw_checksum(bytes));
    return rw_encoder_take(&handle);
}

rw_empty_checkpoint rw_make_empty_checkpoint(rw_arena *arena) {
    rw_bytes shard = encode_string(arena, RW_VARINT);
    rw_encoder table = {.arena = arena}, block = {.arena = arena}, message = {.arena = arena};
    rw_put_integer(&message, TF_BUNDLE_HEADER_NUM_SHARDS, 1);
    RW_IN_FIELD (&message, TF_BUNDLE_HEADER_VERSION)
        rw_put_integer(&message, TF_VERSIONS_PRODUCER, 1);
    put_entry(&block, "", rw_encoder_take(&message));
    rw_put_integer(&message, TF_BUNDLE_ENTRY_DTYPE, rw_tf_dtype_code(RW_STRING));
    rw_put_text(&message, TF_BUNDLE_ENTRY_SHAPE, "");
    rw_put_integer(&message, TF_BUNDLE_ENTRY_SIZE, (int64_t)shard.size);
    rw_put_number(&message, TF_BUNDLE_ENTRY_CRC32C, RW_FIXED32,
                  rw_checksum(encode_string(arena, RW_FIXED32)));
    put_entry(&block, OBJECTS_KEY, rw_encoder_take(&message));
    rw_bytes entries = put_block(&table, &block), nothing = put_block(&table, &block);
    put_entry(&block, OBJECTS_KEY, entries);
    rw_bytes handles = put_block(&table, &block);
    size_t padded =
        rw_encoder_size(&table) + RW_CHECKPOINT_FOOTER_SIZE - strlen(RW_CHECKPOINT_MAGIC);
    rw_put_raw(&table, nothing);
    rw_put_raw(&table, handles);
    while (rw_encoder_size(&table) < padded)
        rw_put_bare(&table, RW_VARINT, 0);
    rw_put_raw(&table, rw_bytes_of(RW_CHECKPOINT_MAGIC));
    return (rw_empty_checkpoint){{RW_CHECKPOINT_INDEX, rw_encoder_take(&table)},
                                 {RW_CHECKPOINT_SOLE_SHARD, shard}};
}
