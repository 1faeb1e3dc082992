// A planned tensor function for the page: its groups, and the tensors that pass between them.
#ifndef INGOT_PAGE_GRAPH_H
#define INGOT_PAGE_GRAPH_H

#include "page/recording.h"

// Adds the member `graph` to the function's JSON object.
void write_graph(Buffer *json, Recording *recording, const RecordedFunction *record);

#endif
