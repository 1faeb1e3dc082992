// Every machine op of every target, at every type and with random registers, forms and attributes, is written both as
// an object and as a listing. GNU as must make the same bytes of the listing. It must also take the listings of
// random programs when it is told to know no more than their level's instructions.
#include "assembler.h"
#include "random_program.h"
#include "runner.h"
#include "signatures.h"
#include "support.h"

#include "codegen/assembly.h"
#include "codegen/passes.h"
#include "driver/passes.h"
#include "ir/builder.h"
#include "target/targets.h"

#include <string.h>

enum { SAMPLES = 12, TRIES = 400, FORM_DEPTH = 3, PROGRAMS = 30 };

typedef struct Sampler {
    Emitter *emitter;
    Module *module;
    const InstructionSet *set;
    Signatures forms;
    uint64_t seed;
} Sampler;

static size_t random_below(Sampler *sampler, size_t limit) { return (size_t)(random_next(&sampler->seed) % limit); }

static Register random_register(Sampler *sampler, RegisterClass class, RegisterSet allowed) {
    if (!allowed) allowed = sampler->module->machine_registers[class].allocatable;
    for (;;) {
        size_t number = random_below(sampler, CLASS_SIZE);
        if (allowed & ONLY(number)) return REGISTER(class, number);
    }
}

static RegisterClass class_of(Sampler *sampler, const Type *type) {
    return sampler->set->class_of(&sampler->module->traits, type);
}

static bool is_jump_table(const Op *op) {
    return op->flags & OP_FLAG_TERMINATOR && op->attribute_count && op->attributes[0].kind == ATTRIBUTE_LIST;
}

// An operand whose `parts` are the operands of the signature's op.
static Operand random_tree(Sampler *sampler, const Signature *signature, int depth) {
    Arena *arena = sampler->module->arena;
    const Op *op = signature->op;
    Value *value = NEW(arena, Value);
    *value = (Value){.op = op, .type = signature->result, .operand_count = (uint32_t)op->operand_count};
    value->attributes = NEW_ARRAY(arena, Attribute, op->attribute_count);
    random_attributes(sampler->module, signature, value->attributes, &sampler->seed);

    Operand *parts = NEW_ARRAY(arena, Operand, op->operand_count);
    for (size_t i = 0; i < op->operand_count; i++) {
        const Type *type = signature->operands[i];
        RegisterSet allowed = sampler->module->machine_constraints[op->code - OP_COUNT].operands[i];
        const Signature *form = depth < FORM_DEPTH && random_below(sampler, 2)
                                    ? random_signature(&sampler->forms, type, &sampler->seed)
                                    : NULL;
        if (form) {
            parts[i] = random_tree(sampler, form, depth + 1);
        } else {
            Value *leaf = arena_copy(arena, &(Value){.type = type}, 1, sizeof(Value));
            parts[i] = (Operand){leaf, random_register(sampler, class_of(sampler, type), allowed), NULL};
        }
    }
    return (Operand){value, NO_REGISTER, parts};
}

// False if the encoder refuses the choice of forms. It fails without `session_attempt`, which would release the
// scratch memory that the emitter holds.
static bool try_to_encode(Sampler *sampler, const Instruction *instruction) {
    Session *session = sampler->module->session;
    jmp_buf handler, *outer = session->handler;
    session->handler = &handler;
    if (setjmp(handler)) {
        session->handler = outer;
        return false;
    }
    if (value_has(instruction->value, OP_FLAG_TERMINATOR)) {
        Label label = label_create(sampler->emitter);
        emit_label(sampler->emitter, label);
        if (is_jump_table(instruction->value->op))
            sampler->set->jump_table(sampler->emitter, instruction, (Label[]){label, label}, 2);
        else
            sampler->set->branch(sampler->emitter, instruction, random_below(sampler, 2), label);
    } else {
        sampler->set->encode(sampler->emitter, instruction);
    }
    session->handler = outer;
    return true;
}

static bool sample(Sampler *sampler, const Signature *signature) {
    const Constraints *constraints = &sampler->module->machine_constraints[signature->op->code - OP_COUNT];
    Operand tree = random_tree(sampler, signature, is_jump_table(signature->op) ? FORM_DEPTH : 0);
    Instruction instruction = {.value = tree.value, .operands = tree.parts};
    const Type *result = signature->result;
    for (size_t i = 0; i < result->field_count; i++)
        instruction.results[i] =
            random_register(sampler, class_of(sampler, result->fields[i]), constraints->results[i]);
    if (constraints->paired) {
        instruction.results[1] &= ~1;
        instruction.results[0] = instruction.results[1] | 1;
    }
    sampler->emitter->carry_is_live = random_below(sampler, 2);
    if (constraints->tied) {
        size_t tied;
        do tied = random_below(sampler, signature->op->operand_count);
        while (!(constraints->tied & OPERAND(tied)));
        if (tree.parts[tied].reg == NO_REGISTER) return false;
        instruction.results[0] = tree.parts[tied].reg;
    } else if (result->kind != TYPE_VOID && result->kind != TYPE_STRUCT) {
        instruction.results[0] = random_register(sampler, class_of(sampler, result), constraints->results[0]);
    }
    Register *temporary = instruction.temporaries;
    for (RegisterClass class = 0; class < CLASS_COUNT; class ++)
        for (int i = 0; i < constraints->temporaries[class]; i++) *temporary++ = random_register(sampler, class, 0);
    return try_to_encode(sampler, &instruction);
}

