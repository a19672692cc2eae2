#include "graph/symbols.h"

#include <inttypes.h>
#include <stdio.h>

const rw_shape *rw_shape_of(rw_shapes *shapes, int rank, const rw_dim *dims) {
    if (rank > RW_MAX_RANK)
        return rw_shape_unknown(shapes, "high rank", dims, rank);
    return &rw_record_intern(shapes, RW_RECORD_SHAPE, dims, rank)->shape;
}

const rw_shape *rw_shape_unknown(rw_shapes *shapes, const char *tag, const rw_dim *arguments,
                                 int count) {
    return &rw_record_tagged(shapes, RW_RECORD_UNKNOWN_SHAPE, tag, arguments, count)->shape;
}

rw_dim rw_shape_key(const rw_shape *shape) {
    return ((const rw_record *)shape)->key;
}

const rw_shape *rw_shape_with_rank(rw_shapes *shapes, const rw_shape *shape, int rank) {
    if (shape->rank >= 0 || rank < 0 || rank > RW_MAX_RANK)
        return shape->rank == rank ? shape : NULL;
    rw_dim dims[RW_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = rw_dim_unknown_size(shapes, "axis", (rw_dim[]){rw_shape_key(shape), axis}, 2);
    return rw_shape_of(shapes, rank, dims);
}

rw_dim rw_shape_size(rw_shapes *shapes, const rw_shape *shape) {
    if (shape->count >= 0)
        return shape->count;
    if (shape->rank >= 0)
        return rw_dim_product(shapes, shape->dims, shape->rank);
    return rw_dim_unknown_size(shapes, "count", (rw_dim[]){rw_shape_key(shape)}, 1);
}

const rw_shape *rw_shape_merge(rw_shapes *shapes, const rw_shape *a, const rw_shape *b) {
    if (a == b || b->rank < 0)
        return a;
    if (a->rank < 0)
        return b;
    if (a->rank != b->rank)
        return NULL;
    rw_dim dims[RW_MAX_RANK];
    for (int axis = 0; axis < a->rank; axis++)
        if (!rw_dim_merge(a->dims[axis], b->dims[axis], &dims[axis]))
            return NULL;
    return rw_shape_of(shapes, a->rank, dims);
}

static const rw_shape *broadcast_ranked(rw_shapes *shapes, const rw_shape *a, const rw_shape *b) {
    const rw_shape *longer = a->rank >= b->rank ? a : b, *shorter = longer == a ? b : a;
    int offset = longer->rank - shorter->rank;
    rw_dim dims[RW_MAX_RANK];
    bool unchanged = true;
    for (int axis = 0; axis < longer->rank; axis++) {
        rw_dim other = axis < offset ? 1 : shorter->dims[axis - offset];
        if (!rw_dim_broadcast(shapes, longer->dims[axis], other, &dims[axis]))
            return NULL;
        unchanged &= dims[axis] == longer->dims[axis];
    }
    return unchanged ? longer : rw_shape_of(shapes, longer->rank, dims);
}

// The normal form is a set of shapes of unknown rank, with at most one ranked shape among them.
static const rw_shape *broadcast_unranked(rw_shapes *shapes, const rw_shape *a, const rw_shape *b) {
    const rw_record_kind kind = RW_RECORD_BROADCAST_SHAPE;
    rw_dim parts[2 * RW_MAX_BROADCAST_PARTS];
    int total = rw_record_unite(shapes, kind, rw_shape_key(a), parts, 0), count = 0;
    total = rw_record_unite(shapes, kind, rw_shape_key(b), parts, total);
    const rw_shape *ranked = rw_shape_of(shapes, 0, NULL);
    for (int i = 0; i < total && ranked; i++) {
        const rw_shape *part = &rw_record_of(shapes, parts[i])->shape;
        if (part->rank < 0)
            parts[count++] = parts[i];
        else
            ranked = broadcast_ranked(shapes, ranked, part);
    }
    if (!ranked)
        return NULL;
    if (ranked->rank)
        count = rw_record_unite(shapes, kind, rw_shape_key(ranked), parts, count);
    if (count > RW_MAX_BROADCAST_PARTS)
        return rw_shape_unknown(shapes, "broadcast", parts, count);
    return &rw_record_intern(shapes, kind, parts, count)->shape;
}

const rw_shape *rw_shape_broadcast(rw_shapes *shapes, const rw_shape *a, const rw_shape *b) {
    if (a == b || b->rank == 0)
        return a;
    if (a->rank == 0)
        return b;
    return a->rank < 0 || b->rank < 0 ? broadcast_unranked(shapes, a, b)
                                      : broadcast_ranked(shapes, a, b);
}

rw_text rw_shape_text(const rw_shape *shape) {
    if (shape->rank < 0 || shape->rank > RW_MAX_RANK)
        return (rw_text){"[...]"};
    rw_text result = {"["};
    char *end = result.text + 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (axis)
            *end++ = ',';
        if (shape->dims[axis] < 0)
            *end++ = '?';
        else
            end += snprintf(end, 21, "%" PRId64, shape->dims[axis]);
    }
    *end = ']';
    return result;
}
