// Images that are put together by hand, for machines of either word size and byte order, are written out and given to
// GNU binutils, or loaded and called.
#include "support.h"

#include "base/integer.h"
#include "codegen/assembly_name.h"
#include "output/elf.h"
#include "output/listing.h"
#include "output/loader.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#define REQUIRE_AMD64_HOST() ((void)0)
#else
#define REQUIRE_AMD64_HOST() skip()
#endif

// ---- Targets

static bool apply_relative(uint8_t *place, uint64_t from, uint64_t to) {
    write_integer(place, 4, false, to - from);
    return (int64_t)(to - from) == (int32_t)(to - from);
}

static void write_far_jump(uint8_t *bytes, uint64_t address) {
    memcpy(bytes, (uint8_t[]){0xff, 0x25, 0, 0, 0, 0}, 6); // jmp *0(%rip)
    write_integer(bytes + 6, 8, false, address);
}

static const InstructionSet instructions = {.relocations = (const RelocationKind[]){{.apply = apply_relative}},
                                            .function_alignment = 1,
                                            .comment = "#",
                                            .write_far_jump = write_far_jump};

typedef struct Machine {
    int pointer_bytes;
    bool big_endian;
    ElfFormat format;
    const char *relocation; // as readelf names it
} Machine;

static const Machine machines[] = {
    {8, false, {.machine = 62, .relocation_types = (const uint32_t[]){2}}, "R_X86_64_PC32"},
    {4, false, {.machine = 3, .relocation_types = (const uint32_t[]){2}, .addends_in_place = true}, "R_386_PC32"},
    {8, true, {.machine = 22, .relocation_types = (const uint32_t[]){5}}, "R_390_PC32"},
    {4, true, {.machine = 20, .relocation_types = (const uint32_t[]){26}}, "R_PPC_REL32"},
};
static const Machine *const amd64 = &machines[0], *const i386_machine = &machines[1];

// ---- Images

static Image *create_image(Session *session, const Machine *machine) {
    Module *module = module_create(session);
    module->traits = (Traits){.pointer_bytes = machine->pointer_bytes, .big_endian = machine->big_endian};
    Target *target = NEW(module->arena, Target);
    *target = (Target){.name = "test", .instructions = &instructions, .elf = &machine->format};
    Image *image = NEW(module->arena, Image);
    *image = (Image){.module = module, .target = target, .symbol_indices = NEW_ARRAY(module->arena, uint32_t, 16)};
    for (SectionKind kind = 0; kind < SECTION_COUNT; kind++) image->sections[kind].alignment = 1;
    return image;
}

static void place(Image *image, const Symbol *symbol, SectionKind kind, size_t size, size_t alignment) {
    PlacedSymbol placed = {.symbol = symbol, .section = kind, .size = size};
    if (kind != SECTION_UNDEFINED) {
        Section *section = &image->sections[kind];
        placed.offset = (size_t)round_up((int64_t)section->size, (int64_t)alignment);
        *section = (Section){placed.offset + size, (size_t)larger((int64_t)section->alignment, (int64_t)alignment)};
    }
    image->symbol_indices[symbol->id] = (uint32_t)image->symbols.count;
    ARRAY_PUSH(image->module->arena, &image->symbols, placed);
}

static Global *add_global(Image *image, const char *name, Linkage linkage, SectionKind kind, size_t size,
                          size_t align) {
    Global *global = module_add_global((Module *)image->module, name, linkage, size, align);
    place(image, &global->symbol, kind, size, align);
    return global;
}

// Byte i is 3 i. `recipe` counts the calls.
static void produce_weights(const Global *global, uint8_t *destination) {
    for (size_t i = 0; i < global->size; i++) destination[i] = (uint8_t)(3 * i);
    ++*(int *)global->recipe;
}

static Global *add_weights(Image *image, const char *name, size_t size) {
    Global *weights = add_global(image, name, LINKAGE_LOCAL, SECTION_READ_ONLY, size, 64);
    weights->produce = produce_weights;
    weights->recipe = NEW(image->module->arena, int);
    return weights;
}

static const Symbol *find(const Image *image, const char *name) { return module_find_symbol(image->module, name); }
static int times_produced(const Image *image, const char *name) { return *(int *)find(image, name)->global->recipe; }