static void sample_moves(Sampler *sampler) {
    Signatures copies = {0};
    signatures_find(sampler->module, &generic_ops[OP_CONST], &copies);
    for (size_t i = 0; i < copies.count * SAMPLES; i++) {
        const Type *type = copies.items[i / SAMPLES].result;
        if (class_of(sampler, type) == CLASS_COUNT) continue;
        Location sides[2];
        for (size_t side = 0; side < 2; side++)
            sides[side] = i % 3 == side ? on_stack((int32_t)random_below(sampler, 8) * 32)
                                        : in_register(random_register(sampler, class_of(sampler, type), 0));
        sampler->set->move(sampler->emitter, type, sides[0], sides[1]);
    }
}

static void sample_frames(Sampler *sampler) {
    const Frame *own = sampler->emitter->frame;
    for (int32_t bytes = 0; bytes < 100000; bytes = 8 * bytes + 16) {
        Frame frame = {.local_bytes = bytes, .makes_calls = true};
        for (size_t i = 0; i < CLASS_COUNT; i++)
            frame.saved[i] = sampler->module->target->abi->preserved[i] & random_next(&sampler->seed);
        sampler->emitter->frame = &frame;
        sampler->set->enter(sampler->emitter);
        sampler->set->leave(sampler->emitter);
    }
    sampler->emitter->frame = own;
}

static void emit_gap(Emitter *emitter, size_t bytes) {
    memset(buffer_extend(&emitter->code, bytes), 0, bytes);
    emit_text(emitter, ".skip %zu", bytes);
}

// A plain jump if `branch` is null.
static void jump_over(Emitter *emitter, const InstructionSet *set, const Instruction *branch, size_t gap, bool back) {
    Label label = label_create(emitter);
    if (back) emit_label(emitter, label);
    if (back) emit_gap(emitter, gap);
    if (branch)
        set->branch(emitter, branch, true, label);
    else
        set->jump(emitter, label);
    if (!back) emit_gap(emitter, gap);
    if (!back) emit_label(emitter, label);
}

static bool is_branch_on_word(const Module *module, const Signature *signature) {
    return signature->op->flags & OP_FLAG_TERMINATOR && !is_jump_table(signature->op) &&
           register_bytes(signature->operands[0]) == module->traits.pointer_bytes;
}

// Jumps on both sides of each distance at which some target needs a longer form.
static void sample_distances(Sampler *sampler, const Signatures *signatures) {
    static const int powers[] = {7, 8, 11, 12, 15, 16, 20};
    const Signature *each = signatures->items;
    while (!is_branch_on_word(sampler->module, each)) each++;
    Operand tree = random_tree(sampler, each, FORM_DEPTH);
    Instruction branch = {.value = tree.value, .operands = tree.parts};
    for (size_t i = 0; i < COUNT_OF(powers) - !wants_every_case(); i++) {
        for (size_t gap = ((size_t)1 << powers[i]) - 24; gap <= (size_t)1 << powers[i]; gap += 4)
            for (int kind = 0; kind < 4; kind++)
                jump_over(sampler->emitter, sampler->set, kind / 2 ? &branch : NULL, gap, kind % 2);
    }
}

// A target whose `enter` emits the samples, which is how they get a real emitter.
typedef struct SampledTarget {
    Target target;
    InstructionSet set;
    const InstructionSet *real;
    bool is_richest;
    bool *typed; // by op: whether it has a signature at some level
} SampledTarget;

static void emit_samples(Emitter *emitter) {
    Module *module = emitter->module;
    const SampledTarget *sampled = (const SampledTarget *)module->target;
    Sampler sampler = {emitter, module, sampled->real, .seed = 1};
    Signatures signatures = {0};
    for (const Op *op = sampler.set->ops; op < sampler.set->ops + sampler.set->op_count; op++) {
        Signatures *list = op->flags & OP_FLAG_FORM ? &sampler.forms : &signatures;
        size_t before = list->count;
        signatures_find(module, op, list);
        sampled->typed[op->code - OP_COUNT] |= list->count > before;
    }
    for (const Signature *each = signatures.items; each < signatures.items + signatures.count; each++) {
        int encoded = 0;
        for (int i = 0; i < TRIES && encoded < SAMPLES; i++) encoded += sample(&sampler, each);
        if (!encoded && sampled->is_richest)
            fail_msg("%s has no encoding at %s", each->op->name, type_text(module, each->result));
    }
    sample_moves(&sampler);
    sample_frames(&sampler);
    if (sampled->is_richest) sample_distances(&sampler, &signatures);
}

