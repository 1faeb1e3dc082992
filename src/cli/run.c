// `ingot run`: calls the model, then prints, saves or compares its outputs.
#include "call.h"
#include "npz.h"

#include <math.h>
#include <string.h>

// A float agrees if it is off by no more than these shares of the expected value and of the largest one, together.
static const Number relative_tolerance = 1e-3L, scale_tolerance = 1e-4L;

static bool operators_are_supported(const ingot_model *model) {
    for (size_t i = 0; i < ingot_model_operator_count(model); i++)
        if (!ingot_model_operator_is_supported(model, i)) return false;
    return true;
}

static void require_all_data(const Job *job) {
    Listing missing = {"", .separator = ", "};
    const char *first = NULL;
    for (size_t i = 0; i < job->ports.count; i++) {
        if (job->inputs[i].data.elements || job->inputs[i].state) continue;
        const char *name = shown(ingot_port_name(job->ports.items[i]));
        listing_add(&missing, format("'%s' (%s)", name, port_text(job->ports.items[i])));
        if (!first) first = name;
    }
    if (first)
        refuse("%s: no data is given for %s\nAdd '%s=FILE.npy' or '%s=1,2,3', or a .npz file keyed by input name.",
               job->arguments->model, missing.text, first, first);
}

// Shows the ends of a long run, and returns the index to go on with.
static size_t skip_middle(size_t index, size_t count, size_t kept, const char *gap) {
    if (count <= 2 * kept || index != kept) return index;
    fputs(gap, stdout);
    return count - kept;
}

static void print_range(const Array *array) {
    size_t least = 0, greatest = 0, not_numbers = 0;
    Number sum = 0;
    for (size_t i = 0; i < array->count; i++) {
        Number number = array_get(array, i);
        not_numbers += isnan(number) != 0;
        if (isnan(number)) continue;
        sum += number;
        if (!(number >= array_get(array, least))) least = i;
        if (!(number <= array_get(array, greatest))) greatest = i;
    }
    if (not_numbers < array->count)
        printf("  min %s at %zu, max %s at %zu, mean %.6Lg\n", array_element_text(array, least), least,
               array_element_text(array, greatest), greatest, sum / (array->count - not_numbers));
    if (not_numbers) printf("  %zu of %zu are nan\n", not_numbers, array->count);
}

// One line for each run of the last axis.
static void print_array(const Array *array) {
    enum { MOST_IN_FULL = 256, END_ROWS = 3, END_COLUMNS = 4 };
    printf("%s: %s\n", shown(array->name), array_text(array));
    if (!array->count) return;
    bool in_full = array->count <= MOST_IN_FULL;
    size_t columns = array->shape.rank ? (size_t)array->shape.sizes[array->shape.rank - 1] : 1;
    size_t rows = array->count / columns;
    for (size_t row = 0; row < rows; row++) {
        if (!in_full) row = skip_middle(row, rows, END_ROWS, "  ...\n");
        putchar(' ');
        for (size_t column = 0; column < columns; column++) {
            if (!in_full) column = skip_middle(column, columns, END_COLUMNS, " ...");
            printf(" %s", array_element_text(array, row * columns + column));
        }
        putchar('\n');
    }
    if (!in_full) print_range(array);
}

static void print_result(const Array *array) {
    printf("%s =", shown(array->name));
    for (size_t i = 0; i < array->count; i++) printf("%c%s", i ? ',' : ' ', array_element_text(array, i));
    putchar('\n');
}

static Number largest_finite(const Array *array) {
    Number largest = 0;
    for (size_t i = 0; i < array->count; i++) {
        Number magnitude = fabsl(array_get(array, i));
        if (isfinite(magnitude) && magnitude > largest) largest = magnitude;
    }
    return largest;
}

static Number error_between(Number got, Number expected) {
    if (got == expected || (isnan(got) && isnan(expected))) return 0;
    return isfinite(got) && isfinite(expected) ? fabsl(got - expected) : INFINITY;
}

