// A SavedModel's variables: an index, which is a sorted table in LevelDB's format, and shards of
// data.
#include "formats/saved_model/checksum.h"
#include "formats/saved_model/saved_model.h"

#include <stdlib.h>

typedef struct table_entry {
    rw_bytes key, value;
} table_entry;

struct rw_checkpoint {
    rw_decoder *decoder;
    const char *folder;
    rw_bytes index;
    rw_table entries;
    int shard_count;
    rw_file *shards;
};

static _Noreturn void reject_index(rw_checkpoint *checkpoint) {
    RW_REJECT_FILE(checkpoint->decoder, "the index of the variables is truncated or corrupt");
}

static rw_bytes take(rw_checkpoint *checkpoint, rw_bytes *rest, uint64_t size) {
    if (size > rest->size)
        reject_index(checkpoint);
    *rest = (rw_bytes){rest->data + size, rest->size - size};
    return (rw_bytes){rest->data - size, size};
}

static uint64_t take_number(rw_checkpoint *checkpoint, rw_bytes *rest) {
    return rw_take_number(checkpoint->decoder, rest, RW_VARINT);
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
    if (!rw_decoder_afford(checkpoint->decoder, size))
        reject_index(checkpoint);
    char *output = rw_block_alloc(checkpoint->decoder->arena, size, 1);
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
    if (!rw_decoder_afford(checkpoint->decoder, block.size) ||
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
    if (!rw_decoder_afford(checkpoint->decoder, shared + sizeof(table_entry)))
        reject_index(checkpoint);
    char *key = rw_alloc(checkpoint->decoder->arena, shared + own + 1, 1);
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
    rw_arena *arena = checkpoint->decoder->arena;
    for (table_entry entry = {.key = {"", 0}}; block.size;) {
        entry = next_entry(checkpoint, &block, entry.key);
        if (find_entry(checkpoint, entry.key))
            reject_index(checkpoint);
        rw_table_add(&checkpoint->entries, arena, rw_hash(entry.key.data, entry.key.size, 0),
                     rw_duplicate(arena, &entry, 1, sizeof entry));
    }
}

static rw_file open_part(rw_checkpoint *checkpoint, const char *name) {
    rw_decoder *decoder = checkpoint->decoder;
    decoder->place.file = rw_bytes_of(name);
    rw_file file =
        rw_file_open(decoder->arena, rw_format(decoder->arena, "%s/%s", checkpoint->folder, name));
    rw_decoder_allow(decoder, file.bytes.size);
    decoder->place.file = (rw_bytes){0};
    return file;
}

static void read_index(rw_checkpoint *checkpoint) {
    enum { FOOTER_SIZE = RW_CHECKPOINT_FOOTER_SIZE, MOST_SHARDS = 99999 };
    static const char magic[] = RW_CHECKPOINT_MAGIC;
    rw_decoder *decoder = checkpoint->decoder;
    rw_bytes footer = checkpoint->index = open_part(checkpoint, RW_CHECKPOINT_INDEX).bytes;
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
        first ? rw_unpack(decoder, decoder->arena, &rw_tf__bundle_header__descriptor, first->value)
              : NULL;
    if (!header || header->num_shards < 1 || header->num_shards > MOST_SHARDS)
        reject_index(checkpoint);
    if (header->endianness)
        RW_REJECT_FILE(decoder, "the variables were saved on a big-endian machine");
    checkpoint->shard_count = header->num_shards;
    checkpoint->shards = RW_NEW(decoder->arena, rw_file, (size_t)header->num_shards);
}

rw_checkpoint *rw_checkpoint_new(rw_decoder *decoder, const char *folder) {
    rw_checkpoint fresh = {.decoder = decoder, .folder = folder};
    return rw_duplicate(decoder->arena, &fresh, 1, sizeof fresh);
}

// Big-endian, so that keys sort as the numbers do; as many leading bits as there are bytes are
// flipped, to tell the length.
static void put_ordered(rw_encoder *key, int64_t number) {
    int size = 1;
    while (size < 8 && (number < 0 ? ~number : number) >> (7 * size - 1))
        size++;
    for (int i = 0; i < size; i++) {
        char byte = (char)((uint64_t)number >> 8 * (size - 1 - i) ^ (i ? 0 : 0xff00U >> size));
        rw_put_raw(key, (rw_bytes){&byte, 1});
    }
}

// A part of a tensor. A length of -1 takes a whole axis.
typedef struct box {
    int64_t starts[RW_MAX_RANK], lengths[RW_MAX_RANK];
} box;

static box whole_box(void) {
    box whole = {0};
    for (int axis = 0; axis < RW_MAX_RANK; axis++)
        whole.lengths[axis] = -1;
    return whole;
}

// A slice reads "4 6 0,4:3,3": the whole shape, then a start and a length, or `-`, for each axis.
static box parse_box(rw_decoder *decoder, rw_bytes slice) {
    box parsed = whole_box();
    char *next =
        slice.size ? strrchr(rw_copy_text(decoder->arena, slice.data, slice.size), ' ') : NULL;
    for (int axis = 0; next && axis < RW_MAX_RANK; axis++, next = strchr(next, ':')) {
        if (*++next == '-')
            continue;
        parsed.starts[axis] = strtoll(next, &next, 10);
        parsed.lengths[axis] = *next == ',' ? strtoll(next + 1, &next, 10) : -1;
    }
    return parsed;
}

static box read_box(rw_decoder *decoder, rw_bytes slice) {
    box read = whole_box();
    int axis = 0;
    RW_EACH_FIELD (extent, decoder, slice) {
        if (extent.number != TF_SLICE_EXTENT || axis == RW_MAX_RANK)
            continue;
        rw_field length = rw_find_field(decoder, extent.payload, TF_EXTENT_LENGTH);
        read.starts[axis] = (int64_t)rw_find_field(decoder, extent.payload, TF_EXTENT_START).value;
        read.lengths[axis++] = length.number ? (int64_t)length.value : -1;
    }
    return read;
}

static rw_tensor type_of_box(rw_checkpoint *checkpoint, const rw_tensor *whole, const box *part) {
    rw_tensor type = *whole;
    for (int axis = 0; axis < whole->rank; axis++) {
        int64_t start = part->starts[axis], size = whole->sizes[axis];
        type.sizes[axis] = part->lengths[axis] < 0 ? size : part->lengths[axis];
        if (start < 0 || start > size || type.sizes[axis] > size - start)
            reject_index(checkpoint);
    }
    return type;
}

static rw_bytes slice_key(rw_decoder *decoder, rw_bytes name, int rank, const box *part) {
    rw_encoder key = {.arena = decoder->arena};
    rw_put_raw(&key, (rw_bytes){"", 1});
    rw_put_raw(&key, name);
    rw_put_raw(&key, (rw_bytes){(const char[]){0, 1, rank > 0, (char)rank}, rank ? 4 : 3});
    for (int axis = 0; axis < rank; axis++) {
        put_ordered(&key, part->starts[axis]);
        put_ordered(&key, part->lengths[axis]);
    }
    return rw_encoder_take(&key);
}

static const rw_file *open_shard(rw_checkpoint *checkpoint, int shard) {
    if (shard < 0 || shard >= checkpoint->shard_count)
        reject_index(checkpoint);
    rw_file *file = &checkpoint->shards[shard];
    if (!file->bytes.data)
        *file = open_part(checkpoint, rw_format(checkpoint->decoder->arena,
                                                "variables/variables.data-%05d-of-%05d", shard,
                                                checkpoint->shard_count));
    return file;
}

// `variable` is for messages.
static rw_bytes find_description(rw_checkpoint *checkpoint, rw_bytes key, rw_bytes variable) {
    const table_entry *found = find_entry(checkpoint, key);
    if (!found)
        RW_REJECT_FILE(checkpoint->decoder, "the checkpoint has no value for `%.*s`",
                       RW_SHOW(variable));
    return found->value;
}

static rw_tensor described_type(rw_checkpoint *checkpoint, rw_bytes description,
                                rw_bytes variable) {
    rw_decoder *decoder = checkpoint->decoder;
    rw_tensor type = {
        .dtype = rw_tf_dtype(rw_find_field(decoder, description, TF_BUNDLE_ENTRY_DTYPE).value)};
    rw_bytes shape = rw_find_field(decoder, description, TF_BUNDLE_ENTRY_SHAPE).payload;
    if (!rw_tf_read_sizes(decoder, shape, &type) || type.rank < 0 ||
        rw_count_sizes(type.rank, type.sizes) < 0)
        reject_index(checkpoint);
    if (!rw_dtype_size(type.dtype))
        rw_unwind(decoder->arena, RW_UNSUPPORTED, "the variable `%.*s` is not a tensor of numbers",
                  RW_SHOW(variable));
    return type;
}

// A tensor, or a slice of one, where it lies in its shard.
typedef struct piece {
    box place;
    rw_tensor type;
    const rw_file *shard;
    rw_bytes bytes;
    uint32_t checksum;
} piece;

static piece find_piece(rw_checkpoint *checkpoint, rw_bytes description, const rw_tensor *whole,
                        const box *place, rw_bytes variable) {
    rw_decoder *decoder = checkpoint->decoder;
    const RwTf__BundleEntry *entry =
        rw_unpack(decoder, decoder->arena, &rw_tf__bundle_entry__descriptor, description);
    rw_tensor type = described_type(checkpoint, description, variable);
    rw_tensor wanted = type_of_box(checkpoint, whole, place);
    const rw_file *shard = open_shard(checkpoint, entry->shard_id);
    size_t offset = (size_t)entry->offset, size = (size_t)entry->size;
    if (offset > shard->bytes.size || size > shard->bytes.size - offset)
        RW_REJECT_FILE(decoder, "the variables' data is truncated: `%.*s` lies past its end",
                       RW_SHOW(variable));
    if (!rw_tensor_same_type(&type, &wanted) || size != rw_tensor_bytes(&type) ||
        !rw_decoder_afford(decoder, size))
        reject_index(checkpoint);
    return (piece){*place, type, shard, {shard->bytes.data + offset, size}, entry->crc32c};
}

static void check_data(rw_decoder *decoder, rw_bytes data, uint32_t checksum, rw_bytes variable) {
    if (!rw_checksum_matches(data, checksum))
        RW_REJECT_FILE(decoder, "the variables' data is corrupt: `%.*s` has the wrong checksum",
                       RW_SHOW(variable));
}

// What two parts of one tensor have in common. Returns how many elements that is.
static int64_t intersect(const rw_tensor *whole, const box *a, const box *b, box *common) {
    int64_t count = 1;
    for (int axis = 0; axis < whole->rank; axis++) {
        int64_t start = 0, end = whole->sizes[axis];
        for (int i = 0; i < 2; i++) {
            const box *part = i ? a : b;
            int64_t own_end =
                part->lengths[axis] < 0 ? end : part->starts[axis] + part->lengths[axis];
            start = part->starts[axis] > start ? part->starts[axis] : start;
            end = own_end < end ? own_end : end;
        }
        common->starts[axis] = start;
        count *= common->lengths[axis] = end > start ? end - start : 0;
    }
    return count;
}

// Copies a row at a time. `place` is where `tensor` lies in the whole.
static void copy_common(const piece *from, const rw_tensor *tensor, const box *place,
                        const box *common, int64_t count) {
    size_t element = rw_dtype_size(tensor->dtype);
    int64_t row = tensor->rank ? common->lengths[tensor->rank - 1] : 1;
    for (int64_t first = 0; first < count; first += row) {
        int64_t rest = first, read = 0, written = 0, read_stride = 1, written_stride = 1;
        for (int axis = tensor->rank; axis--; rest /= common->lengths[axis]) {
            int64_t at = common->starts[axis] + rest % common->lengths[axis];
            read += (at - from->place.starts[axis]) * read_stride;
            written += (at - place->starts[axis]) * written_stride;
            read_stride *= from->type.sizes[axis];
            written_stride *= tensor->sizes[axis];
        }
        memcpy((char *)tensor->data + (size_t)written * element,
               from->bytes.data + (size_t)read * element, (size_t)row * element);
    }
}

typedef RW_ARRAY(piece) piece_list;

// Those that `wanted` has a part in. It need not have been saved in the same slices.
static piece_list find_pieces(rw_checkpoint *checkpoint, rw_bytes key, const rw_tensor *whole,
                              const box *wanted) {
    rw_decoder *decoder = checkpoint->decoder;
    rw_bytes description = find_description(checkpoint, key, key);
    piece_list pieces = {0};
    box place = whole_box(), common;
    if (!rw_count_fields(decoder, description, TF_BUNDLE_ENTRY_SLICES))
        RW_PUSH(decoder->arena, pieces, find_piece(checkpoint, description, whole, &place, key));
    RW_EACH_FIELD (slice, decoder, description) {
        if (slice.number != TF_BUNDLE_ENTRY_SLICES)
            continue;
        place = read_box(decoder, slice.payload);
        type_of_box(checkpoint, whole, &place);
        if (!intersect(whole, &place, wanted, &common))
            continue;
        rw_bytes own =
            find_description(checkpoint, slice_key(decoder, key, whole->rank, &place), key);
        RW_PUSH(decoder->arena, pieces, find_piece(checkpoint, own, whole, &place, key));
    }
    return pieces;
}

static const rw_tensor *assemble(rw_decoder *decoder, piece_list pieces, const rw_tensor *whole,
                                 const box *wanted, const rw_tensor *type, rw_bytes key) {
    rw_tensor *tensor =
        rw_graph_tensor(decoder->module->main, type->dtype, type->rank, type->sizes);
    if (rw_tensor_bytes(tensor))
        memset(tensor->data, 0, rw_tensor_bytes(tensor));
    for (const piece *each = pieces.items; each && each < pieces.items + pieces.count; each++) {
        box common;
        check_data(decoder, each->bytes, each->checksum, key);
        int64_t count = intersect(whole, &each->place, wanted, &common);
        copy_common(each, tensor, wanted, &common, count);
    }
    rw_normalize_booleans(tensor);
    return tensor;
}

const rw_tensor *rw_checkpoint_read(rw_checkpoint *checkpoint, rw_bytes key, rw_bytes slice) {
    rw_decoder *decoder = checkpoint->decoder;
    if (!checkpoint->shards)
        read_index(checkpoint);
    rw_tensor whole = described_type(checkpoint, find_description(checkpoint, key, key), key);
    box wanted = parse_box(decoder, slice), common;
    rw_tensor type = type_of_box(checkpoint, &whole, &wanted);
    piece_list pieces = find_pieces(checkpoint, key, &whole, &wanted);
    int64_t covered = 0;
    for (size_t i = 0; i < pieces.count; i++)
        covered += intersect(&whole, &pieces.items[i].place, &wanted, &common);
    if (covered != rw_tensor_count(&type))
        RW_REJECT_FILE(decoder, "the checkpoint's slices do not make up `%.*s`", RW_SHOW(key));
    const rw_tensor *tensor;
    if (pieces.count == 1 && rw_tensor_same_type(&pieces.items->type, &type)) {
        tensor = rw_read_raw_elements(decoder, &type, pieces.items->shard, pieces.items->bytes);
        check_data(decoder, rw_tensor_data(tensor), pieces.items->checksum, key);
    } else {
        tensor = assemble(decoder, pieces, &whole, &wanted, &type, key);
    }
    rw_block_free(pieces.items);
    return tensor;
}
