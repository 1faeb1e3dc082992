#include "page/document.h"

#include <string.h>

static const char template[] = {
#include "page_template.inc"
    0};

void write_document(Buffer *html, const char *json) {
    static const char marker[] = "{{data}}";
    const char *place = strstr(template, marker);
    buffer_append(html, template, (size_t)(place - template));
    // In JSON a `<` stands only inside a string. Without one, nothing can end the element or open a comment in it.
    for (const char *next; (next = strchr(json, '<')); json = next + 1) {
        buffer_append(html, json, (size_t)(next - json));
        buffer_append_string(html, "\\u003c");
    }
    buffer_append_string(html, json);
    buffer_append_string(html, place + strlen(marker));
}
