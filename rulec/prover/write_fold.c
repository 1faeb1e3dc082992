// write_fold FILE: writes `fold_builtin`, with a case for the C code of each builtin that needs only its
// arguments.
#include "typed.h"

#include <stdio.h>

static bool is_pure(const Builtin *builtin) {
    return !strchr(builtin->parameters, 'v') && !strstr(builtin->code, "$m->") && !strstr(builtin->code, "memory_");
}

static void write_code(FILE *out, const Builtin *builtin) {
    for (const char *c = builtin->code; *c; c++) {
        if (*c != '$') {
            (void)fputc(*c, out);
        } else if (is_digit(*++c)) {
            char letter = builtin->parameters[*c - '0'];
            (void)fprintf(out, "arguments[%c].%s", *c,
                          letter == 'l'          ? "list"
                          : strchr("TS", letter) ? "type"
                                                 : "number");
        } else {
            (void)fputs(*c == 'm'   ? "module"
                        : *c == 'e' ? "element"
                        : *c == 'n' ? "arguments[0].type->lanes"
                                    : "_any",
                        out);
        }
    }
}

static const char *assignment(char result) {
    switch (result) {
    case 'l': return "list = ((";
    case 'b': return "number = scalar_from_bool((";
    case 'i':
    case 'n': return "number = scalar_from_integer(element, (int64_t)(";
    default: return "number = ((";
    }
}

int main(int argc, char **argv) {
    FILE *out = argc == 2 ? fopen(argv[1], "w") : NULL;
    if (!out) return 1;
    (void)fputs(
        "#include \"prover/formula.h\"\n\n"
        "bool fold_builtin(Module *module, const Builtin *builtin, Element element, const Concrete *arguments,\n"
        "                  Concrete *result) {\n"
        "switch (builtin - builtin_at(0)) {\n",
        out);
    for (size_t i = 0; builtin_at(i); i++) {
        if (!is_pure(builtin_at(i))) continue;
        (void)fprintf(out, "case %zu: result->%s", i, assignment(builtin_at(i)->result));
        write_code(out, builtin_at(i));
        (void)fputs(")); return true;\n", out);
    }
    (void)fputs("default: return false;\n}\n}\n", out);
    return fclose(out) != 0;
}
