// The API's builder. Each call checks what it can on its own, and adds to a draft; the first to fail is remembered.
#include "base/integer.h"
#include "driver/draft.h"
#include "driver/error.h"
#include "driver/model.h"
#include "ir/notation.h"
#include "ir/parser.h"

#include <inttypes.h>

struct ingot_builder {
    Session *session;
    const char *name;
    Draft draft;
    Table ops, types;        // from their text
    const char *failed_call; // the session has its failure; or null
};

// The arguments of whichever function is at work, and the id that it gives.
typedef struct Call {
    ingot_builder *builder;
    ingot_block block, target;
    ingot_data data;
    const char *name, *type;
    ingot_linkage linkage;
    bool writable, is_float;
    size_t alignment;
    int64_t integer;
    double number;
    const void *items; // values or elements
    size_t count;
    const ingot_attribute *attributes;
    size_t attribute_count;
    uint32_t id;
} Call;

#define REFUSE(call, ...) session_fail((call)->builder->session, __VA_ARGS__)

static uint32_t perform(const char *function, void (*work)(void *context), Call call) {
    ingot_builder *builder = call.builder;
    if (!builder || builder->failed_call) return 0;
    ArenaMark mark = arena_mark(&builder->session->scratch);
    if (!session_attempt(builder->session, work, &call)) builder->failed_call = function;
    arena_release(&builder->session->scratch, mark);
    return builder->failed_call ? 0 : call.id;
}

// ---- Arguments

static Arena *arena_of(const Call *call) { return &call->builder->session->arena; }

static const char *required(const Call *call, const char *text, const char *what) {
    if (!text || !*text) REFUSE(call, "%s is missing", what);
    return text;
}

static const char *keep(const Call *call, const char *text) { return arena_copy_string(arena_of(call), text); }

static void require_items(const Call *call, const void *items, size_t count, const char *what) {
    if (count && !items) REFUSE(call, "the %s are null, but their count is %zu", what, count);
}

static void require_id(const Call *call, uint32_t id, size_t count, const char *what) {
    if (!id || id > count) REFUSE(call, "this builder has no %s %" PRIu32, what, id);
}

static DraftBlock *block_of(const Call *call, ingot_block block) {
    require_id(call, block.id, call->builder->draft.blocks.count, "block");
    return draft_block(&call->builder->draft, block.id);
}

static DraftBlock *defined_block_of(const Call *call, ingot_block id) {
    DraftBlock *block = block_of(call, id);
    if (block->function->linkage == LINKAGE_EXTERNAL)
        REFUSE(call, "@%s is external, and so has no body", block->function->name);
    return block;
}

static Linkage linkage_of(const Call *call) {
    switch (call->linkage) {
    case INGOT_LINKAGE_LOCAL: return LINKAGE_LOCAL;
    case INGOT_LINKAGE_EXPORT: return LINKAGE_EXPORTED;
    case INGOT_LINKAGE_EXTERN: return LINKAGE_EXTERNAL;
    default: REFUSE(call, "%d is not a linkage", (int)call->linkage);
    }
}

static const Type *parse_type(const Call *call, const Type *(*read)(Lexer *lexer)) {
    const char *text = required(call, call->type, "the type");
    Lexer lexer = lexer_create(call->builder->draft.module, "type", text, strlen(text));
    const Type *type = read(&lexer);
    if (lexer.token.kind == TOKEN_NEWLINE) lexer_take(&lexer);
    if (lexer.token.kind != TOKEN_END) lexer_fail_expected(&lexer, "the end of the type");
    return type;
}

static const Type *type_of(const Call *call) {
    Table *known = &call->builder->types;
    size_t length = strlen(required(call, call->type, "the type"));
    const Type *type = map_get(known, call->type, length);
    if (type) return type;
    type = parse_type(call, read_result_type);
    map_set(known, keep(call, call->type), length, (void *)type);
    return type;
}

static const Op *op_named(const Call *call, const char *name) {
    size_t length = strlen(required(call, name, "the op's name"));
    const Op *op = map_get(&call->builder->ops, name, length);
    if (!op) REFUSE(call, "there is no op '%s'\nThe op reference lists them.", name);
    return op;
}

