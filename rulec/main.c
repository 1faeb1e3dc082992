// rulec FOLDER TABLE... FILE: compiles FILE, which may use the ops of the tables, to C in FOLDER.
#include "emit.h"

#include <errno.h>
#include <stdio.h>

typedef struct Command {
    Session *session;
    const char *folder;
    char **paths;
    int path_count;
} Command;

static bool file_holds(const char *path, const Buffer *text) {
    FILE *stream = fopen(path, "rb");
    if (!stream) return false;
    uint8_t *bytes = arena_allocate_uninitialized(text->arena, text->size + 1, 1);
    size_t size = fread(bytes, 1, text->size + 1, stream);
    (void)fclose(stream);
    return size == text->size && !memcmp(bytes, text->bytes, size);
}

// A file that would not change keeps its time, so that what includes it is not compiled again.
static void write_output(const Command *command, const Output *output) {
    const char *path = arena_format(&command->session->arena, "%s/%s", command->folder, output->name);
    if (file_holds(path, &output->text)) return;
    FILE *stream = fopen(path, "wb");
    if (!stream) session_fail(command->session, "%s: error: %s", path, strerror(errno));
    bool written = fwrite(output->text.bytes, 1, output->text.size, stream) == output->text.size;
    if (!fclose(stream) && written) return;
    int error = errno;
    (void)remove(path);
    session_fail(command->session, "%s: error: %s", path, strerror(error));
}

static void run(void *context) {
    const Command *command = context;
    Program program = {.arena = &command->session->arena};
    for (int i = 0; i < command->path_count; i++) parse_file(&program, command->paths[i]);
    Outputs outputs = {0};
    if (program.tables.count && !program.groups.count) emit_table(&program, ARRAY_LAST(&program.tables), &outputs);
    EACH_ITEM (RuleGroup *, group, program.groups) {
        TypedRules rules = {0};
        EACH_ITEM (Rule, rule, (*group)->rules) ARRAY_PUSH(program.arena, &rules, check_rule(&program, rule));
        check_termination(&program, *group, &rules);
        emit_rules(&program, *group, &rules, &outputs);
    }
    EACH_ITEM (Output *, output, outputs) write_output(command, *output);
}

int main(int argc, char **argv) {
    if (argc < 3) {
        (void)fputs("usage: rulec FOLDER [TABLE.ops...] FILE\n", stderr);
        return 2;
    }
    Command command = {session_create(), argv[1], argv + 2, argc - 2};
    bool succeeded = command.session && session_attempt(command.session, run, &command);
    if (!succeeded) (void)fprintf(stderr, "%s\n", command.session ? command.session->message : "out of memory");
    session_destroy(command.session);
    return !succeeded;
}
