// A SavedModel's variables: an index, which is a sorted table in LevelDB's format, and shards of
// data.
#include "formats/checksum.h"
#include "formats/saved_model.h"

#include <stdlib.h>

typedef struct table_entry {
    rw_bytes key, value;
} table_entry;

struct rw_checkpoint {
    rw_source *source;
    const char *folder;
    rw_bytes index;
    rw_table entries;
    int shard_count;
    rw_file *shards;
};

static _Noreturn void reject_index(rw_checkpoint *checkpoint) {
    RW_REJECT_FILE(checkpoint->source, "the index of the variables is truncated or corrupt");
}

static rw_bytes take(rw_checkpoint *checkpoint, rw_bytes *rest, uint64_t size) {
    if (size > rest->size)
        reject_index(checkpoint);
    *rest = (rw_bytes){rest->data + size, rest->size - size};
    return (rw_bytes){rest->data - size, size};
}

static uint64_t take_number(rw_checkpoint *checkpoint, rw_bytes *rest) {
    return rw_take_number(checkpoint->source, rest, RW_VARINT);
}

static uint64_t take_fixed(rw_checkpoint *checkpoint, rw_bytes *rest, size_t size) {
    uint64_t value = 0;
    memcpy(&value, take(checkpoint, rest, size).data, size);
    return value;
}

// Snappy, which some writers use on a block: its size, then runs that are spelled out or that
// repeat earlier bytes. A run starts with two bits for its kind and six for its length.
static rw_bytes decompress(rw_checkpoint *checkpoint, rw_bytes input) {
    enum { LITERAL, NEAR_COPY, COPY, LONGEST_IN_TAG = 60 };
    size_t size = take_number(checkpoint, &input), done = 0;
    if (!rw_source_afford(checkpoint->source, size))
        reject_index(checkpoint);
    char *output = rw_block_alloc(checkpoint->source->arena, size, 1);
    while (done < size) {
        size_t tag = take_fixed(checkpoint, &input, 1), kind = tag & 3, length = (tag >> 2) + 1;
        size_t distance = 0;
        if (kind == NEAR_COPY) {
            length = (tag >> 2 & 7) + 4;
            distance = (tag >> 5) << 8 | take_fixed(checkpoint, &input, 1);
        } else if (kind != LITERAL) {
            distance = take_fixed(checkpoint, &input, kind == COPY ? 2 : 4);
        } else if (length > LONGEST_IN_TAG) {
            length = take_fixed(checkpoint, &input, length - LONGEST_IN_TAG) + 1;
        }
        if (length > size - done || (kind != LITERAL && (!distance || distance > done)))
            reject_index(checkpoint);
        const char *from =
            distance ? output + done - distance : take(checkpoint, &input, length).data;
        while (length--)
            output[done++] = *from++;
    }
    return (rw_bytes){output, size};
}

// The entries of the block at a handle's offset and size. After them come the offsets of those
// whose keys are whole, their count, a byte for the compression, and a checksum.
static rw_bytes find_block(rw_checkpoint *checkpoint, rw_bytes handle) {
    rw_bytes rest = checkpoint->index;
    take(checkpoint, &rest, take_number(checkpoint, &handle));
    rw_bytes block = take(checkpoint, &rest, take_number(checkpoint, &handle));
    bool is_compressed = take_fixed(checkpoint, &rest, 1);
    uint32_t checksum = (uint32_t)take_fixed(checkpoint, &rest, sizeof checksum);
    if (!rw_source_afford(checkpoint->source, block.size) ||
        !rw_checksum_matches((rw_bytes){block.data, block.size + 1}, checksum))
        reject_index(checkpoint);
    rest = block = is_compressed ? decompress(checkpoint, block) : block;
    take(checkpoint, &rest, rest.size - sizeof(uint32_t));
    uint64_t whole_keys = take_fixed(checkpoint, &rest, sizeof(uint32_t));
    return take(checkpoint, &block, block.size - (whole_keys + 1) * sizeof(uint32_t));
}