// `int compute(void)` returns `outside(weights[5] + counter + ++calls)`, which is `outside(116)` at first.
static Image *program(Session *session, const Machine *machine) {
    static const uint8_t text[] = {
        0x0f, 0xb6, 0x3d, 0, 0, 0, 0, // movzbl
        0x03, 0x3d, 0,    0, 0, 0,    // addl
        0xff, 0x05, 0,    0, 0, 0,    // incl
        0x03, 0x3d, 0,    0, 0, 0,    // addl
        0xe9, 0,    0,    0, 0,       // jmp
    };
    Image *image = create_image(session, machine);
    Module *module = (Module *)image->module;
    image->text = text;
    place(image, &module_add_function(module, "compute", LINKAGE_EXPORTED)->symbol, SECTION_TEXT, sizeof text, 1);
    ARRAY_LAST(&image->symbols).listing = "\tmovzbl \"the weights\"+5(%rip), %edi\n\taddl counter(%rip), %edi\n"
                                          "\tincl calls(%rip)\n\taddl calls(%rip), %edi\n\tjmp outside\n";
    place(image, &module_add_function(module, "outside", LINKAGE_EXTERNAL)->symbol, SECTION_UNDEFINED, 0, 1);
    place(image, &module_add_function(module, "unused", LINKAGE_EXTERNAL)->symbol, SECTION_UNDEFINED, 0, 1);
    add_global(image, "greeting", LINKAGE_EXPORTED, SECTION_READ_ONLY, 3, 1)->bytes = (const uint8_t *)"hi";
    add_weights(image, "the weights", 70);
    add_global(image, "counter", LINKAGE_LOCAL, SECTION_DATA, 4, 4)->bytes = (const uint8_t *)"\x64\0\0";
    add_global(image, "calls", LINKAGE_LOCAL, SECTION_ZERO, 4, 4);

    const Relocation relocations[] = {{3, 0, find(image, "the weights"), 1},
                                      {9, 0, find(image, "counter"), -4},
                                      {15, 0, find(image, "calls"), -4},
                                      {21, 0, find(image, "calls"), -4},
                                      {26, 0, find(image, "outside"), -4}};
    for (size_t i = 0; i < COUNT_OF(relocations); i++) ARRAY_PUSH(module->arena, &image->relocations, relocations[i]);
    return image;
}

// ---- Files and tools

static void remove_folder(void *folder) {
    char command[64];
    snprintf(command, sizeof command, "rm -r %s", (char *)folder);
    assert_int_equal(system(command), 0);
}

static const char *make_folder(Module *module) {
    static const char pattern[] = "/tmp/ingot-XXXXXX";
    char *folder = memcpy(session_defer(module->session, sizeof pattern, remove_folder), pattern, sizeof pattern);
    assert_non_null(mkdtemp(folder));
    return folder;
}

static void write_to_file(void *file, const void *bytes, size_t size) {
    assert_int_equal(fwrite(bytes, 1, size, file), size);
}

static void save(const Image *image, void (*write)(const Image *, Sink), const char *folder, const char *name) {
    FILE *file = fopen(arena_format(image->module->arena, "%s/%s", folder, name), "wb");
    assert_non_null(file);
    write(image, (Sink){write_to_file, file});
    assert_int_equal(fclose(file), 0);
}

// What a command that must succeed prints, with each run of blanks as one. It may not print a warning.
static const char *shell(Module *module, const char *folder, const char *command) {
    FILE *pipe = popen(arena_format(module->arena, "cd %s && export LC_ALL=C && (%s) 2>&1", folder, command), "r");
    assert_non_null(pipe);
    Buffer output = {.arena = module->arena};
    for (int byte, previous = 0; (byte = getc(pipe)) != EOF; previous = byte)
        if (byte != ' ' || previous != ' ') buffer_append_byte(&output, (uint8_t)byte);
    const char *text = buffer_string(&output);
    if (pclose(pipe) || strstr(text, "arning") || strstr(text, "Error")) fail_msg("%s:\n%s", command, text);
    return text;
}

static void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part)) fail_msg("no '%s' in:\n%s", part, text);
}

// ---- Objects and listings

