#include "driver/profile.h"

void request_profile(Module *module, const ingot_options *options) {
    if (!options->on_kernel) return;
    module->profile = NEW(module->arena, Profile);
    *module->profile = (Profile){(uintptr_t)options->on_kernel, (uintptr_t)options->kernel_context,
                                 .functions = {.arena = module->arena}};
}

KernelList profiled_kernels(const Module *module) {
    KernelList list = {0};
    for (size_t i = 0; module->profile && i < module->profile->kernels.count; i++)
        ARRAY_PUSH(module->arena, &list, (ingot_kernel){&module->profile->kernels.items[i]});
    return list;
}

const char *ingot_kernel_summary(const ingot_kernel *kernel) { return kernel->profiled->summary; }
double ingot_kernel_operations(const ingot_kernel *kernel) { return kernel->profiled->work.operations; }
double ingot_kernel_bytes(const ingot_kernel *kernel) { return kernel->profiled->work.bytes; }
size_t ingot_kernel_node_count(const ingot_kernel *kernel) { return kernel->profiled->nodes.count; }

const char *ingot_kernel_node_name(const ingot_kernel *kernel, size_t index) {
    if (index >= kernel->profiled->nodes.count) return NULL;
    const char *name = kernel->profiled->nodes.items[index]->name;
    return name ? name : "";
}

const char *ingot_kernel_node_operator(const ingot_kernel *kernel, size_t index) {
    if (index >= kernel->profiled->nodes.count) return NULL;
    const char *kind = kernel->profiled->nodes.items[index]->kind;
    return kind ? kind : "";
}
