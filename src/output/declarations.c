#include "output/declarations.h"

#include "output/c_names.h"
#include "output/description.h"

#include <string.h>

typedef struct Declarer {
    Module *module;
    Arena *arena;
    Buffer *text;
    Table names; // of the types so far
    Table types; // from the bytes of a type's address to its name
} Declarer;

const char *c_element(Arena *arena, Element element) {
    switch (element) {
    case ELEMENT_BOOL: return "bool";
    case ELEMENT_F16:
    case ELEMENT_BF16: return "uint16_t";
    case ELEMENT_F32: return "float";
    case ELEMENT_F64: return "double";
    default: return arena_format(arena, "%s_t", element_public_name(element));
    }
}

bool has_c_name(const Symbol *symbol) {
    return is_c_identifier(symbol->name) && !is_reserved_in_c(symbol->name) && strcmp(symbol->name, "main") != 0;
}

static bool has_mask(const Ports *ports) {
    for (size_t i = 0; i < ports->count; i++) {
        for (size_t k = 0; k < type_leaf_count(ports->items[i].type); k++) {
            const Type *leaf = type_leaf(ports->items[i].type, k).type;
            if (leaf->kind == TYPE_VECTOR && leaf->element == ELEMENT_BOOL) return true;
        }
    }
    return false;
}

// `SCOPE_NAME`, made to differ from every other type and symbol.
static const char *new_type_name(Declarer *declarer, const char *scope, const char *name) {
    const char *joined = c_prefix_from(declarer->arena, arena_format(declarer->arena, "%s_%s", scope, name));
    const char *chosen = joined;
    for (unsigned number = 2; map_get(&declarer->names, chosen, strlen(chosen)) || is_reserved_in_c(chosen) ||
                              module_find_symbol(declarer->module, chosen);
         number++)
        chosen = arena_format(declarer->arena, "%s_%u", joined, number);
    map_set(&declarer->names, chosen, strlen(chosen), declarer);
    return chosen;
}

// The name of a parameter or a field, which must not hide a type.
static const char *new_member_name(const Declarer *declarer, Table *taken, const Port *port, const char *role,
                                   size_t index) {
    const char *wanted = port->name ? port->name : arena_format(declarer->arena, "%s%zu", role, index), *name;
    do name = c_parameter_name(taken, wanted, role);
    while (map_get(&declarer->names, name, strlen(name)));
    return name;
}

static const char *declaration(Declarer *declarer, const Type *type, const char *scope, const char *role,
                               const char *name);

static void define_struct(Declarer *declarer, const char *name, const Ports *fields) {
    Buffer body = {.arena = declarer->arena};
    Table taken = {.arena = declarer->arena};
    for (size_t i = 0; i < fields->count; i++) {
        const char *field = new_member_name(declarer, &taken, &fields->items[i], "field", i);
        buffer_print(&body, "    %s;\n", declaration(declarer, fields->items[i].type, name, field, field));
    }
    buffer_print(declarer->text, "\ntypedef struct %s {\n%s} %s;\n", name, buffer_string(&body), name);
}

// Vectors and the slice are the same in every header, so that one object's can be passed to another.
static const char *define_shared_type(Declarer *declarer, const Type *type) {
    const char *name = arena_format(declarer->arena, "ingot_%s", type_text(declarer->module, type));
    const char *guard = upper_case(declarer->arena, name);
    buffer_print(declarer->text, "\n#ifndef %s_DEFINED\n#define %s_DEFINED\n", guard, guard);
    if (type->kind == TYPE_STRUCT)
        buffer_print(declarer->text, "typedef struct %s {\n    void *pointer;\n    size_t length, capacity;\n} %s;\n",
                     name, name);
    else
        buffer_print(declarer->text, "typedef %s %s __attribute__((vector_size(%zu)));\n",
                     c_element(declarer->arena, type->element), name, type_bytes(type));
    buffer_append_string(declarer->text, "#endif\n");
    map_set(&declarer->names, name, strlen(name), declarer);
    return name;
}

