#include "smt.h"

#include <inttypes.h>
#include <math.h>

typedef struct Printer {
    Arena *arena;
    Theory theory;
    Buffer text;
    const char **names; // by id
    Table functions;    // their names, by what identifies them
    int word_bits;      // under THEORY_WORDS: half of the widest product
    bool failed;
} Printer;

#define FORMAT(...) arena_format(printer->arena, __VA_ARGS__)

static bool is_real(const Printer *printer, Element element) {
    return printer->theory == THEORY_REAL && element_is_float(element);
}

static const char *sort_text(const Printer *printer, Element element) {
    return is_real(printer, element) ? "Real" : FORMAT("(_ BitVec %d)", smt_width(element));
}

static const char *bits_text(const Printer *printer, Element element, uint64_t bits) {
    return FORMAT("(_ bv%" PRIu64 " %d)", bits & UINT64_MAX >> (64 - smt_width(element)), smt_width(element));
}

static const char *number_text(const Printer *printer, Element element, double number) {
    return bits_text(printer, element, scalar_from_double(element, number).bits);
}

static const char *constant_text(Printer *printer, Scalar value) {
    if (!is_real(printer, value.element)) return bits_text(printer, value.element, value.bits);
    double number = scalar_to_double(value);
    printer->failed |= !isfinite(number);
    // A double has at most so many decimals.
    return FORMAT(number < 0 ? "(- %.1074f)" : "%.1074f", fabs(number));
}

// ---- Floats and conversions

static const char *float_format(Element element) {
    switch (element) {
    case ELEMENT_F16: return "5 11";
    case ELEMENT_BF16: return "8 8";
    case ELEMENT_F32: return "8 24";
    case ELEMENT_F64: return "11 53";
    default: return "";
    }
}

static const char *to_float(const Printer *printer, Element element, const char *bits) {
    return FORMAT("((_ to_fp %s) %s)", float_format(element), bits);
}

static const char *from_float(const Printer *printer, Element element, const char *number) {
    return FORMAT("(let ((f %s)) (ite (fp.isNaN f) %s (fp.to_ieee_bv f)))", number, number_text(printer, element, NAN));
}

static const char *resized(const Printer *printer, const Formula *x, int width, bool keep_sign) {
    int extra = width - smt_width(x->element);
    const char *name = printer->names[x->id];
    if (extra <= 0) return extra ? FORMAT("((_ extract %d 0) %s)", width - 1, name) : name;
    return FORMAT("((_ %s_extend %d) %s)", keep_sign && element_is_signed(x->element) ? "sign" : "zero", extra, name);
}

static const char *saturated(const Printer *printer, Element to, Element from, const char *number) {
    bool is_signed = element_is_signed(to);
    double limit = ldexp(1, element_bits(to) - is_signed);
    return FORMAT("(let ((f %s)) (ite (fp.isNaN f) %s (ite (fp.geq f %s) %s (ite (fp.leq f %s) %s "
                  "((_ fp.to_%cbv %d) RTZ f)))))",
                  number, bits_text(printer, to, 0), to_float(printer, from, number_text(printer, from, limit)),
                  number_text(printer, to, INFINITY),
                  to_float(printer, from, number_text(printer, from, is_signed ? -limit : 0)),
                  number_text(printer, to, -INFINITY), is_signed ? 's' : 'u', element_bits(to));
}

static const char *converted(const Printer *printer, const Formula *x, Element to) {
    const char *name = printer->names[x->id];
    if (element_is_float(x->element)) {
        const char *number = to_float(printer, x->element, name);
        if (to == ELEMENT_BOOL) return FORMAT("(ite (fp.isZero %s) #b0 #b1)", number);
        if (!element_is_float(to)) return saturated(printer, to, x->element, number);
        return from_float(printer, to, FORMAT("((_ to_fp %s) RNE %s)", float_format(to), number));
    }
    if (to == ELEMENT_BOOL) return FORMAT("(ite (= %s %s) #b0 #b1)", name, bits_text(printer, x->element, 0));
    if (!element_is_float(to)) return resized(printer, x, element_bits(to), true);
    // From one width for all, so that conversions of equal numbers look alike.
    return from_float(printer, to, FORMAT("((_ to_fp %s) RNE %s)", float_format(to), resized(printer, x, 65, true)));
}

// ---- Calls

static Element common_element(const Formula *call) {
    const char *x = strchr(call->builtin->parameters, 'x');
    return x ? call->arguments[x - call->builtin->parameters]->element : ELEMENT_BOOL;
}

