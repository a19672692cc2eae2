// An attribute that a rule neither reads nor carries over must be at its default, and must agree
// with one of the same name that the rule carries over from another node.
#include "rewrite/match.h"

#include <string.h>

// Beyond this many different carried values, wide matches would take quadratic time.
enum { MOST_CARRIED = 64 };

typedef struct carried {
    const rw_attr *attrs[MOST_CARRIED];
    const rw_node *nodes[MOST_CARRIED];
    int count;
} carried;

static uint64_t bit_of(const rw_op *op, const rw_attr_declaration *declared) {
    ptrdiff_t index = declared ? declared - op->declaration->attrs : 64;
    return index < 64 ? (uint64_t)1 << index : 0;
}

static bool is_covered(const rw_member *member, const rw_attr_declaration *declared) {
    return member->all_covered || (member->covered & bit_of(member->node->op, declared));
}

static void carry(carried *all, const rw_node *node, const rw_attr_declaration *declared) {
    const rw_attr *attr =
        declared && !declared->derived ? rw_node_attr(node, declared->value.name) : NULL;
    for (int i = 0; attr && i < all->count; i++)
        if (!strcmp(all->attrs[i]->name, attr->name) && rw_attr_equal(all->attrs[i], attr))
            return;
    if (!attr || all->count == MOST_CARRIED)
        return;
    all->attrs[all->count] = attr;
    all->nodes[all->count++] = node;
}

static void read_trail(rw_matcher *matcher, carried *all) {
    for (size_t i = 0; i < matcher->scope.trail.count; i++) {
        const rw_note *note = &matcher->scope.trail.items[i];
        bool carries = note->kind == RW_CARRIED;
        rw_member *member =
            carries || note->kind == RW_READ ? rw_member_of(matcher, note->node) : NULL;
        if (!member)
            continue;
        const rw_op *op = note->node->op;
        const rw_attr_declaration *declared = note->attr ? rw_op_attr(op, note->attr) : NULL;
        member->all_covered |= !note->attr;
        member->covered |= bit_of(op, declared);
        if (carries)
            carry(all, note->node, declared);
        for (int j = 0; carries && !note->attr && j < op->declaration->attr_count; j++)
            carry(all, note->node, &op->declaration->attrs[j]);
    }
}

static bool check_defaults(rw_matcher *matcher, const rw_member *member) {
    const rw_node *node = member->node;
    for (const rw_attr *attr = node->attrs; attr && attr < node->attrs + node->attr_count; attr++)
        if (rw_attr_matters(node->op, attr) &&
            !is_covered(member, rw_op_attr(node->op, attr->name)))
            return RW_REFUSE(matcher,
                             "`%s` sets the attribute `%s`, which the rule neither tests nor "
                             "carries over",
                             rw_node_text(node).text, attr->name);
    return true;
}

static bool check_agreement(rw_matcher *matcher, const rw_member *member, const carried *all) {
    const rw_node *node = member->node;
    for (int i = 0; i < all->count; i++) {
        const char *name = all->attrs[i]->name;
        const rw_attr_declaration *declared = rw_op_attr(node->op, name);
        const rw_attr *own = declared && !declared->derived ? rw_node_attr(node, name) : NULL;
        if (own && !is_covered(member, declared) && !rw_attr_equal(own, all->attrs[i]) &&
            !rw_attr_is_hint(name))
            return RW_REFUSE(matcher, "`%s` and `%s` disagree on `%s`",
                             rw_node_text(all->nodes[i]).text, rw_node_text(node).text, name);
    }
    return true;
}

// A node that the replacement reads keeps its attributes. But if the replacement also reads what
// that node reads, the rule has looked through it and counts on what it does.
static bool looks_through_reused(rw_matcher *matcher) {
    rw_rewriter *rewriter = matcher->rewriter;
    uint32_t below = ++rewriter->last_mark;
    for (size_t i = 0; i < matcher->members.count; i++) {
        const rw_member *member = &matcher->members.items[i];
        for (int j = 0; member->reused && j < member->node->input_count; j++)
            if (member->node->inputs[j].value)
                rw_visit(rewriter, member->node->inputs[j].value->node, below);
    }
    bool found = false;
    for (size_t i = 0; i < matcher->swaps.count; i++)
        found |= rw_state_of(rewriter, matcher->swaps.items[i].replacement->node)->mark == below;
    for (size_t i = 0; i < matcher->built.count; i++) {
        const rw_node *node = matcher->built.items[i];
        for (int j = 0; j < node->input_count; j++)
            found |= node->inputs[j].value &&
                     rw_state_of(rewriter, node->inputs[j].value->node)->mark == below;
    }
    return found;
}

bool rw_check_attributes(rw_matcher *matcher) {
    carried all;
    all.count = 0;
    read_trail(matcher, &all);
    bool spares_reused = !looks_through_reused(matcher);
    for (size_t i = 0; i < matcher->members.count; i++) {
        const rw_member *member = &matcher->members.items[i];
        if (!(member->reused && spares_reused) && !member->all_covered &&
            !(check_defaults(matcher, member) && check_agreement(matcher, member, &all)))
            return false;
    }
    return true;
}
