// The API's element types and ports, in terms of the IR's.
#ifndef INGOT_DRIVER_PORT_H
#define INGOT_DRIVER_PORT_H

#include "import/import.h"
#include "ingot.h"

struct ingot_port {
    DeclaredPort declared;
};

typedef struct PortList {
    ingot_port *items;
    size_t count;
} PortList;

// The type is supported.
Element element_of_type(ingot_type type);

PortList ports_from_declared(Arena *arena, const DeclaredPort *ports, size_t count);
// The ports have tensor types.
PortList ports_from_ir(Arena *arena, const Ports *ports);

// Of a list that `ports_from_ir` made.
PortList ports_copy(Arena *arena, PortList ports);

// Its sizes must all be known.
static inline size_t port_bytes(const DeclaredPort *port) {
    size_t bytes = element_bytes(port->element);
    for (int axis = 0; axis < port->rank; axis++) bytes *= (size_t)port->sizes[axis];
    return bytes;
}

static inline const ingot_port *port_at(const PortList *ports, size_t index) {
    return index < ports->count ? &ports->items[index] : NULL;
}

#endif