static void readelf_understands_every_kind_of_object(Module *module) {
    const char *folder = make_folder(module);
    for (const Machine *machine = machines; machine < machines + COUNT_OF(machines); machine++) {
        const Image *image = program(module->session, machine);
        save(image, write_elf, folder, "a.o");
        assert_int_equal(times_produced(image, "the weights"), 1);

        const char *text = shell(module, folder, "readelf --wide --all -x .rodata a.o");
        assert_contains(text, machine->pointer_bytes == 8 ? "ELF64" : "ELF32");
        assert_contains(text, machine->big_endian ? "big endian" : "little endian");
        assert_contains(text, machine->relocation);
        assert_contains(text, machine->format.addends_in_place ? "'.rel.text'" : "the weights + 1\n");
        assert_contains(text, ".note.GNU-stack");
        assert_contains(text, "00 30 FUNC GLOBAL DEFAULT 1 compute\n");
        assert_contains(text, "40 70 OBJECT LOCAL DEFAULT 2 the weights\n");
        assert_contains(text, "NOTYPE GLOBAL DEFAULT UND outside\n");
        assert_contains(text, "0x00000040 00030609 0c0f1215");
        assert_null(strstr(text, "unused"));
    }
}

static void constants_alone_make_no_writable_section(Module *module) {
    const char *folder = make_folder(module);
    Image *image = create_image(module->session, amd64);
    add_weights(image, "weights", 8);
    save(image, write_elf, folder, "a.o");
    const char *text = shell(module, folder, "readelf --wide --sections a.o");
    assert_contains(text, ".rodata");
    assert_null(strstr(text, " WA "));
    assert_null(strstr(text, ".rel"));
}

static void write_too_much(Module *module) {
    Image *image = create_image(module->session, i386_machine);
    add_weights(image, "weights", (size_t)INT32_MAX);
    write_elf(image, buffer_sink(&(Buffer){.arena = module->arena}));
}

static void a_32_bit_object_has_a_limit(Module *module) { assert_refused(module, write_too_much, "2 GiB"); }

static void an_object_links_and_runs(Module *module) {
    REQUIRE_AMD64_HOST();
    const char *folder = make_folder(module);
    save(program(module->session, amd64), write_elf, folder, "a.o");
    const char *text = shell(module, folder,
                             "echo 'int compute(void), printf(const char *, ...); extern const char greeting[];"
                             "int outside(int x) { return 2 * x; }"
                             "int main(void) { printf(\"%s %d.\", greeting, compute()); }' |"
                             "cc -x c - -x none a.o -o a && ./a && readelf --wide --segments a");
    assert_contains(text, "hi 232.");
    assert_contains(text, "GNU_STACK");
    assert_null(strstr(text, "RWE"));
}

static void ld_finds_addends_in_place(Module *module) {
    REQUIRE_AMD64_HOST();
    const char *folder = make_folder(module);
    save(program(module->session, i386_machine), write_elf, folder, "a.o");
    assert_contains(shell(module, folder, "ld -m elf_i386 -e compute --defsym outside=0x1234 a.o -o a && objdump -d a"),
                    "jmp 1234 <outside>");
}

static void a_listing_assembles_to_the_same_program(Module *module) {
    REQUIRE_AMD64_HOST();
    const char *folder = make_folder(module);
    Image *image = program(module->session, amd64);
    add_weights(image, "a\n\t.error \"line\" \\", 100001);
    add_weights(image, ".text", 0);
    add_weights(image, "%rax", 2);
    add_weights(image, "", 1);
    save(image, write_listing, folder, "b.s");
    assert_int_equal(times_produced(image, "the weights"), 1);
    save(image, write_elf, folder, "a.o");
    const char *text = shell(module, folder,
                             "as b.s -o b.o && for x in a b; do ld -e compute --defsym outside=0x1234 $x.o -o $x &&"
                             "objcopy -O binary -R .note.gnu.property $x $x.bin; done && cmp a.bin b.bin &&"
                             "readelf --wide --syms b.o");
    assert_contains(text, "30 FUNC GLOBAL DEFAULT 1 compute\n");
    assert_contains(text, " a#0a#09.error #22line#22 #5c\n");
}

