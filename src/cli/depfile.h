// The files that the command has read, and the rule that tells a build system of them.
#ifndef INGOT_CLI_DEPFILE_H
#define INGOT_CLI_DEPFILE_H

#include "support.h"

// Asks for a rule for `target`, in the file `path`. Until then the other two do nothing.
void depfile_start(const char *path, const char *target);
// Its context is not used.
ingot_file_handler depfile_add;
void depfile_write(void);

#endif