// ---- Types, functions and blocks

static void add_type(void *context) {
    const Call *call = context;
    const Type *type = parse_type(call, read_type_definition);
    ARRAY_PUSH(arena_of(call), &call->builder->draft.module->defined_types, type);
}

void ingot_builder_add_type(ingot_builder *builder, const char *definition) {
    perform(__func__, add_type, (Call){builder, .type = definition});
}

static void start_block(Call *call, DraftFunction *function) {
    Draft *draft = &call->builder->draft;
    ARRAY_PUSH(arena_of(call), &draft->blocks, (DraftBlock){.function = function});
    call->id = (uint32_t)draft->blocks.count;
    ARRAY_PUSH(arena_of(call), &function->blocks, call->id);
}

static void add_function(void *context) {
    Call *call = context;
    DraftFunction *function = NEW(arena_of(call), DraftFunction);
    function->name = keep(call, required(call, call->name, "the name"));
    function->linkage = linkage_of(call);
    ARRAY_PUSH(arena_of(call), &call->builder->draft.functions, function);
    start_block(call, function);
}

ingot_block ingot_builder_add_function(ingot_builder *builder, const char *name, ingot_linkage linkage) {
    return (ingot_block){perform(__func__, add_function, (Call){builder, .name = name, .linkage = linkage})};
}

static void add_block(void *context) {
    Call *call = context;
    start_block(call, defined_block_of(call, call->block)->function);
}

ingot_block ingot_builder_add_block(ingot_builder *builder, ingot_block function) {
    return (ingot_block){perform(__func__, add_block, (Call){builder, .block = function})};
}

static DraftValue *start_value(Call *call, const Op *op, const Type *type) {
    Draft *draft = &call->builder->draft;
    ARRAY_PUSH(arena_of(call), &draft->values, (DraftValue){call->block.id, op, type, .rest.arena = arena_of(call)});
    call->id = (uint32_t)draft->values.count;
    return &ARRAY_LAST(&draft->values);
}

static void add_parameter(void *context) {
    Call *call = context;
    DraftBlock *block = block_of(call, call->block);
    DraftFunction *function = block->function;
    if (function->variadic) REFUSE(call, "no parameter of @%s can follow '...'", function->name);
    if (call->type && !strcmp(call->type, "...")) {
        if (function->linkage != LINKAGE_EXTERNAL) REFUSE(call, "only an external function can be variadic");
        function->variadic = true;
        return;
    }
    DraftValue *parameter = start_value(call, NULL, type_of(call));
    if (function->blocks.items[0] == call->block.id) parameter->name = keep(call, call->name);
    ARRAY_PUSH(arena_of(call), &block->parameters, call->id);
}

ingot_value ingot_builder_add_parameter(ingot_builder *builder, ingot_block block, const char *name, const char *type) {
    return (ingot_value){perform(__func__, add_parameter, (Call){builder, block, .name = name, .type = type})};
}

static void add_result(void *context) {
    const Call *call = context;
    DraftFunction *function = block_of(call, call->block)->function;
    Port port = {.name = keep(call, call->name)};
    port.type = type_of(call);
    ARRAY_PUSH(arena_of(call), &function->results, port);
}

void ingot_builder_add_result(ingot_builder *builder, ingot_block function, const char *name, const char *type) {
    perform(__func__, add_result, (Call){builder, function, .name = name, .type = type});
}

// ---- Instructions

// Gives the text that follows the op. An op with no effect may still go into a block that has ended, before its end.
static Buffer *start_instruction(Call *call, const Op *op, const Type *type) {
    DraftBlock *block = defined_block_of(call, call->block);
    if (block->terminator && op->flags & (OP_FLAG_READS | OP_FLAG_WRITES | OP_FLAG_TERMINATOR))
        REFUSE(call, "'%s' cannot follow the '%s' that ends block %" PRIu32 " of @%s", op->name,
               draft_value(&call->builder->draft, block->terminator)->op->name, call->block.id, block->function->name);
    DraftValue *value = start_value(call, op, type);
    if (op->flags & OP_FLAG_TERMINATOR)
        block->terminator = call->id;
    else
        ARRAY_PUSH(arena_of(call), &block->instructions, call->id);
    return &value->rest;
}

