#include "output/declarations.h"

#include "output/c_names.h"
#include "output/description.h"

#include <string.h>

typedef struct Declarer {
    Module *module;
    Arena *arena;
    Buffer *text;
    const Table *defined; // the names that the header has already
    Table names;          // of the types so far
    Table types;          // from the bytes of a type's address to its name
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

static bool is_defined(const Declarer *declarer, const char *name) {
    return map_get(declarer->defined, name, strlen(name)) || map_get(&declarer->names, name, strlen(name));
}

// `SCOPE_NAME`, made to differ from every other type and symbol.
static const char *new_type_name(Declarer *declarer, const char *scope, const char *name) {
    const char *joined = c_prefix_from(declarer->arena, arena_format(declarer->arena, "%s_%s", scope, name));
    const char *chosen = joined;
    for (unsigned number = 2;
         is_defined(declarer, chosen) || is_reserved_in_c(chosen) || module_find_symbol(declarer->module, chosen);
         number++)
        chosen = arena_format(declarer->arena, "%s_%u", joined, number);
    map_set(&declarer->names, chosen, strlen(chosen), declarer);
    return chosen;
}

static const char *spell_type(Declarer *declarer, const Type *type, const char *scope, const char *role);

// Parameters or fields, with a separator between them. Their types come first, so that no name hides one.
static const char *declare_members(Declarer *declarer, const char *scope, const Ports *members, const char *role,
                                   const char *separator) {
    Arena *arena = declarer->arena;
    const char **types = NEW_ARRAY(arena, const char *, members->count);
    const char **names = NEW_ARRAY(arena, const char *, members->count);
    Table taken = {.arena = arena};
    for (size_t i = 0; i < members->count; i++) {
        const Port *member = &members->items[i];
        names[i] = c_parameter_name(&taken, member->name ? member->name : arena_format(arena, "%s%zu", role, i), role);
        types[i] = spell_type(declarer, member->type, scope, names[i]);
    }
    Buffer text = {.arena = arena};
    for (size_t i = 0; i < members->count; i++) {
        while (map_get(&declarer->names, names[i], strlen(names[i])))
            names[i] = c_parameter_name(&taken, names[i], role);
        buffer_print(&text, "%s%s%s", i ? separator : "", types[i], names[i]);
    }
    return buffer_string(&text);
}

static void define_struct(Declarer *declarer, const char *name, const Ports *fields) {
    const char *body = declare_members(declarer, name, fields, "field", ";\n    ");
    buffer_print(declarer->text, "\ntypedef struct %s {\n    %s;\n} %s;\n", name, body, name);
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
            ARRAY_PUSH(declarer->arena, &fields,
                       (Port){anonymous ? NULL : type->field_names[i], .type = type->fields[i]});
        define_struct(declarer, name, &fields);
    }
    map_set(&declarer->types, arena_copy(declarer->arena, &type, 1, sizeof(const Type *)), sizeof(const Type *),
            (void *)name);
    return name;
}

// What stands before the name in a declaration.
static const char *spell_type(Declarer *declarer, const Type *type, const char *scope, const char *role) {
    if (type->kind != TYPE_SCALAR) return arena_format(declarer->arena, "%s ", type_name(declarer, type, scope, role));
    if (element_is_pointer(type->element)) return "void *";
    return arena_format(declarer->arena, "%s ", c_element(declarer->arena, type->element));
}

static void declare_function(Declarer *declarer, const Function *function) {
    const char *name = function->symbol.name, *result = "void ";
    const Ports *results = &function->results;
    if (results->count == 1) result = spell_type(declarer, results->items[0].type, name, "result");
    if (results->count > 1) {
        const char *all = new_type_name(declarer, name, "result");
        define_struct(declarer, all, results);
        result = arena_format(declarer->arena, "%s ", all);
    }
    const char *parameters = declare_members(declarer, name, &function->parameters, "argument", ", ");
    buffer_print(declarer->text, "\n%s%s(%s);\n", result, name, *parameters ? parameters : "void");
}

static void declare_data(Declarer *declarer, const Global *global) {
    const Type *element = global->element;
    const char *qualifier = global->writable ? "" : "const ";
    size_t count = element ? global->size / type_bytes(element) : global->size;
    const char *array = arena_format(declarer->arena, count ? "%s[%zu]" : "%s[]", global->symbol.name, count);
    if (element && element_is_pointer(element->element))
        buffer_print(declarer->text, "\nextern void *%s%s;\n", qualifier, array);
    else
        buffer_print(declarer->text, "\nextern %s%s %s;\n", qualifier,
                     element ? c_element(declarer->arena, element->element) : "unsigned char", array);
}

void declare_exports(Buffer *text, const Image *image, const bool *declared, const Table *defined) {
    Arena *arena = image->module->scratch;
    Declarer declarer = {(Module *)image->module,  arena, text, defined, .names = {.arena = arena},
                         .types = {.arena = arena}};
    for (size_t i = 0; i < image->symbols.count; i++) {
        const Symbol *symbol = image->symbols.items[i].symbol;
        const Function *function = symbol->function;
        if (symbol->linkage != LINKAGE_EXPORTED || declared[symbol->id]) continue;
        if (!has_c_name(symbol) || is_defined(&declarer, symbol->name) ||
            (function && (has_mask(&function->parameters) || has_mask(&function->results)))) {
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
