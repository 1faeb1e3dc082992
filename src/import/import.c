#include "import/import.h"

#include "import/entries.h"
#include "import/format.h"
#include "import/ir_text.h"
#include "import/mlir/mlir.h"
#include "import/onnx/cut.h"
#include "import/onnx/onnx.h"
#include "import/rounds.h"
#include "import/tensorflow/graphdef.h"
#include "import/tensorflow/order.h"
#include "import/tensorflow/saved_model.h"
#include "import/tensorflow/tensorflow.h"
#include "import/tflite/tflite.h"
#include "import/weights.h"
#include "import/wording.h"
#include "ir/parser.h"

#include <stdlib.h>
#include <string.h>

typedef struct Job {
    Session *session;
    const Source *source;
    const Cut *cut;
    Survey *survey;
    Module *module; // null for a survey alone
    const ImportRequest *request;
    Format format;
    ImportedEntries *entries;
} Job;

typedef TfModel *TfReader(Session *session, const Source *source, const char *signature);

// The formats whose graphs are made of TensorFlow's ops.
static TfReader *tensorflow_reader(Format format) {
    switch (format) {
    case FORMAT_GRAPHDEF: return graphdef_open;
    case FORMAT_MLIR: return mlir_open;
    case FORMAT_SAVED_MODEL: return saved_model_open;
    case FORMAT_TFLITE: return tflite_open;
    default: return NULL;
    }
}

static void add_entry(const Job *job, Function *function, Weights *weights) {
    Session *session = job->session;
    for (size_t i = 0; i < job->request->weights.count; i++) {
        const char *name = job->request->weights.items[i].name;
        if (!weights_find(weights, name))
            session_fail(session, "the model has no weight '%s'\nIts weights: %s.", printable(session, name),
                         weights_text(session, weights));
    }
    keep_state(function, job->request);
    ARRAY_PUSH(&session->arena, job->entries, (ImportedEntry){function, weights});
}

static void read_graph(void *context) {
    const Job *job = context;
    Source source = *job->source;
    Table neighbors = {.arena = &job->session->arena};
    if (source.is_file) source.neighbors = &neighbors;
    if (job->module) source.watcher = job->request->watcher;
    TfReader *read = tensorflow_reader(job->format);
    const TfModel *whole = read ? read(job->session, &source, job->cut->signature) : NULL;
    if (whole && whole->obstacle && !job->cut->output_count) {
        if (job->module) session_fail(job->session, "%s", whole->obstacle);
        *job->survey = (Survey){.format = whole->format, .signatures = whole->signatures};
        return;
    }
    const TfPart *part = whole ? tf_cut(whole, job->cut) : NULL;
    const OnnxModel *model = read ? NULL : onnx_cut(job->session, onnx_read(job->session, &source), job->cut);
    *job->survey = read ? tf_survey(part) : onnx_survey(job->session, model);
    if (!job->module) return;
    if (part && part->obstacle) session_fail(job->session, "%s", part->obstacle);
    for (size_t i = 0, count = variant_count(job->session, job->request); i < count; i++) {
        if (i) budget_grant(job->session, source.size);
        Variant variant = variant_at(job->session, job->request, i);
        Inputs inputs = inputs_settle(job->module, job->survey, &variant.request);
        add_entry(job,
                  read ? tf_lower(job->module, part, inputs, variant.name)
                       : onnx_lower(job->module, model, inputs, variant.name),
                  inputs.weights);
    }
}

static void run_job(void (*work)(void *context), Job job) {
    ArenaMark mark = arena_mark(&job.session->scratch);
    if (!session_attempt(job.session, work, &job)) fail_again_at(job.session, job.source->path);
    arena_release(&job.session->scratch, mark);
}

static void apply_request(void *context) {
    const Job *job = context;
    ir_text_apply_inputs(job->module, job->request);
    const Symbol *symbol = module_find_symbol(job->module, "main");
    Function *function = symbol ? symbol->function : NULL;
    if (function && function->first && function->stage == STAGE_TENSOR)
        add_entry(job, function, weights_create(job->session, job->request));
    else if (job->request->states.count)
        session_fail(job->session, "it has no tensor function @main to keep state for\nLeave out --state.");
    else if (job->request->weights.count)
        session_fail(job->session, "it has no tensor function @main to take weights\nLeave out --weights.");
}

static int compare_operators(const void *left, const void *right) {
    return strcmp(((const OperatorCount *)left)->name, ((const OperatorCount *)right)->name);
}

Survey import_survey(Module *module, const Source *source, const Cut *cut) {
    Session *session = module->session;
    Survey survey = {0};
    budget_open(session, source->size);
    Format format = format_detect(session, source);
    if (format == FORMAT_IR) {
        if (cut->input_count || cut->output_count)
            session_fail(session, "%s: IR text cannot be cut\nEdit its function's parameters and results.",
                         source->path);
        parse_outline(module, source->path, (const char *)source->bytes, source->size, "main");
        survey = ir_text_survey(module);
    } else {
        run_job(read_graph, (Job){session, source, cut, &survey, .format = format});
    }
    if (survey.operators.count)
        qsort(survey.operators.items, survey.operators.count, sizeof(OperatorCount), compare_operators);
    return survey;
}

static size_t element_count(const int64_t *sizes, int rank) {
    size_t count = 1;
    while (rank--) count *= (size_t)sizes[rank];
    return count;
}

// Of the inputs, at one byte an element.
static size_t given_bytes(const ImportRequest *request) {
    size_t bytes = 0;
    for (size_t i = 0; i < request->inputs.count; i++) {
        const InputRequest *input = &request->inputs.items[i];
        if (input->elements) bytes += element_count(input->sizes, input->rank);
    }
    return bytes;
}

ImportedEntries import_model(Module *module, const Source *source, const Cut *cut, const ImportRequest *request) {
    budget_open(module->session, source->size + given_bytes(request));
    Format format = format_detect(module->session, source);
    bool is_text = format == FORMAT_IR;
    if (is_text) parse_module(module, source->path, (const char *)source->bytes, source->size);
    ImportedEntries entries = {0};
    run_job(is_text ? apply_request : read_graph,
            (Job){module->session, source, cut, &(Survey){0}, module, request, format, &entries});
    check_rounds(module);
    return entries;
}
