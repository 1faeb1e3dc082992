// A line on standard error that says what a slow compilation is doing, or how far training has come.
#ifndef INGOT_CLI_PROGRESS_H
#define INGOT_CLI_PROGRESS_H

#include <stdbool.h>

// Whether standard error is a terminal that can erase a line.
bool progress_is_wanted(void);

// Names the current step, in text that lasts. Nothing shows until a second after the first. Null erases the line.
void show_progress(const char *step);

// Draws a bar that is this share full, with text after it. Null erases the line.
void show_bar(double share, const char *text);

#endif
