#include "driver/page.h"

#include "driver/error.h"
#include "driver/options.h"
#include "driver/passes.h"
#include "driver/text.h"
#include "output/description.h"
#include "page/document.h"
#include "page/recording.h"

#include <string.h>

struct ingot_page {
    Session *session; // that made the handle
    char *json;       // null until a compilation has filled it
};

static void free_json(void *page) { ingot_text_free(((ingot_page *)page)->json); }

static void *create_page(Session *session, const void *unused) {
    (void)unused;
    ingot_page *page = session_defer(session, sizeof *page, free_json);
    page->session = session;
    return page;
}

ingot_error *ingot_page_create(ingot_page **page) {
    ingot_error *error;
    *page = create_handle(create_page, NULL, &error);
    return error;
}

void ingot_page_free(ingot_page *page) {
    if (page) session_destroy(page->session);
}

ingot_error *ingot_options_set_page(ingot_options *options, ingot_page *page) {
    options->page = page;
    return NULL;
}

void fill_page(ingot_page *page, Module *module) {
    if (!page) return;
    announce_step(module, "page", NULL);
    ArenaMark mark = arena_mark(module->scratch);
    char *json = lasting_text(module->session, recording_finish(module->recording));
    arena_release(module->scratch, mark);
    ingot_text_free(page->json);
    page->json = json;
}

typedef struct Rendering {
    Session *session;
    const ingot_page *page;
    const ingot_program *profiled;
    const double *seconds;
    char **text;
} Rendering;

// Every number is whole, so that no locale shows in it.
static void write_profile(Buffer *json, const ingot_program *program, const double *seconds) {
    static const double longest_seconds = 1e9;
    for (size_t i = 0; i < ingot_program_kernel_count(program); i++) {
        if (!(seconds[i] >= 0 && seconds[i] < longest_seconds)) continue;
        const ingot_kernel *kernel = ingot_program_kernel(program, i);
        start_item(json);
        buffer_print(json, "{\"kernel\":%zu,\"nanoseconds\":%.0f,\"operations\":%.0f,\"bytes\":%.0f,\"summary\":", i,
                     seconds[i] * 1e9, ingot_kernel_operations(kernel), ingot_kernel_bytes(kernel));
        print_inert_string(json, ingot_kernel_summary(kernel));
        buffer_append_byte(json, '}');
    }
}

static void render(void *context) {
    const Rendering *rendering = context;
    Buffer json = {.arena = &rendering->session->arena}, html = json;
    buffer_print(&json, "{\"version\":\"%s\",\"profile\":[", ingot_version());
    if (rendering->profiled) write_profile(&json, rendering->profiled, rendering->seconds);
    buffer_append_string(&json, "],\n");
    buffer_append_string(&json, rendering->page->json + strlen("{"));
    write_document(&html, buffer_string(&json));
    *rendering->text = lasting_text(rendering->session, buffer_string(&html));
}

ingot_error *ingot_page_html(const ingot_page *page, const ingot_program *profiled, const double *seconds,
                             char **text) {
    *text = NULL;
    if (!page->json)
        return error_create(INGOT_ERROR_USAGE,
                            "the page has nothing to show\nGive it to `ingot_options_set_page`, and then compile.");
    Rendering rendering = {NULL, page, profiled, seconds, text};
    ingot_error *error = attempt_in_new_session(&rendering.session, render, &rendering);
    session_destroy(rendering.session);
    return error;
}
