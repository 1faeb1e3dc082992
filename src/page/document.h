// The page's HTML: its template, with the data put in.
#ifndef INGOT_PAGE_DOCUMENT_H
#define INGOT_PAGE_DOCUMENT_H

#include "base/buffer.h"

// `json` must be ASCII.
void write_document(Buffer *html, const char *json);

#endif
