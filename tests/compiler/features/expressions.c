// The extern functions of expressions.rw.
#include <rwc/terms.h>

bool is_odd(int64_t n) {
    return n % 2 != 0;
}

double corner(const rw_tensor *tensor) {
    return rw_tensor_count(tensor) > 0 ? rw_tensor_real(tensor, 0) : 0;
}

int64_t item_count(rw_scope *scope, rw_term list) {
    (void)scope;
    return list.count;
}

const char *only_same(const char *padding) {
    return *padding == 'S' ? padding : NULL;
}