const char *smt_form(const Builtin *builtin, Element element) {
    const SmtForms *forms = &builtin->smt;
    const char *form = element_is_float(element)    ? forms->floats
                       : element_is_signed(element) ? forms->signed_bits
                                                    : NULL;
    return form ? form : forms->bits;
}

static const char *placeholder(const Printer *printer, const Formula *call, char letter, int bit) {
    Element element = common_element(call);
    int width = smt_width(element);
    switch (letter) {
    case 'w': return FORMAT("%d", width);
    case 'h': return FORMAT("%d", width - 1);
    case 'b': return FORMAT("%d", bit);
    case 'Z': return bits_text(printer, element, 0);
    case 'S': return bits_text(printer, element, UINT64_C(1) << (width - 1));
    case 'N': return number_text(printer, element, NAN);
    case 'W': return resized(printer, call->arguments[0], 64, true);
    case 'C': return converted(printer, call->arguments[call->count - 1], call->element);
    case 'R': return resized(printer, call->arguments[call->count - 1], smt_width(call->element), false);
    default: break;
    }
    const Formula *argument = call->arguments[letter - '0'];
    if (call->builtin->parameters[letter - '0'] == 'i') return resized(printer, argument, 64, true);
    return printer->names[argument->id];
}

// As far as the form's end or a `}`.
static const char *fill_in(const Printer *printer, const Formula *call, const char *form, int bit) {
    Buffer text = {.arena = printer->arena};
    Element element = common_element(call);
    for (const char *c = form; *c && *c != '}'; c++) {
        if (*c == '$') {
            buffer_append_string(&text, placeholder(printer, call, *++c, bit));
        } else if (*c == '@') {
            buffer_append_string(&text, to_float(printer, element, placeholder(printer, call, *++c, bit)));
        } else if (*c == '{') {
            for (int i = 0; i < smt_width(element); i++) buffer_append_string(&text, fill_in(printer, call, c + 1, i));
            c += strcspn(c, "}");
        } else {
            buffer_append(&text, c, 1);
        }
    }
    return buffer_string(&text);
}

// Applies the function that has this identity and these sorts, and declares it the first time.
static const char *uninterpreted(Printer *printer, const char *identity, const Formula *formula) {
    Buffer sorts = {.arena = printer->arena}, arguments = {.arena = printer->arena};
    for (size_t i = 0; i < formula->count; i++) {
        buffer_append_string(&sorts, sort_text(printer, formula->arguments[i]->element));
        buffer_print(&arguments, " %s", printer->names[formula->arguments[i]->id]);
    }
    const char *signature = FORMAT("(%s) %s", buffer_string(&sorts), sort_text(printer, formula->element));
    const char *key = FORMAT("%s %s", identity, signature);
    char *name = map_get(&printer->functions, key, strlen(key));
    if (!name) {
        name = FORMAT("f%zu", printer->functions.count);
        map_set(&printer->functions, key, strlen(key), name);
        buffer_print(&printer->text, "(declare-fun %s %s)\n", name, signature);
    }
    return formula->count ? FORMAT("(%s%s)", name, buffer_string(&arguments)) : name;
}

static bool has_constant(const Formula *call) {
    for (size_t i = 0; i < call->count; i++)
        if (is_constant(call->arguments[i])) return true;
    return false;
}

// ---- Products by words

static bool is_product(const Formula *part) {
    return part->kind == FORMULA_CALL && element_is_integer(part->element) &&
           (same_text(part->builtin->name, "*") || same_text(part->builtin->name, "mul_high"));
}

static const char *slice(const Printer *printer, const char *number, int first, int count) {
    return FORMAT("((_ extract %d %d) %s)", first + count - 1, first, number);
}

// The exact product of unsigned numbers of one word or two. That of two words is any commutative function.
static const char *whole_product(const Printer *printer, const char *x, const char *y, int width) {
    int word = printer->word_bits;
    if (width == word) return FORMAT("(bvor (product %s %s) (product %s %s))", x, y, y, x);
    Buffer sum = {.arena = printer->arena};
    for (int i = 0; i < width; i += word)
        for (int k = 0; k < width; k += word)
            buffer_print(&sum, " (bvshl ((_ zero_extend %d) %s) (_ bv%d %d))", width,
                         whole_product(printer, slice(printer, x, i, word), slice(printer, y, k, word), word), i + k,
                         2 * width);
    return FORMAT("(bvadd%s)", buffer_string(&sum));
}

