#include "import/tensorflow/node.h"

#include "import/tensorflow/variables.h"
#include "import/wording.h"
#include "ir/evaluate.h"

#include <string.h>

// ---- Inputs and outputs

TfItem tf_item(const TfStep *step, size_t index) {
    return index < tf_input_count(step) ? step->inputs[index] : (TfItem){0};
}

TfItem tf_read_item(const TfStep *step, TfItem item) {
    return item.variable && item.variable->is_reference
               ? (TfItem){.tensor = tf_read_variable(step, item.variable), .shared = item.shared}
               : item;
}

const char *tf_item_text(TfItem item) {
    if (item.tensor) return item.is_complex ? "complex" : lower_type_text(item.tensor);
    if (item.partition) return "a partition whose size depends on data";
    return item.variable ? "a variable" : item.list ? "a list" : "text";
}

static bool is_left_out(const TfStep *step, size_t index) {
    return index >= tf_input_count(step) || !step->node->inputs.items[index].node;
}

TfItem tf_numbers_input(const TfStep *step, size_t index) {
    if (is_left_out(step, index)) session_fail(step->session, "input %zu is missing", index);
    TfItem item = tf_read_item(step, step->inputs[index]);
    if (!item.tensor)
        session_fail(step->session, "input %zu is %s, but should be a tensor of numbers", index, tf_item_text(item));
    return item;
}

Value *tf_input(const TfStep *step, size_t index) {
    TfItem item = tf_numbers_input(step, index);
    if (item.is_complex)
        session_fail(step->session,
                     "input %zu is complex, which this operator does not support\n"
                     "Export the model with the real and the imaginary parts apart.",
                     index);
    return item.tensor;
}

Value *tf_input_of_rank(const TfStep *step, size_t index, int least, int most) {
    Value *x = tf_input(step, index);
    int rank = tensor_rank(x);
    if (rank < least || rank > most)
        session_fail(step->session, "input %zu is %s, but needs a rank of %s%d", index, lower_type_text(x),
                     least == most  ? ""
                     : rank < least ? "at least "
                                    : "at most ",
                     rank < least ? least : most);
    return x;
}

Value *tf_optional_input(const TfStep *step, size_t index) {
    return is_left_out(step, index) ? NULL : tf_input(step, index);
}

Value *tf_scalar_input(const TfStep *step, size_t index) {
    Value *x = tf_input(step, index);
    if (x->type->element_count != 1)
        session_fail(step->session, "input %zu is %s, but should be one number", index, lower_type_text(x));
    return lower_reshape(step->builder, x, (Shape){0});
}

void tf_set_item(const TfStep *step, size_t index, TfItem item) {
    while (step->outputs->count <= index) ARRAY_PUSH(&step->session->scratch, step->outputs, (TfItem){0});
    step->outputs->items[index] = item;
}

void tf_set_output(const TfStep *step, size_t index, Value *value) {
    tf_set_item(step, index, (TfItem){.tensor = value});
}

// ---- Inputs that are needed when compiling

const void *tf_known_elements(const TfStep *step, const Value *x, const char *name) {
    if (!x->type->element_count) return NEW(&step->session->scratch, int64_t);
    if (x->known) return evaluate_known(x);
    step->scope->walk->needed = x;
    session_fail(step->session, "'%s' is not known when compiling", name);
}

List tf_known_integers(const TfStep *step, size_t index, const char *name) {
    const Value *x = tf_input(step, index);
    int64_t *items = lower_allocate_table(step->builder, x->type->element_count);
    const void *elements = tf_known_elements(step, x, name);
    List list = {(size_t)x->type->element_count, items};
    for (size_t i = 0; i < list.count; i++) items[i] = scalar_to_integer(scalar_load(x->type->element, elements, i));
    return list;
}

static Scalar known_number(const TfStep *step, size_t index, const char *name) {
    const Value *x = tf_scalar_input(step, index);
    return scalar_load(x->type->element, tf_known_elements(step, x, name), 0);
}

int64_t tf_known_integer(const TfStep *step, size_t index, const char *name) {
    return scalar_to_integer(known_number(step, index, name));
}

double tf_known_real(const TfStep *step, size_t index, const char *name) {
    return scalar_to_double(known_number(step, index, name));
}

// ---- Attributes

static const TfAttribute *of_kind(const TfStep *step, const TfAttribute *attribute, const char *name, TfKind kind) {
    static const char *const kinds[] = {"an integer", "a number", "text",       "a type",
                                        "a shape",    "a tensor", "a function", "a list"};
    if (attribute && attribute->kind != kind)
        session_fail(step->session, "the attribute '%s' should hold %s\nExport the model again.", name, kinds[kind]);
    return attribute;
}

static const TfAttribute *find(const TfStep *step, const char *name, TfKind kind) {
    return of_kind(step, tf_attribute(step->node, name), name, kind);
}

int64_t tf_integer(const TfStep *step, const char *name, int64_t otherwise) {
    const TfAttribute *attribute = find(step, name, TF_KIND_INTEGER);
    return attribute ? attribute->integer : otherwise;
}

double tf_real(const TfStep *step, const char *name, double otherwise) {
    const TfAttribute *attribute = tf_attribute(step->node, name);
    if (attribute && attribute->kind == TF_KIND_INTEGER) return (double)attribute->integer;
    return of_kind(step, attribute, name, TF_KIND_REAL) ? attribute->real : otherwise;
}