// GNU as would pad the text of riscv64 to a whole word with an instruction, and the linker with zeros.
static void end_samples(Emitter *emitter) { emit_alignment(emitter, 4); }

static void add_empty_function(Module *module) {
    Function *function = module_add_function(module, "samples", LINKAGE_EXPORTED);
    function->stage = STAGE_SCALAR;
    Builder builder = builder_at_end(function_entry(function));
    build_return(&builder, NULL, 0);
    select_instructions(function);
    allocate_registers(function);
}

// The samples may have ops of a later level.
static void check_samples(Module *module, const Toolchain *toolchain, bool *typed) {
    const Target *target = toolchain->target;
    SampledTarget sampled = {*target, *target->instructions, target->instructions, toolchain <= toolchain->richest,
                             typed};
    sampled.target.instructions = &sampled.set;
    sampled.set.enter = emit_samples;
    sampled.set.leave = end_samples;
    target_configure(module, &sampled.target, toolchain->level);
    module_add_global(module, SOME_SYMBOL, LINKAGE_LOCAL, 64, 64);
    add_empty_function(module);
    // Linking brings in the relocations. Some assemblers pad the end of the text, as `end.o` does for both.
    assemble_listing(emit_module(module, true), toolchain->richest,
                     "echo '.balign 64; .quad 0' | ${tools}as --noexecstack -o end.o || exit\n"
                     "for x in ours theirs; do\n"
                     "    ${tools}ld -e samples $x.o end.o -o $x && ${tools}objcopy -O binary $x $x.bin || exit\n"
                     "done\n"
                     "cmp ours.bin theirs.bin && exit\n"
                     "for x in ours theirs; do ${tools}objdump -d $x | cut -f2- > $x.txt; done\n"
                     "diff ours.txt theirs.txt | head -n 40; exit 1");
}

// Targets that share an op table stand side by side.
static void listings_assemble_to_the_same_bytes(Module *module) {
    bool *typed = NULL;
    size_t levels_left = 0;
    for (size_t i = 0; target_at(i); i++) {
        const InstructionSet *set = target_at(i)->instructions;
        if (!typed) typed = NEW_ARRAY(module->arena, bool, set->op_count);
        levels_left += set->level_count;
        EACH_LISTED_TOOLCHAIN(toolchain) {
            if (toolchain->target != target_at(i)) continue;
            check_samples(module_create(module->session), toolchain, typed);
            levels_left--;
        }
        if (target_at(i + 1) && target_at(i + 1)->instructions->ops == set->ops) continue;
        for (size_t k = 0; !levels_left && k < set->op_count; k++)
            if (!typed[k]) fail_msg("%s has no signature", set->ops[k].name);
        typed = NULL;
        levels_left = 0;
    }
}

static void programs_keep_to_their_level(Module *first) {
    EACH_LISTED_TOOLCHAIN(toolchain) {
        for (uint64_t seed = 1; seed <= (wants_every_case() ? 10 * PROGRAMS : PROGRAMS); seed++) {
            Module *module = toolchain_module(toolchain, first->session);
            module->relaxed = seed % 2;
            random_program(module, seed, DIALECT_FULL);
            run_passes(module, passes, pass_count, false);
            assemble_listing(emit_module(module, true), toolchain, "true");
        }
    }
}

static void jump_too_far(Emitter *emitter) {
    const InstructionSet *set = emitter->module->target->instructions;
    jump_over(emitter, set, NULL, (size_t)(strcmp(set->name, "arm64") ? 32 : 128) << 20, false);
}

static void compile_far_jump(Module *module) {
    Target target = *module->target;
    InstructionSet set = *target.instructions;
    set.enter = jump_too_far;
    target.instructions = &set;
    target_configure(module, &target, set.levels);
    add_empty_function(module);
    emit_module(module, false);
}

// The other targets reach 2 GB or more.
static void jumps_out_of_reach_are_refused(Module *first) {
    static const char *const names[] = {"arm64", "ppc64le"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Module *module = module_create(first->session);
        module->target = target_find(first->session, names[i]);
        assert_refused(module, compile_far_jump, "function samples: the code is too large for a jump of");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {MODULE_TEST(listings_assemble_to_the_same_bytes),
                                       MODULE_TEST(programs_keep_to_their_level),
                                       MODULE_TEST(jumps_out_of_reach_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