static void write_values(const Call *call, Buffer *text) {
    const Draft *draft = &call->builder->draft;
    const DraftFunction *function = block_of(call, call->block)->function;
    const ingot_value *values = call->items;
    require_items(call, values, call->count, "values");
    for (size_t i = 0; i < call->count; i++) {
        require_id(call, values[i].id, draft->values.count, "value");
        DraftValue *value = draft_value(draft, values[i].id);
        const DraftFunction *owner = draft_block(draft, value->block)->function;
        if (owner != function)
            REFUSE(call, "value %" PRIu32 " belongs to @%s, not to @%s", values[i].id, owner->name, function->name);
        value->used = true;
        buffer_print(text, "%s%%%" PRIu32, i ? ", " : "", values[i].id);
    }
}

static void write_attribute(const Call *call, Buffer *text, const Op *op, size_t index) {
    const ingot_attribute *attribute = &call->attributes[index];
    switch (op->attributes[index].kind) {
    case ATTRIBUTE_INTEGER:
        if (!attribute->name)
            buffer_print(text, "%" PRId64, attribute->integer);
        else if (op->code == OP_FIELD || op->code == OP_WITH_FIELD)
            write_name(text, attribute->name);
        else
            REFUSE(call, "the attribute '%s' of '%s' is an integer, not a name", op->attributes[index].name, op->name);
        break;
    case ATTRIBUTE_LIST:
        require_items(call, attribute->items, attribute->count, "list's items");
        write_list(text, &(List){attribute->count, attribute->items});
        break;
    case ATTRIBUTE_SYMBOL: write_symbol(text, required(call, attribute->name, "the symbol's name")); break;
    case ATTRIBUTE_OP: buffer_append_string(text, op_named(call, attribute->name)->name); break;
    case ATTRIBUTE_NUMBER:
    case ATTRIBUTE_DATA:
        REFUSE(call, "'%s' has functions of its own\nCall ingot_builder_add_integer, _float or _literal.", op->name);
    }
}

static void add_op(void *context) {
    Call *call = context;
    const Op *op = op_named(call, call->name);
    bool takes_more = op->flags & OP_FLAG_VARIADIC && call->count > op->operand_count;
    if ((call->count != op->operand_count && !takes_more) || call->attribute_count != op->attribute_count)
        REFUSE(call, "'%s' is given the wrong number of %s: %zu\nIts form is: %s", op->name,
               call->attribute_count == op->attribute_count ? "operands" : "attributes",
               call->attribute_count == op->attribute_count ? call->count : call->attribute_count, op->signature);
    require_items(call, call->attributes, call->attribute_count, "attributes");
    Buffer *text = start_instruction(call, op, call->type ? type_of(call) : NULL);
    for (size_t i = 0; i < op->attribute_count; i++) {
        buffer_append_string(text, i ? ", " : " [");
        write_attribute(call, text, op, i);
    }
    buffer_print(text, "%s%s", op->attribute_count ? "]" : "", call->count ? " " : "");
    write_values(call, text);
}

ingot_value ingot_builder_add_op(ingot_builder *builder, ingot_block block, const char *op, const char *type,
                                 const ingot_value *operands, size_t operand_count, const ingot_attribute *attributes,
                                 size_t attribute_count) {
    return (ingot_value){
        perform(__func__, add_op,
                (Call){builder, block, .name = op, .type = type, .items = operands, .count = operand_count,
                       .attributes = attributes, .attribute_count = attribute_count})};
}

static void add_edge(void *context) {
    const Call *call = context;
    const DraftBlock *from = block_of(call, call->block);
    const DraftFunction *function = from->function, *other = block_of(call, call->target)->function;
    if (!from->terminator)
        REFUSE(call, "block %" PRIu32 " of @%s has not ended\nAdd its 'jump', 'branch' or 'switch' first.",
               call->block.id, function->name);
    if (other != function) REFUSE(call, "an edge cannot lead from @%s into @%s", function->name, other->name);
    if (call->target.id == function->blocks.items[0])
        REFUSE(call,
               "an edge cannot lead to the first block of @%s\nJump from there to another block, and go back to that.",
               function->name);
    Buffer *text = &draft_value(&call->builder->draft, from->terminator)->rest;
    buffer_print(text, "%s b%" PRIu32 "(", text->size ? "," : "", call->target.id);
    write_values(call, text);
    buffer_append_byte(text, ')');
}

