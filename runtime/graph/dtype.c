// Element types, and conversion of single elements.
#include "graph/tensor.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    [RW_UNKNOWN_DTYPE] = {"unknown", 0},
    [RW_F32] = {"f32", 4},
    [RW_F64] = {"f64", 8},
    [RW_F16] = {"f16", 2},
    [RW_BF16] = {"bf16", 2},
    [RW_I8] = {"i8", 1},
    [RW_I16] = {"i16", 2},
    [RW_I32] = {"i32", 4},
    [RW_I64] = {"i64", 8},
    [RW_U8] = {"u8", 1},
    [RW_U16] = {"u16", 2},
    [RW_U32] = {"u32", 4},
    [RW_U64] = {"u64", 8},
    [RW_BOOL] = {"bool", 1},
    [RW_C64] = {"c64", 8},
    [RW_C128] = {"c128", 16},
    [RW_STRING] = {"string", 0},
};

const char *rw_dtype_name(rw_dtype dtype) {
    return (size_t)dtype < RW_COUNT(dtypes) ? dtypes[dtype].name : "foreign";
}

size_t rw_dtype_size(rw_dtype dtype) {
    return (size_t)dtype < RW_COUNT(dtypes) ? dtypes[dtype].size : 0;
}

bool rw_dtype_is_float(rw_dtype dtype) {
    return dtype >= RW_F32 && dtype <= RW_BF16;
}

bool rw_dtype_is_integer(rw_dtype dtype) {
    return dtype >= RW_I8 && dtype <= RW_U64;
}

bool rw_dtype_is_unsigned(rw_dtype dtype) {
    return dtype >= RW_U8 && dtype <= RW_U64;
}

uint16_t rw_f16_from_real(double value) {
    unsigned sign = signbit(value) ? 0x8000 : 0;
    double magnitude = fabs(value);
    if (isnan(value))
        return (uint16_t)(sign | 0x7e00);
    if (magnitude >= 65520)
        return (uint16_t)(sign | 0x7c00);
    // A mantissa that rounds up to 2048 carries into the exponent by itself.
    int exponent = magnitude < 0x1p-14 ? -14 : ilogb(magnitude);
    unsigned mantissa = (unsigned)lrint(magnitude * (double)(1 << (15 - exponent)) * 0x1p-5);
    return (uint16_t)(sign | (((unsigned)(exponent + 14) << 10) + mantissa));
}

float rw_f16_to_float(uint16_t bits) {
    int exponent = bits >> 10 & 31, mantissa = bits & 1023;
    float magnitude = exponent == 31 ? (mantissa ? NAN : INFINITY)
                      : exponent == 0
                          ? (float)mantissa * 0x1p-24F
                          : (float)(mantissa + 1024) * (float)(1 << exponent) * 0x1p-25F;
    return bits & 0x8000 ? -magnitude : magnitude;
}

uint16_t rw_bf16_from_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (isnan(value))
        return (uint16_t)(bits >> 16 | 0x40);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

float rw_bf16_to_float(uint16_t bits) {
    uint32_t wide = (uint32_t)bits << 16;
    float value;
    memcpy(&value, &wide, sizeof value);
    return value;
}

// Weights that stay in their file may lie at any address.
#define AT(type)                                                                                   \
    ((struct __attribute__((packed, may_alias)) { type item; } *)tensor->data)[index].item

// Out of range, C leaves the conversion undefined; this gives what x86 does.
static int64_t truncate_real(double value, rw_dtype dtype) {
    if (dtype == RW_U64 && value >= 0x1p63 && value < 0x1p64)
        return (int64_t)(uint64_t)value;
    if (dtype == RW_I32 && !(fabs(value) < 0x1p31))
        return INT32_MIN;
    return fabs(value) < 0x1p63 ? (int64_t)value : INT64_MIN;
}

double rw_tensor_real(const rw_tensor *tensor, int64_t index) {
    switch (tensor->dtype) {
    case RW_F32: return AT(float);
    case RW_F64: return AT(double);
    case RW_F16: return rw_f16_to_float(AT(uint16_t));
    case RW_BF16: return rw_bf16_to_float(AT(uint16_t));
    case RW_U64: return (double)AT(uint64_t);
    default: return (double)rw_tensor_integer(tensor, index);
    }
}

int64_t rw_tensor_integer(const rw_tensor *tensor, int64_t index) {
    if (rw_dtype_is_float(tensor->dtype))
        return truncate_real(rw_tensor_real(tensor, index), RW_I64);
    switch (tensor->dtype) {
    case RW_I8: return AT(int8_t);
    case RW_I16: return AT(int16_t);
    case RW_I32: return AT(int32_t);
    case RW_I64:
    case RW_U64: return AT(int64_t);
    case RW_U8: return AT(uint8_t);
    case RW_U16: return AT(uint16_t);
    case RW_U32: return AT(uint32_t);
    case RW_BOOL: return AT(uint8_t) != 0;
    default: return 0;
    }
}

void rw_tensor_set_real(rw_tensor *tensor, int64_t index, double value) {
    switch (tensor->dtype) {
    case RW_F32: AT(float) = (float)value; break;
    case RW_F64: AT(double) = value; break;
    case RW_F16: AT(uint16_t) = rw_f16_from_real(value); break;
    case RW_BF16: AT(uint16_t) = rw_bf16_from_float((float)value); break;
    case RW_BOOL: AT(uint8_t) = value != 0; break;
    default: rw_tensor_set_integer(tensor, index, truncate_real(value, tensor->dtype));
    }
}

void rw_tensor_set_integer(rw_tensor *tensor, int64_t index, int64_t value) {
    if (rw_dtype_is_float(tensor->dtype) || tensor->dtype == RW_BOOL) {
        rw_tensor_set_real(tensor, index, (double)value);
        return;
    }
    switch (rw_dtype_is_integer(tensor->dtype) ? rw_dtype_size(tensor->dtype) : 0) {
    case 1: AT(uint8_t) = (uint8_t)value; break;
    case 2: AT(uint16_t) = (uint16_t)value; break;
    case 4: AT(uint32_t) = (uint32_t)value; break;
    case 8: AT(int64_t) = value; break;
    default: break;
    }
}
