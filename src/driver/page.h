// The API's pages.
#ifndef INGOT_DRIVER_PAGE_H
#define INGOT_DRIVER_PAGE_H

#include "ingot.h"
#include "ir/module.h"

// Unless the page is null, ends the module's recording and makes that what the page shows.
void fill_page(ingot_page *page, Module *module);

#endif
