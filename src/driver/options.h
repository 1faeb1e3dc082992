// What the caller has asked of a compilation.
#ifndef INGOT_DRIVER_OPTIONS_H
#define INGOT_DRIVER_OPTIONS_H

#include "driver/gradients.h"
#include "ingot.h"
#include "tensor/gradient/training.h"

struct ingot_options {
    Session *session;
    ImportRequest request;
    TrainingRequest training;
    GradientRequest gradient;
    ARRAY(ingot_type) element_types; // for each of the request's inputs that has elements
    Table input_positions;           // by name
    const char *target, *cpu, *abi, *prefix;
    ingot_resolver *resolver;
    void *resolver_context;
    ingot_weight_cache *weight_cache;
    ingot_page *page;
    ingot_launcher *launcher;
    void *launcher_context;
    ingot_remark_handler *on_remark;
    void *remark_context;
    ingot_step_handler *on_step;
    ingot_kernel_handler *on_kernel;
    void *step_context, *kernel_context;
    bool strict, soft_float, no_winograd, interpret, verify, omit_weights;
    int threads; // 0 if not set
};

// These put a copy that lasts as long as the options into `*kept`, which a failure leaves as it was. Null stays null.
ingot_error *options_keep_name(ingot_options *options, const char *name, const char **kept);
ingot_error *options_keep_names(ingot_options *options, const char *const *names, size_t count, Names *kept);

// Its position among the request's inputs, or their count.
size_t options_find_input(const ingot_options *options, const char *name);

#endif