// Each key starts with part of the one before.
static table_entry next_entry(rw_checkpoint *checkpoint, rw_bytes *block, rw_bytes earlier_key) {
    uint64_t shared = take_number(checkpoint, block), own = take_number(checkpoint, block);
    uint64_t value_size = take_number(checkpoint, block);
    rw_bytes start = take(checkpoint, &earlier_key, shared), end = take(checkpoint, block, own);
    if (!rw_source_afford(checkpoint->source, shared + sizeof(table_entry)))
        reject_index(checkpoint);
    char *key = rw_alloc(checkpoint->source->arena, shared + own + 1, 1);
    memcpy(mempcpy(key, start.data, start.size), end.data, end.size);
    return (table_entry){{key, shared + own}, take(checkpoint, block, value_size)};
}

static bool entry_has_key(const void *item, const void *key) {
    return rw_bytes_equal(((const table_entry *)item)->key, *(const rw_bytes *)key);
}

static const table_entry *find_entry(const rw_checkpoint *checkpoint, rw_bytes key) {
    return rw_table_find(&checkpoint->entries, rw_hash(key.data, key.size, 0), entry_has_key, &key);
}

static void read_block(rw_checkpoint *checkpoint, rw_bytes block) {
    rw_arena *arena = checkpoint->source->arena;
    for (table_entry entry = {.key = {"", 0}}; block.size;) {
        entry = next_entry(checkpoint, &block, entry.key);
        if (find_entry(checkpoint, entry.key))
            reject_index(checkpoint);
        rw_table_add(&checkpoint->entries, arena, rw_hash(entry.key.data, entry.key.size, 0),
                     rw_duplicate(arena, &entry, 1, sizeof entry));
    }
}

static rw_file open_part(rw_checkpoint *checkpoint, const char *name) {
    rw_source *source = checkpoint->source;
    source->place.file = rw_bytes_of(name);
    rw_file file =
        rw_file_open(source->arena, rw_format(source->arena, "%s/%s", checkpoint->folder, name));
    rw_source_allow(source, file.bytes.size);
    source->place.file = (rw_bytes){0};
    return file;
}

static void read_index(rw_checkpoint *checkpoint) {
    enum { FOOTER_SIZE = 48, MOST_SHARDS = 99999 };
    static const char magic[] = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
    rw_source *source = checkpoint->source;
    rw_bytes footer = checkpoint->index = open_part(checkpoint, "variables/variables.index").bytes;
    take(checkpoint, &footer, footer.size - FOOTER_SIZE);
    if (memcmp(footer.data + FOOTER_SIZE - strlen(magic), magic, strlen(magic)) != 0)
        reject_index(checkpoint);
    // The first handle is of a block that checkpoints leave empty.
    take_number(checkpoint, &footer);
    take_number(checkpoint, &footer);
    rw_bytes handles = find_block(checkpoint, footer);
    for (table_entry handle = {.key = {"", 0}}; handles.size;) {
        handle = next_entry(checkpoint, &handles, handle.key);
        read_block(checkpoint, find_block(checkpoint, handle.value));
    }
    const table_entry *first = find_entry(checkpoint, rw_bytes_of(""));
    const RwTf__BundleHeader *header =
        first ? rw_unpack(source, source->arena, &rw_tf__bundle_header__descriptor, first->value)
              : NULL;
    if (!header || header->num_shards < 1 || header->num_shards > MOST_SHARDS)
        reject_index(checkpoint);
    if (header->endianness)
        RW_REJECT_FILE(source, "the variables were saved on a big-endian machine");
    checkpoint->shard_count = header->num_shards;
    checkpoint->shards = RW_NEW(source->arena, rw_file, (size_t)header->num_shards);
}

rw_checkpoint *rw_checkpoint_new(rw_source *source, const char *folder) {
    rw_checkpoint fresh = {.source = source, .folder = folder};
    return rw_duplicate(source->arena, &fresh, 1, sizeof fresh);
}

