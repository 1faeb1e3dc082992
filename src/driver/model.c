#include "driver/model.h"

#include "driver/error.h"
#include "target/targets.h"

const char *ingot_version(void) { return INGOT_VERSION; }

typedef struct Opening {
    Source source; // without bytes, the file is still to be mapped
    bool copies;
    Cut cut;
} Opening;

static const char *const *keep_names(Arena *arena, const char *const *names, size_t count) {
    const char **kept = NEW_ARRAY(arena, const char *, count);
    for (size_t i = 0; i < count; i++) kept[i] = arena_copy_string(arena, names[i]);
    return kept;
}

Module *module_for_any_target(Session *session) {
    Module *module = module_create(session);
    target_configure(module, target_at(0), target_at(0)->instructions->levels);
    return module;
}

static void *open_model(Session *session, const void *argument) {
    const Opening *opening = argument;
    Arena *arena = &session->arena;
    Source source = opening->source;
    source.path = arena_copy_string(arena, source.path);
    if (!source.bytes) source = source_open_model(session, source.path);
    if (opening->copies) source.bytes = arena_copy(arena, source.bytes, source.size, 1);

    ingot_model *model = NEW(arena, ingot_model);
    *model = (ingot_model){.session = session, .source = source, .cut = opening->cut};
    model->cut.inputs = keep_names(arena, model->cut.inputs, model->cut.input_count);
    model->cut.outputs = keep_names(arena, model->cut.outputs, model->cut.output_count);
    model->cut.signature = arena_copy_string(arena, model->cut.signature);
    Module *module = module_for_any_target(session);
    model->survey = import_survey(module, &model->source, &model->cut);
    if (model->cut.signature && !model->survey.signatures.count)
        session_fail(session, "%s: it has no signatures\nLeave out --signature.", source.path);
    model->inputs = ports_from_declared(arena, model->survey.inputs.items, model->survey.inputs.count);
    model->outputs = ports_from_declared(arena, model->survey.outputs.items, model->survey.outputs.count);
    return model;
}

static ingot_error *create_model(Opening opening, ingot_model **model) {
    ingot_error *error;
    *model = create_handle(open_model, &opening, &error);
    return error;
}

ingot_error *model_from_copy(Source source, ingot_model **model) {
    return create_model((Opening){.source = source, .copies = true}, model);
}

ingot_error *ingot_model_from_file(const char *path, ingot_model **model) {
    return create_model((Opening){.source.path = path}, model);
}

ingot_error *ingot_model_from_memory(const void *bytes, size_t size, const char *name, ingot_model **model) {
    Source source = {.path = name ? name : "model", .bytes = size ? bytes : "", .size = size};
    return create_model((Opening){.source = source}, model);
}

static ingot_error *reopen_model(const ingot_model *model, Cut cut, ingot_model **part) {
    return create_model((Opening){.source = model->source, .cut = cut}, part);
}

ingot_error *ingot_model_cut(const ingot_model *model, const char *const *inputs, size_t input_count,
                             const char *const *outputs, size_t output_count, ingot_model **part) {
    return reopen_model(model, (Cut){inputs, outputs, input_count, output_count, model->cut.signature}, part);
}

ingot_error *ingot_model_select_signature(const ingot_model *model, const char *name, ingot_model **part) {
    Cut cut = model->cut;
    cut.signature = name;
    return reopen_model(model, cut, part);
}

void ingot_model_free(ingot_model *model) {
    if (model) session_destroy(model->session);
}

const char *ingot_model_format(const ingot_model *model) { return model->survey.format; }
bool ingot_model_has_graph(const ingot_model *model) { return !model->survey.only_functions; }
size_t ingot_model_weight_bytes(const ingot_model *model) { return model->survey.weight_bytes; }

size_t ingot_model_input_count(const ingot_model *model) { return model->inputs.count; }
const ingot_port *ingot_model_input(const ingot_model *model, size_t index) { return port_at(&model->inputs, index); }
size_t ingot_model_output_count(const ingot_model *model) { return model->outputs.count; }
const ingot_port *ingot_model_output(const ingot_model *model, size_t index) { return port_at(&model->outputs, index); }

size_t ingot_model_signature_count(const ingot_model *model) { return model->survey.signatures.count; }
const char *ingot_model_signature_name(const ingot_model *model, size_t index) {
    return index < model->survey.signatures.count ? model->survey.signatures.items[index] : NULL;
}

static OperatorCount operator_at(const ingot_model *model, size_t index) {
    return index < model->survey.operators.count ? model->survey.operators.items[index] : (OperatorCount){0};
}

size_t ingot_model_operator_count(const ingot_model *model) { return model->survey.operators.count; }
const char *ingot_model_operator_name(const ingot_model *model, size_t index) { return operator_at(model, index).name; }
size_t ingot_model_operator_uses(const ingot_model *model, size_t index) { return operator_at(model, index).count; }
bool ingot_model_operator_is_supported(const ingot_model *model, size_t index) {
    return operator_at(model, index).supported;
}
