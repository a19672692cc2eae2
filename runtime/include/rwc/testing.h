// Testing a rule from its own text.
#ifndef RWC_TESTING_H
#define RWC_TESTING_H

#include <rwc/rules.h>

RW_BEGIN_DECLARATIONS

// Runs an ONNX model in another runtime, on one argument for each of its inputs. It sets a result
// for each output to a tensor from rw_tensor_create, which the tester frees. It fails with
// RW_INVALID if the model is not valid, with RW_UNSUPPORTED if the runtime only lacks something,
// and with any other status to end the test.
typedef bool rw_judge(void *user, rw_bytes model, const rw_tensor *const *arguments,
                      int argument_count, rw_tensor **results, int result_count, rw_error *error);

// All zeros asks for the defaults.
typedef struct rw_test_options {
    uint64_t seed;
    int instances;                 // How many rewrites to check.
    const rw_check *removed_guard; // Test the rule as if this always passed.
    rw_judge *judge;               // Also runs some of the ONNX graphs, before and after.
    void *user;                    // For the judge.
} rw_test_options;

typedef enum rw_verdict {
    RW_RULE_PASSES,
    RW_RULE_IS_WRONG,      // A rewrite moved a result by more than the rule's numerics allow.
    RW_RULE_FAILS_EXAMPLE, // It did not do what an example says.
    RW_RULE_IS_UNTESTED,   // Too few graphs were found on which it fires and both sides can run.
} rw_verdict;

typedef struct rw_test_result {
    rw_verdict verdict;
    int line;                   // Of the failed example, or else of the rule.
    int instances;              // The rewrites that were checked.
    const char *message;        // Lines that say what went wrong; empty if nothing did.
    const char *counterexample; // An `example` clause on which the rule is wrong, or NULL.
    const char *unreached; // What no checked rewrite had, of all that the rule allows; or NULL.
    int judged;            // The rewrites that the judge ran too.
} rw_test_result;

// Runs the rule's examples, and then graphs made from its pattern and by varying the examples. The
// rule's set must be in the context. Equal arguments give equal results, and threads may share the
// context.
RW_API rw_test_result *rw_test_rule(const rw_context *context, const rw_rule *rule,
                                    const rw_test_options *options, rw_error *error);
RW_API void rw_test_result_free(rw_test_result *result);

// Evaluates one of an op's examples, at the last version that its declaration is for. The op's set
// must be in the context. If it fails, the message says how.
RW_API bool rw_test_op_example(const rw_context *context, const rw_op_examples *op, int index,
                               rw_error *error);

RW_END_DECLARATIONS

#endif