// Reports the largest error. Returns what is wrong, or null if the two agree.
static const char *compare(const Array *got, const Array *expected) {
    const char *name = shown(got->name);
    if (!shape_fits(&got->shape, &expected->shape))
        return format("the output '%s' is expected as %s but is %s", name, array_text(expected), array_text(got));
    Number floor = scale_tolerance * largest_finite(expected), largest = 0;
    size_t wrong = 0, first_wrong = 0, worst = 0;
    for (size_t i = 0; i < got->count; i++) {
        Number wanted = array_get(expected, i), error = error_between(array_get(got, i), wanted);
        Number allowed = type_is_float(got->type) && isfinite(wanted) ? floor + relative_tolerance * fabsl(wanted) : 0;
        if (error > allowed && !wrong++) first_wrong = i;
        if (error > largest) {
            largest = error;
            worst = i;
        }
    }
    printf("%s: %s, largest error %.3Lg", name, wrong ? "differs" : "agrees", largest);
    if (largest > 0)
        printf(" at element %zu (%s, expected %s)", worst, array_element_text(got, worst),
               array_element_text(expected, worst));
    putchar('\n');
    if (!wrong) return NULL;
    return format("the output '%s' differs in %zu of %zu elements; element %zu is %s, expected %s", name, wrong,
                  got->count, first_wrong, array_element_text(got, first_wrong),
                  array_element_text(expected, first_wrong));
}

static Arrays read_expected(const Job *job, const char *path) {
    Ports ports = entry_outputs(job->entry);
    Arrays expected = data_read(path, &ports);
    if (!expected.count) refuse("%s: it holds no arrays\nSave the expected outputs under their names.", path);
    Ports declared = model_outputs(job->model);
    for (size_t i = 0; i < expected.count; i++) {
        size_t index = ports_require(&ports, ports_own_name(&declared, expected.items[i].name), path);
        expected.items[i].name = ingot_port_name(ports.items[index]);
    }
    return expected;
}

static void compare_all(Arrays outputs, Arrays expected) {
    const char *first_failure = NULL;
    for (const Array *got = outputs.items; got < outputs.items + outputs.count; got++) {
        bool compared = false;
        for (const Array *wanted = expected.items; wanted < expected.items + expected.count; wanted++) {
            if (strcmp(wanted->name, got->name) != 0) continue;
            const char *failure = compare(got, wanted);
            if (failure && !first_failure) first_failure = format("%s: %s", wanted->origin, failure);
            compared = true;
        }
        if (!compared) printf("%s: not compared, since nothing is expected of it\n", shown(got->name));
    }
    if (first_failure)
        refuse("%s\nCheck that these outputs belong to these inputs; --interpret gives a second opinion.",
               first_failure);
}

void command_run(Job *job) {
    const char *repeat = flag_value(job->arguments, FLAG_REPEAT), *save = flag_value(job->arguments, FLAG_SAVE);
    const char *expect = flag_value(job->arguments, FLAG_EXPECT);
    int64_t calls = repeat ? parse_count(repeat) : 1;
    if (calls < 1) refuse_flag_value(FLAG_REPEAT, repeat);
    // No one should have to find data only to learn that the model is refused.
    bool graph = ingot_model_has_graph(job->model);
    if (graph && operators_are_supported(job->model)) require_all_data(job);
    job_compile(job);
    if (graph) require_all_data(job); // with any seed or target
    Arrays expected = expect ? read_expected(job, expect) : (Arrays){0};
    Call call = call_prepare(job);
    while (calls--) call_run(&call);

    if (save) npz_write(save, call.outputs);
    if (expect) compare_all(call.outputs, expected);
    if (save || expect) return;
    for (size_t i = 0; i < call.outputs.count; i++) (graph ? print_array : print_result)(&call.outputs.items[i]);
}
