#include "driver/port.h"

#include "import/wording.h"
#include "output/description.h"

static const Element elements[] = {
    [INGOT_TYPE_BOOL] = ELEMENT_BOOL,     [INGOT_TYPE_INT8] = ELEMENT_I8,     [INGOT_TYPE_INT16] = ELEMENT_I16,
    [INGOT_TYPE_INT32] = ELEMENT_I32,     [INGOT_TYPE_INT64] = ELEMENT_I64,   [INGOT_TYPE_UINT8] = ELEMENT_U8,
    [INGOT_TYPE_UINT16] = ELEMENT_U16,    [INGOT_TYPE_UINT32] = ELEMENT_U32,  [INGOT_TYPE_UINT64] = ELEMENT_U64,
    [INGOT_TYPE_FLOAT16] = ELEMENT_F16,   [INGOT_TYPE_FLOAT32] = ELEMENT_F32, [INGOT_TYPE_FLOAT64] = ELEMENT_F64,
    [INGOT_TYPE_BFLOAT16] = ELEMENT_BF16,
};

static bool is_supported(ingot_type type) {
    return type != INGOT_TYPE_UNSUPPORTED && (size_t)type < COUNT_OF(elements);
}

const char *ingot_type_name(ingot_type type) {
    return is_supported(type) ? element_public_name(elements[type]) : "unsupported";
}

Element element_of_type(ingot_type type) { return elements[type]; }

size_t ingot_type_size(ingot_type type) { return is_supported(type) ? element_bytes(elements[type]) : 0; }

PortList ports_from_declared(Arena *arena, const DeclaredPort *ports, size_t count) {
    PortList list = {NEW_ARRAY(arena, ingot_port, count), count};
    for (size_t i = 0; i < count; i++) list.items[i].declared = ports[i];
    return list;
}

PortList ports_from_ir(Arena *arena, const Ports *ports) {
    PortList list = {NEW_ARRAY(arena, ingot_port, ports->count), ports->count};
    for (size_t i = 0; i < list.count; i++) {
        const Type *type = ports->items[i].type;
        DeclaredPort *port = &list.items[i].declared;
        *port = (DeclaredPort){.name = ports->items[i].name ? ports->items[i].name : "",
                               .type_name = element_name(type->element),
                               .has_element = true,
                               .element = type->element,
                               .scaling = ports->items[i].scaling,
                               .rank = type_rank(type)};
        for (int axis = 0; axis < port->rank; axis++) port->sizes[axis] = type_dimension(type, axis);
    }
    return list;
}

PortList ports_copy(Arena *arena, PortList ports) {
    ports.items = arena_copy(arena, ports.items, ports.count, sizeof *ports.items);
    for (size_t i = 0; i < ports.count; i++) {
        DeclaredPort *port = &ports.items[i].declared;
        port->name = arena_copy_string(arena, port->name);
    }
    return ports;
}

const char *ingot_port_name(const ingot_port *port) { return port->declared.name; }

bool ingot_port_answers_to(const ingot_port *port, const char *name) {
    const char *alias = port->declared.alias;
    return names_one_tensor(port->declared.name, name) || (alias && names_one_tensor(alias, name));
}

ingot_type ingot_port_type(const ingot_port *port) {
    for (ingot_type type = INGOT_TYPE_BOOL; port->declared.has_element && is_supported(type); type++)
        if (elements[type] == port->declared.element) return type;
    return INGOT_TYPE_UNSUPPORTED;
}

const char *ingot_port_type_name(const ingot_port *port) {
    ingot_type type = ingot_port_type(port);
    return is_supported(type) ? ingot_type_name(type) : port->declared.type_name;
}

float ingot_port_scale(const ingot_port *port) { return port->declared.scaling.scale; }

int64_t ingot_port_zero_point(const ingot_port *port) { return port->declared.scaling.zero; }

int ingot_port_rank(const ingot_port *port) { return port->declared.rank; }

static bool has_axis(const ingot_port *port, int axis) { return axis >= 0 && axis < port->declared.rank; }

int64_t ingot_port_dimension(const ingot_port *port, int axis) {
    return has_axis(port, axis) ? port->declared.sizes[axis] : -1;
}

const char *ingot_port_dimension_name(const ingot_port *port, int axis) {
    return has_axis(port, axis) ? port->declared.size_names[axis] : NULL;
}