// Big-endian, so that keys sort as the numbers do; as many leading bits as there are bytes are
// flipped, to tell the length.
static void put_ordered(rw_sink *key, int64_t number) {
    int size = 1;
    while (size < 8 && (number < 0 ? ~number : number) >> (7 * size - 1))
        size++;
    for (int i = 0; i < size; i++) {
        char byte = (char)((uint64_t)number >> 8 * (size - 1 - i) ^ (i ? 0 : 0xff00U >> size));
        rw_put_raw(key, (rw_bytes){&byte, 1});
    }
}

// A slice reads "4 6 0,4:3,3": the whole shape, then a start and a length, or `-`, for each axis.
static rw_bytes slice_key(rw_source *source, rw_bytes name, rw_bytes slice) {
    char *text = rw_copy_text(source->arena, slice.data, slice.size), *next = strrchr(text, ' ');
    char rank = 0;
    for (const char *space = text; (space = strchr(space, ' ')) && rank < RW_MAX_RANK; space++)
        rank++;
    rw_sink key = {.arena = source->arena};
    rw_put_raw(&key, (rw_bytes){"", 1});
    rw_put_raw(&key, name);
    rw_put_raw(&key, (rw_bytes){(const char[]){0, 1, 1, rank}, 4});
    for (; next; next = strchr(next, ':')) {
        bool is_whole = *++next == '-';
        put_ordered(&key, is_whole ? 0 : strtoll(next, &next, 10));
        put_ordered(&key, *next == ',' ? strtoll(next + 1, &next, 10) : -1);
    }
    return rw_sink_take(&key);
}

static const rw_file *open_shard(rw_checkpoint *checkpoint, int shard) {
    if (shard < 0 || shard >= checkpoint->shard_count)
        reject_index(checkpoint);
    rw_file *file = &checkpoint->shards[shard];
    if (!file->bytes.data)
        *file = open_part(checkpoint, rw_format(checkpoint->source->arena,
                                                "variables/variables.data-%05d-of-%05d", shard,
                                                checkpoint->shard_count));
    return file;
}

const rw_tensor *rw_checkpoint_read(rw_checkpoint *checkpoint, rw_bytes key, rw_bytes slice) {
    rw_source *source = checkpoint->source;
    if (!checkpoint->shards)
        read_index(checkpoint);
    const table_entry *found =
        find_entry(checkpoint, slice.size ? slice_key(source, key, slice) : key);
    if (!found)
        RW_REJECT_FILE(source, "the checkpoint has no value for `%.*s`", RW_SHOW(key));
    const RwTf__BundleEntry *entry =
        rw_unpack(source, source->arena, &rw_tf__bundle_entry__descriptor, found->value);
    rw_tensor header = {.dtype = rw_tf_dtype((uint64_t)entry->dtype)};
    rw_bytes shape = rw_find_field(source, found->value, TF_BUNDLE_ENTRY_SHAPE).payload;
    if (!rw_tf_read_sizes(source, shape, &header) || header.rank < 0)
        reject_index(checkpoint);
    if (!rw_dtype_size(header.dtype) || entry->n_slices)
        rw_unwind(source->arena, RW_UNSUPPORTED, "the variable `%.*s` is not one tensor of numbers",
                  RW_SHOW(key));
    const rw_file *file = open_shard(checkpoint, entry->shard_id);
    size_t offset = (size_t)entry->offset, size = (size_t)entry->size;
    if (offset > file->bytes.size || size > file->bytes.size - offset)
        RW_REJECT_FILE(source, "the variables' data is truncated: `%.*s` lies past its end",
                       RW_SHOW(key));
    if (!rw_source_afford(source, size))
        reject_index(checkpoint);
    const rw_tensor *tensor =
        rw_read_raw_elements(source, &header, file, (rw_bytes){file->bytes.data + offset, size});
    if (!rw_checksum_matches(rw_tensor_data(tensor), entry->crc32c))
        RW_REJECT_FILE(source, "the variables' data is corrupt: `%.*s` has the wrong checksum",
                       RW_SHOW(key));
    return tensor;
}