// Defines a vector or a struct when it first appears. A struct without a name gets one from each place where it does.
static const char *type_name(Declarer *declarer, const Type *type, const char *scope, const char *role) {
    const char *known = map_get(&declarer->types, &type, sizeof(const Type *)), *name;
    bool anonymous = type->kind == TYPE_STRUCT && !type->name;
    if (known && !anonymous) return known;
    if (type->kind == TYPE_VECTOR || type == type_find(declarer->module, "slice")) {
        name = define_shared_type(declarer, type);
    } else {
        name = anonymous ? new_type_name(declarer, scope, role)
                         : new_type_name(declarer, declarer->module->prefix, type->name + 1);
        if (known) {
            buffer_print(declarer->text, "\ntypedef %s %s;\n", known, name);
            return name;
        }
        Ports fields = {0};
        for (size_t i = 0; i < type->field_count; i++)
            ARRAY_PUSH(declarer->arena, &fields, (Port){anonymous ? NULL : type->field_names[i], type->fields[i]});
        define_struct(declarer, name, &fields);
    }
    map_set(&declarer->types, arena_copy(declarer->arena, &type, 1, sizeof(const Type *)), sizeof(const Type *),
            (void *)name);
    return name;
}

static const char *declaration(Declarer *declarer, const Type *type, const char *scope, const char *role,
                               const char *name) {
    Arena *arena = declarer->arena;
    if (type->kind != TYPE_SCALAR) return arena_format(arena, "%s %s", type_name(declarer, type, scope, role), name);
    if (type->element == ELEMENT_PTR) return arena_format(arena, "void *%s", name);
    return arena_format(arena, "%s %s", c_element(arena, type->element), name);
}

static void declare_function(Declarer *declarer, const Function *function) {
    const char *name = function->symbol.name;
    const Ports *results = &function->results;
    Buffer line = {.arena = declarer->arena};
    if (results->count > 1) {
        const char *result = new_type_name(declarer, name, "result");
        define_struct(declarer, result, results);
        buffer_print(&line, "%s %s", result, name);
    } else if (results->count) {
        buffer_append_string(&line, declaration(declarer, results->items[0].type, name, "result", name));
    } else {
        buffer_print(&line, "void %s", name);
    }
    Table taken = {.arena = declarer->arena};
    for (size_t i = 0; i < function->parameters.count; i++) {
        const Port *port = &function->parameters.items[i];
        const char *parameter = new_member_name(declarer, &taken, port, "argument", i);
        buffer_print(&line, "%s%s", i ? ", " : "(", declaration(declarer, port->type, name, parameter, parameter));
    }
    buffer_print(declarer->text, "\n%s%s);\n", buffer_string(&line), function->parameters.count ? "" : "(void");
}

static void declare_data(Declarer *declarer, const Global *global) {
    const Type *element = global->element;
    const char *qualifier = global->writable ? "" : "const ";
    size_t count = element ? global->size / type_bytes(element) : global->size;
    const char *array = arena_format(declarer->arena, count ? "%s[%zu]" : "%s[]", global->symbol.name, count);
    if (element && element->element == ELEMENT_PTR)
        buffer_print(declarer->text, "\nextern void *%s%s;\n", qualifier, array);
    else
        buffer_print(declarer->text, "\nextern %s%s %s;\n", qualifier,
                     element ? c_element(declarer->arena, element->element) : "unsigned char", array);
}

void declare_exports(Buffer *text, const Image *image, const bool *declared) {
    Arena *arena = image->module->scratch;
    Declarer declarer = {(Module *)image->module, arena, text, .names = {.arena = arena}, .types = {.arena = arena}};
    for (size_t i = 0; i < image->symbols.count; i++) {
        const Symbol *symbol = image->symbols.items[i].symbol;
        const Function *function = symbol->function;
        if (symbol->linkage != LINKAGE_EXPORTED || declared[symbol->id]) continue;
        if (!has_c_name(symbol) || (function && (has_mask(&function->parameters) || has_mask(&function->results)))) {
            buffer_append_string(text, "\n/* The object also exports ");
            print_inert_string(text, symbol->name);
            buffer_append_string(text, ", which C cannot declare. */\n");
        } else if (function) {
            declare_function(&declarer, function);
        } else {
            declare_data(&declarer, symbol->global);
        }
    }
}