// Null for another width, or a signed `mul_high`.
static const char *product_text(const Printer *printer, const Formula *call) {
    int width = smt_width(call->element);
    bool high = same_text(call->builtin->name, "mul_high");
    if (width < printer->word_bits || (high && element_is_signed(call->element))) return NULL;
    const char *x = printer->names[call->arguments[0]->id], *y = printer->names[call->arguments[1]->id];
    return slice(printer, whole_product(printer, x, y, width), high ? width : 0, width);
}

static void declare_product(Printer *printer, const Formulas *parts) {
    int word = 0;
    EACH_ITEM (Formula *, part, *parts)
        if (is_product(*part) && smt_width((*part)->element) > 2 * word) word = smt_width((*part)->element) / 2;
    printer->word_bits = word;
    printer->failed |= !word;
    buffer_print(&printer->text, "(declare-fun product ((_ BitVec %d) (_ BitVec %d)) (_ BitVec %d))\n", word, word,
                 2 * word);
}

// ---- Parts

static const char *call_text(Printer *printer, const Formula *call) {
    const char *product = printer->word_bits && is_product(call) ? product_text(printer, call) : NULL;
    if (product) return product;
    const Builtin *builtin = call->builtin;
    Element element = common_element(call);
    bool real = is_real(printer, element) || is_real(printer, call->element);
    const char *form = real ? builtin->smt.reals : smt_form(builtin, element);
    printer->failed |= !form;
    if (!form) return "";
    if (printer->theory == THEORY_ABSTRACT && (*form == '@' || (builtin->smt.costly && !has_constant(call))))
        return uninterpreted(printer, FORMAT("%s %s", form, float_format(element)), call);
    if (*form == '@') return from_float(printer, element, fill_in(printer, call, form + 1, 0));
    const char *text = fill_in(printer, call, form, 0);
    return builtin->result == 'b' ? FORMAT("(ite %s #b1 #b0)", text) : text;
}

static const char *load_text(Printer *printer, const Formula *load) {
    if (is_real(printer, load->element)) return uninterpreted(printer, "load", load);
    const char *text = NULL;
    for (size_t i = 0; i < element_bytes(load->element); i++) {
        const char *byte =
            FORMAT("(memory (bvadd %s (_ bv%zu 64)))", resized(printer, load->arguments[0], 64, true), i);
        text = text ? FORMAT("(concat %s %s)", byte, text) : byte;
    }
    return text;
}

static const char *part_text(Printer *printer, const Formula *part) {
    switch (part->kind) {
    case FORMULA_CONSTANT: return constant_text(printer, part->value);
    case FORMULA_LOAD: return load_text(printer, part);
    case FORMULA_CALL: return call_text(printer, part);
    default: return uninterpreted(printer, FORMAT("%s %d", part->name, part->element), part);
    }
}

const char *smt_text(const Pool *pool, const Formulas *parts, Theory theory) {
    Arena *arena = pool->module->scratch;
    Printer printer = {
        arena, theory, {.arena = arena}, NEW_ARRAY(arena, const char *, pool->count), .functions = {.arena = arena}};
    if (theory == THEORY_WORDS) declare_product(&printer, parts);
    buffer_append_string(&printer.text, "(declare-fun memory ((_ BitVec 64)) (_ BitVec 8))\n");
    Buffer bindings = {.arena = arena}, inputs = {.arena = arena}, closing = {.arena = arena};
    for (size_t i = 0; i < parts->count; i++) {
        const Formula *part = parts->items[i];
        const char *text = part_text(&printer, part);
        printer.names[part->id] = is_constant(part) ? text : arena_format(arena, "p%zu", i);
        if (is_constant(part)) continue;
        buffer_print(&bindings, "(let ((p%zu %s))\n", i, text);
        buffer_append_byte(&closing, ')');
        if (part->kind == FORMULA_CALL) continue;
        buffer_print(&printer.text, "(declare-const v%zu %s)\n", i, sort_text(&printer, part->element));
        buffer_print(&inputs, " (= v%zu p%zu)", i, i);
    }
    buffer_print(&printer.text, "(assert %s(and (= %s #b1)%s)%s)\n", buffer_string(&bindings),
                 printer.names[ARRAY_LAST(parts)->id], buffer_string(&inputs), buffer_string(&closing));
    return printer.failed ? NULL : buffer_string(&printer.text);
}
