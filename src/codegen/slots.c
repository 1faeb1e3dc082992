#include "codegen/slots.h"

#include "base/integer.h"
#include "codegen/machine.h"

// The stack pointer has only the ABI's alignment, so a stricter one is met by rounding the address up.
Value *reserve_in_frame(Builder *builder, const Value *cause, int64_t size, int64_t alignment) {
    Function *function = builder->block->function;
    const Type *pointer = type_scalar(function->module, ELEMENT_PTR);
    int64_t given = smaller(larger(alignment, 1), function->module->target->abi->stack_alignment);
    int64_t slack = larger(alignment, 1) - given;
    int64_t offset = round_up(function->machine->reserved_bytes, given);
    if (size < 0 || size > MAX_FRAME_BYTES || slack > MAX_FRAME_BYTES - size - offset)
        refuse_value(function, cause, "the stack frame would take 2 GB or more", "Keep large data outside the stack.");
    function->machine->reserved_bytes = (int32_t)(offset + slack + size);
    Attribute start = attribute_integer(offset + slack);
    Value *address = build(builder, OP_STACK_ADDRESS, pointer, NULL, 0, &start);
    return slack ? build_binary(builder, OP_AND, address, build_integer(builder, pointer, -alignment)) : address;
}

void place_slots(Function *function) {
    EACH_BLOCK (block, function) {
        EACH_VALUE (value, block) {
            if (!value_is(value, OP_SLOT)) continue;
            Builder builder = builder_before(value);
            value_replace(value, reserve_in_frame(&builder, value, value->attributes[SLOT_SIZE].integer,
                                                  value->attributes[SLOT_ALIGNMENT].integer));
            value_remove(value);
        }
    }
}