void ingot_builder_add_edge(ingot_builder *builder, ingot_block from, ingot_block to, const ingot_value *arguments,
                            size_t count) {
    perform(__func__, add_edge, (Call){builder, from, to, .items = arguments, .count = count});
}

// ---- Constants

static void add_number(void *context) {
    Call *call = context;
    const Type *type = type_of(call);
    if (type->kind == TYPE_STRUCT) REFUSE(call, "a number cannot be a struct\nMake one with the op 'aggregate'.");
    Buffer *text = start_instruction(call, &generic_ops[OP_CONST], type);
    buffer_append_byte(text, ' ');
    write_number(text, call->is_float ? scalar_from_double(type->element, call->number)
                                      : scalar_from_integer(type->element, call->integer));
}

ingot_value ingot_builder_add_integer(ingot_builder *builder, ingot_block block, const char *type, int64_t number) {
    return (ingot_value){perform(__func__, add_number, (Call){builder, block, .type = type, .integer = number})};
}

ingot_value ingot_builder_add_float(ingot_builder *builder, ingot_block block, const char *type, double number) {
    return (ingot_value){
        perform(__func__, add_number, (Call){builder, block, .type = type, .is_float = true, .number = number})};
}

static void add_literal(void *context) {
    Call *call = context;
    const Type *type = type_of(call);
    if (type->kind != TYPE_VECTOR && type->kind != TYPE_TENSOR)
        REFUSE(call, "a literal is a vector or a tensor, not %s", call->type);
    if ((uint64_t)type->element_count != call->count)
        REFUSE(call, "%s has %" PRId64 " elements, not %zu", call->type, type->element_count, call->count);
    require_items(call, call->items, call->count, "elements");
    Buffer *text = start_instruction(call, &generic_ops[OP_LITERAL], type);
    buffer_append_byte(text, ' ');
    if (HOST_IS_BIG_ENDIAN || type->element == ELEMENT_PTR)
        write_elements(text, type->element, HOST_IS_BIG_ENDIAN, call->items, call->count);
    else
        write_hex(text, call->items, type_bytes(type));
}

ingot_value ingot_builder_add_literal(ingot_builder *builder, ingot_block block, const char *type, const void *elements,
                                      size_t count) {
    return (ingot_value){
        perform(__func__, add_literal, (Call){builder, block, .type = type, .items = elements, .count = count})};
}

// ---- Data

static void add_data(void *context) {
    Call *call = context;
    DraftData data = {.name = keep(call, required(call, call->name, "the name")),
                      .writable = call->writable,
                      .alignment = call->alignment,
                      .widest = 1,
                      .parts.arena = arena_of(call)};
    data.linkage = linkage_of(call);
    ARRAY_PUSH(arena_of(call), &call->builder->draft.data, data);
    call->id = (uint32_t)call->builder->draft.data.count;
}

ingot_data ingot_builder_add_data(ingot_builder *builder, const char *name, ingot_linkage linkage, bool writable,
                                  size_t alignment) {
    return (ingot_data){
        perform(__func__, add_data,
                (Call){builder, .name = name, .linkage = linkage, .writable = writable, .alignment = alignment})};
}

static Buffer *start_part(const Call *call, Element element) {
    require_id(call, call->data.id, call->builder->draft.data.count, "data");
    DraftData *data = &call->builder->draft.data.items[call->data.id - 1];
    if (data->linkage == LINKAGE_EXTERNAL) REFUSE(call, "@%s is external, and so has no contents", data->name);
    if (element_bytes(element) > data->widest) data->widest = element_bytes(element);
    if (data->parts.size) buffer_append_string(&data->parts, ",\n    ");
    return &data->parts;
}