const char *tf_text(const TfStep *step, const char *name) {
    const TfAttribute *attribute = find(step, name, TF_KIND_TEXT);
    if (!attribute || !attribute->text.size) return "";
    return arena_string(&step->session->arena, (const char *)attribute->text.bytes, attribute->text.size);
}

int tf_choice(const TfStep *step, const char *name, const char *const *choices) {
    const char *text = tf_text(step, name);
    for (int i = 0; choices[i]; i++)
        if (!*text || !strcmp(text, choices[i])) return i;
    session_fail(step->session, "the attribute '%s' has the unsupported value '%s'\nExport the model with another.",
                 name, printable(step->session, text));
}

List tf_integers(const TfStep *step, const char *name) {
    const TfAttribute *attribute = find(step, name, TF_KIND_LIST);
    size_t count = attribute ? attribute->list.count : 0;
    int64_t *items = NEW_ARRAY(&step->session->scratch, int64_t, count);
    for (size_t i = 0; i < count; i++)
        items[i] = of_kind(step, &attribute->list.items[i], name, TF_KIND_INTEGER)->integer;
    return (List){count, items};
}

const double *tf_reals(const TfStep *step, const char *name, size_t *count) {
    const TfAttribute *attribute = find(step, name, TF_KIND_LIST);
    *count = attribute ? attribute->list.count : 0;
    double *items = NEW_ARRAY(&step->session->scratch, double, *count);
    for (size_t i = 0; i < *count; i++) items[i] = of_kind(step, &attribute->list.items[i], name, TF_KIND_REAL)->real;
    return items;
}

TfType tf_type(const TfStep *step, const char *name, TfType otherwise) {
    const TfAttribute *attribute = find(step, name, TF_KIND_TYPE);
    return attribute ? attribute->type : otherwise;
}

static Element element_of(Session *session, TfType type) {
    Element element;
    if (!tf_type_element(type, &element))
        session_fail(session, "the type %s is unsupported here\nExport the model with real numbers or booleans.",
                     tf_type_name(type));
    return element;
}

Element tf_element(const TfStep *step, const char *name, TfType otherwise) {
    return element_of(step->session, tf_type(step, name, otherwise));
}

TfShape tf_shape(const TfStep *step, const char *name) {
    const TfAttribute *attribute = find(step, name, TF_KIND_SHAPE);
    return attribute ? attribute->shape : (TfShape){.rank = -1};
}

// ---- Tensors

// In a file, any byte but 0 is true.
static Value *build_stored(Builder *builder, const Type *type, const uint8_t *bytes) {
    for (int64_t i = 0; type->element == ELEMENT_BOOL && i < type->element_count; i++) {
        if (bytes[i] <= 1) continue;
        const Type *numbers = type_with_element(builder_module(builder), type, ELEMENT_U8);
        return tensor_convert(builder, build_literal(builder, numbers, bytes), ELEMENT_BOOL);
    }
    return build_literal(builder, type, bytes);
}

// The rows of a matrix, of which the last repeats.
static Value *build_rows(Builder *builder, Element element, const Data *data, int64_t count, int64_t width) {
    Module *module = builder_module(builder);
    int64_t given = (int64_t)(data->size / element_bytes(element)) / width;
    if (!given) return build_bits(builder, type_tensor(module, element, (int64_t[]){count, width}, 2), 0);
    Value *first = build_stored(builder, type_tensor(module, element, (int64_t[]){given, width}, 2), data->bytes);
    Value *last = lower_part(builder, first, 0, given - 1, 1);
    if (given == 1 && width == 1) {
        Scalar number = scalar_load(element, evaluate_known(last), 0);
        return build_bits(builder, type_tensor(module, element, (int64_t[]){count, 1}, 2), number.bits);
    }
    return tensor_concat(builder, (Value *[]){first, lower_expand(builder, last, (Shape){2, {count - given, width}})},
                         2, 0);
}

TfItem tf_build_tensor(Builder *builder, const TfTensor *tensor) {
    Module *module = builder_module(builder);
    if (tensor->type == TF_STRING) return (TfItem){0};
    bool is_complex = tensor->type == TF_COMPLEX64 || tensor->type == TF_COMPLEX128;
    Element element = element_of(module->session, !is_complex                    ? tensor->type
                                                  : tensor->type == TF_COMPLEX64 ? TF_FLOAT
                                                                                 : TF_DOUBLE);
    if (tensor->shape.rank < 0 || tensor->shape.rank > MAX_RANK - is_complex)
        session_fail(module->session, "the tensor's rank is unknown or above %d", MAX_RANK - is_complex);
    Shape shape = {0};
    for (int axis = 0; axis < tensor->shape.rank; axis++) shape_append(&shape, tensor->shape.sizes[axis]);
    if (is_complex) shape_append(&shape, 2);
    const Type *type = type_tensor(module, element, shape.sizes, shape.rank);
    if (tensor->elements.size > type_bytes(type))
        session_fail(module->session, "the tensor has more elements than its shape\nExport the model again.");
    int64_t width = 1 + is_complex;
    Value *x =
        !type->element_count ? build_bits(builder, type, 0)
        : tensor->elements.size == type_bytes(type)
            ? build_stored(builder, type, tensor->elements.bytes)
            : lower_reshape(builder,
                            build_rows(builder, element, &tensor->elements, type->element_count / width, width), shape);
    return (TfItem){.tensor = x, .is_complex = is_complex};
}
