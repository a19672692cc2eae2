// Op declarations as data. rwc writes these from the `op` clauses of rule files and of the prelude.
#ifndef RWC_OP_H
#define RWC_OP_H

#include <rwc/attr.h>

RW_BEGIN_DECLARATIONS

// Versions of a dialect, inclusive; 0 where there is no bound.
typedef struct rw_versions {
    int first, last;
} rw_versions;

// Some of the dtypes that a port takes. Bit `1 << dtype` is set for each.
typedef struct rw_allowance {
    uint32_t dtypes;
    rw_versions versions;
} rw_allowance;

// An operand or an output.
typedef struct rw_port_declaration {
    const char *name;
    const char *type_attr;  // The attribute that gives its dtype, or a list of dtypes; or NULL.
    const char *count_attr; // The attribute that counts a variadic port, or NULL.
    rw_dtype dtype;         // If it is fixed.
    bool variadic, optional;
    int allowance_count; // 0 if no `where` clause names it.
    const rw_allowance *allowances;
} rw_port_declaration;

typedef struct rw_attr_declaration {
    rw_attr value; // The name and the kind, and the default if there is one.
    bool has_default;
    bool derived;         // It follows from the operands, as T and N do.
    bool required;        // It does not, and has no default, not even `none`.
    rw_versions versions; // Those of the op's that have it.
} rw_attr_declaration;

enum {
    RW_COMMUTATIVE = 1 << 0,
    RW_ELEMENTWISE = 1 << 1, // Its operands broadcast, and each result needs only its own elements.
    RW_STATEFUL = 1 << 2,    // It has side effects or hidden inputs: never folded, merged or moved.
    RW_COSTLY = 1 << 3,      // Never computed twice to make a match.
    RW_CONTROL_FLOW = 1 << 4, // Switch, Merge and the frame ops: it changes what runs, or where.
    RW_LOOP_BACK = 1 << 5,    // Its output may close a cycle.
    RW_RANDOM = 1 << 6,       // Two alike may differ, so they are never merged.
    // How it ties channels, beside RW_ELEMENTWISE.
    RW_CHANNELWISE = 1 << 8,
    RW_POOLS = 1 << 9,
    RW_REDUCES = 1 << 10,
    RW_CONCATENATES = 1 << 11,
    RW_REARRANGES = 1 << 12,
    RW_DEPTHWISE = 1 << 13,
    RW_CONTRACTS = 1 << 14,
    // What it makes of a small change in a float operand. The prelude describes each.
    RW_DISCONTINUOUS = 1 << 15,
    RW_SAMPLES = 1 << 16,
    RW_OVERLOOKS_DIGITS = 1 << 17,
    RW_SINGULAR = 1 << 18,
    RW_HIDES_SIGN = 1 << 19,
    RW_ADDS = 1 << 20,
    RW_MULTIPLIES = 1 << 21,
    RW_NEVER_ROUNDS = 1 << 22,
    RW_ROUNDS_ONCE = 1 << 23, // On 16-bit floats, its meaning is worked out in float32.
    // Its part in the graph's structure, which counts only for the prelude's ops.
    RW_FORWARDS = 1 << 24,
    RW_ORIGINATES = 1 << 25,
    RW_SWITCHES = 1 << 26,
    RW_MERGES = 1 << 27,
    RW_ENTERS_FRAME = 1 << 28,
    RW_EXITS_FRAME = 1 << 29,
    RW_RESTRICTED = 1 << 30, // It runs only on the targets that permit it.
};

typedef struct rw_op_declaration {
    const char *dialect; // "tf", "onnx" for ONNX's standard ops, or another ONNX domain.
    const char *name;
    uint64_t key;                    // A hash of the two, never 0, on which matchers switch.
    int first_version, last_version; // Of the dialect, inclusive; 0 where there is no bound.
    const rw_port_declaration *operands, *outputs;
    const rw_attr_declaration *attrs;
    int operand_count, output_count, attr_count;
    uint32_t traits;
    const struct rw_op_rules *rules; // What is compiled to code, such as its meaning; or NULL.
    const struct rw_condition *conditions; // Its `where` clauses that are not on dtypes.
    int condition_count;
} rw_op_declaration;

// The dtypes that the port takes at that version of its op's dialect, with bit `1 << dtype` set for
// each. Version 0 asks for those of any version.
RW_API uint32_t rw_port_dtypes(const rw_port_declaration *port, int version);

// The context's ops, the prelude's first; NULL past the last. Sets `runs` to whether librwc can run
// the op, at least for some dtypes and attributes.
RW_API const rw_op_declaration *rw_context_op(const rw_context *context, size_t index, bool *runs);

RW_END_DECLARATIONS

#endif