static void add_elements(void *context) {
    const Call *call = context;
    const Type *type = type_of(call);
    if (type->kind != TYPE_SCALAR) REFUSE(call, "the elements of data are scalars, not %s", call->type);
    Buffer *text = start_part(call, type->element);
    if (call->count > INT32_MAX) REFUSE(call, "%zu elements are too many", call->count);
    if (!call->items && type->element != ELEMENT_PTR) {
        buffer_print(text, "zeros %" PRIu64, (uint64_t)call->count * type_bytes(type));
        return;
    }
    // Only the target knows how many bytes null pointers take.
    const void *elements =
        call->items ? call->items : arena_allocate(&call->builder->session->scratch, call->count, type_bytes(type));
    buffer_print(text, "%s ", element_name(type->element));
    write_elements(text, type->element, HOST_IS_BIG_ENDIAN, elements, call->count);
}

void ingot_builder_add_elements(ingot_builder *builder, ingot_data data, const char *type, const void *elements,
                                size_t count) {
    perform(__func__, add_elements, (Call){builder, .data = data, .type = type, .items = elements, .count = count});
}

static void add_address(void *context) {
    const Call *call = context;
    Buffer *text = start_part(call, ELEMENT_PTR);
    buffer_append_string(text, "ptr (");
    write_symbol(text, required(call, call->name, "the symbol's name"));
    buffer_print(text, " %+" PRId64 ")", call->integer);
}

void ingot_builder_add_address(ingot_builder *builder, ingot_data data, const char *symbol, int64_t offset) {
    perform(__func__, add_address, (Call){builder, .data = data, .name = symbol, .integer = offset});
}

// ---- Beginning and end

static void *create_builder(Session *session, const void *name) {
    Arena *arena = &session->arena;
    ingot_builder *builder = NEW(arena, ingot_builder);
    *builder = (ingot_builder){session, arena_copy_string(arena, name), .ops.arena = arena, .types.arena = arena};
    builder->draft.module = module_for_any_target(session);
    for (const Op *op = generic_ops; op < generic_ops + OP_COUNT; op++)
        if (op->code != OP_PARAMETER) map_set(&builder->ops, op->name, strlen(op->name), (void *)op);
    return builder;
}

ingot_error *ingot_builder_create(const char *name, ingot_builder **builder) {
    ingot_error *error;
    *builder = create_handle(create_builder, name ? name : "module", &error);
    return error;
}

void ingot_builder_free(ingot_builder *builder) {
    if (builder) session_destroy(builder->session);
}

typedef struct Finishing {
    Session *session;
    const ingot_builder *builder;
    Source source;
} Finishing;

static void write_and_verify(void *context) {
    Finishing *finishing = context;
    const Draft *draft = &finishing->builder->draft;
    const char *name = finishing->builder->name;
    for (uint32_t id = 1; id <= draft->blocks.count; id++) {
        const DraftBlock *block = draft_block(draft, id);
        if (!block->terminator && block->function->linkage != LINKAGE_EXTERNAL)
            session_fail(finishing->session,
                         "%s: block %" PRIu32 " of @%s has no end\nAdd a 'jump', 'branch', 'switch' or 'return'.", name,
                         id, block->function->name);
    }
    Buffer text = {.arena = &finishing->session->arena};
    draft_print(&text, draft);
    parse_module(module_for_any_target(finishing->session), name, (const char *)text.bytes, text.size);
    finishing->source = (Source){name, text.bytes, .size = text.size};
}

ingot_error *ingot_builder_finish(const ingot_builder *builder, ingot_model **model) {
    *model = NULL;
    if (!builder) return error_create(INGOT_ERROR_USAGE, "the builder is null");
    if (builder->failed_call)
        return error_create(builder->session->failure == FAILURE_MEMORY ? INGOT_ERROR_MEMORY : INGOT_ERROR_USAGE,
                            "%s: %s: %s", builder->name, builder->failed_call, builder->session->message);
    Finishing finishing = {.builder = builder};
    ingot_error *error = attempt_in_new_session(&finishing.session, write_and_verify, &finishing);
    if (!error) error = model_from_copy(finishing.source, model);
    session_destroy(finishing.session);
    return error;
}