static void a_listing_has_words_in_the_byte_order_of_its_target(Module *module) {
    Image *image = create_image(module->session, &machines[2]);
    add_weights(image, "weights", 5);
    Buffer text = {.arena = module->arena};
    write_listing(image, buffer_sink(&text));
    assert_contains(buffer_string(&text), "weights:\n\t.long 0x00030609\n\t.byte 0x0c\n");
}

static void spell_exported_quote(Module *module) {
    assembly_name(module->arena, &(Symbol){.name = "a\"b", .linkage = LINKAGE_EXPORTED});
}

static void a_listing_never_renames_what_others_link_to(Module *module) {
    assert_refused(module, spell_exported_quote, "cannot spell");
}

// ---- The loader

// As /proc/self/maps has them, such as "r-x"; "" where nothing is mapped.
static const char *permissions(Module *module, const void *address) {
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    const char *found = "";
    for (char line[4096], *next; fgets(line, sizeof line, maps);) {
        uintmax_t start = strtoumax(line, &next, 16), end = strtoumax(next + 1, &next, 16);
        if (start <= (uintptr_t)address && (uintptr_t)address < end) found = arena_string(module->arena, next + 1, 3);
    }
    fclose(maps);
    return found;
}

static int negate(int x) { return -x; }

static uintptr_t resolve_outside(void *address, const char *name) {
    assert_string_equal(name, "outside");
    return *(uintptr_t *)address;
}

// The C library is mapped near the image, and this program far from it.
static void loaded_code_reaches_its_data_and_functions_near_and_far(Module *module) {
    REQUIRE_AMD64_HOST();
    int (*const callees[])(int) = {abs, negate};
    for (size_t i = 0; i < COUNT_OF(callees); i++) {
        const Image *image = program(module->session, amd64);
        const LoadedImage *loaded = load_image(image, resolve_outside, &(uintptr_t){(uintptr_t)callees[i]});
        int (*compute)(void) = (int (*)(void))loaded_function(loaded, find(image, "compute"));
        assert_int_equal(compute(), callees[i](116));
        assert_int_equal(compute(), callees[i](117));
        assert_int_equal(times_produced(image, "the weights"), 1);
    }
}

static void pages_allow_only_what_they_must_until_the_session_ends(Module *module) {
    Session *session = session_create();
    Image *image = program(session, amd64);
    const Global *large = add_weights(image, "large", 3 << 20);
    const LoadedImage *loaded = load_image(image, resolve_outside, &(uintptr_t){(uintptr_t)negate});
    const uint8_t *code = loaded_address(loaded, find(image, "compute"));
    const uint8_t *last = (uint8_t *)loaded_address(loaded, &large->symbol) + large->size - 1;
    assert_string_equal(permissions(module, code), "r-x");
    assert_string_equal(permissions(module, last), "r--");
    assert_string_equal(permissions(module, loaded_address(loaded, find(image, "counter"))), "rw-");
    assert_string_equal(permissions(module, loaded_address(loaded, find(image, "calls"))), "rw-");
    assert_int_equal((uintptr_t)loaded->sections[SECTION_READ_ONLY] % (2 << 20), 0);
    assert_int_equal(*last, 253);
    session_destroy(session);
    assert_string_equal(permissions(module, code), "");
}

static void load_without_a_resolver(Module *module) { load_image(program(module->session, amd64), NULL, NULL); }

static void an_undefined_symbol_is_refused(Module *module) {
    assert_refused(module, load_without_a_resolver, "'outside' is not defined");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MODULE_TEST(readelf_understands_every_kind_of_object),
        MODULE_TEST(constants_alone_make_no_writable_section),
        MODULE_TEST(a_32_bit_object_has_a_limit),
        MODULE_TEST(an_object_links_and_runs),
        MODULE_TEST(ld_finds_addends_in_place),
        MODULE_TEST(a_listing_assembles_to_the_same_program),
        MODULE_TEST(a_listing_has_words_in_the_byte_order_of_its_target),
        MODULE_TEST(a_listing_never_renames_what_others_link_to),
        MODULE_TEST(loaded_code_reaches_its_data_and_functions_near_and_far),
        MODULE_TEST(pages_allow_only_what_they_must_until_the_session_ends),
        MODULE_TEST(an_undefined_symbol_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
