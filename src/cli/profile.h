// `ingot bench --profile`: where a call's time goes, beside what the processor could do.
#ifndef INGOT_CLI_PROFILE_H
#define INGOT_CLI_PROFILE_H

#include "job.h"

typedef struct KernelTime {
    const ingot_kernel *kernel;
    size_t index;
    double median, fastest; // in seconds
} KernelTime;

typedef struct Profile {
    KernelTime *kernels; // in the order in which they run
    size_t count;
    double seconds; // the sum of the medians
    double peak;    // operations a second, on all threads
} Profile;

// Compiles the job anew with marks between its kernels, and times them.
Profile profile_measure(Job *job);
void profile_print(const Profile *profile);
// Further members of a JSON object.
void profile_print_json(const Profile *profile);

// The most float32 operations a second that one thread does in code compiled for the job's level.
double measure_peak(const Job *job);

void sort_seconds(double *seconds, size_t count);
const char *duration_text(double seconds);

#endif
